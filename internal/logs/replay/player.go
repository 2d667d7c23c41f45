// Package replay runs logs through the real engine on log time, and reports what a policy would have done.
package replay

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/blocks"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/keyring"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/policy"
)

// syncEvery events, the entries that have ended are swept.
const syncEvery = 10_000

// maxDevices have their tokens kept.
const maxDevices = 500_000

// Player is an engine of its own on the events' clock. It touches no live store.
type Player struct {
	*node.Core
	// LoginScene takes the logins that name no scene.
	LoginScene string

	records *memory.Store
	now     time.Time
	client  netip.Addr // of the event that is being played
	played  int
	// tokens are the device tokens, by account and device.
	tokens *recent.Map[[2]string, string]
}

// NewPlayer takes an optional trace, which is told of every count.
func NewPlayer(p policy.Policy, trace Trace) (*Player, error) {
	p = plan.Clone(p)
	for name, attribute := range p.Attributes {
		attribute.Required = false // a log lacks most
		p.Attributes[name] = attribute
	}
	player := &Player{now: time.Unix(0, 0), LoginScene: loginScene(p), tokens: recent.New[[2]string, string](maxDevices)}
	player.records = memory.New(memory.Config{Now: player.clock})
	counters := &tracedStore{Store: player.records, player: player, trace: trace}
	var err error
	player.Core, err = node.NewCore(p, node.Config{Local: counters, Memory: memory.Config{Now: player.clock}, Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		player.Engine.Trace = engine.Trace(trace)
		// Short digests meet by chance. Under one key they do so alike in every run, and none leaves the process.
		player.Engine.DigestKey = &keyring.Key{Secret: "replay"}
	}
	return player, err
}

func (p *Player) clock() time.Time { return p.now }

// loginScene is the only failures scene, or else "login".
func loginScene(p policy.Policy) string {
	var names []string
	for name, scene := range p.Scenes {
		if scene.Count == policy.Failures {
			names = append(names, name)
		}
	}
	if len(names) == 1 {
		return names[0]
	}
	return "login"
}

// Client finds the event's client behind the policy's trusted proxies.
func (p *Player) Client(event *logs.Event) netip.Addr {
	if resolver := p.Plan().Resolver; event.Forwarded != "" && resolver.Trusts(event.Peer) {
		return resolver.ResolveLogged(event.Forwarded)
	}
	return event.Peer
}

// Result is what became of an event.
type Result struct {
	decision.Decision
	Client netip.Addr
	// Outcome is set for a login, even one that was a request in the log.
	Outcome decision.Outcome
	// Challenged is set also if the client passed.
	Challenged bool
	// Unjudged is why the policy had nothing to say.
	Unjudged error
}

// Play judges the next event. A login with the right password passes a challenge, and any other stops there unless it says otherwise.
func (p *Player) Play(event *logs.Event) (r Result) {
	if event.Time.After(p.now) {
		p.now = event.Time
	}
	p.played++
	if p.played%syncEvery == 1 {
		p.Sync(context.Background())
	}
	req := p.requestOf(event)
	p.Engine.WatchAttacks()
	p.client = req.IP
	r.Client = req.IP
	r.Outcome = event.Outcome
	switch {
	case event.Call != "":
		p.playCall(event, &req, &r)
	case event.IsLogin():
		p.playLogin(event, &req, &r)
	default:
		p.playRequest(event, &req, &r)
	}
	if event.Device != "" && r.DeviceToken != "" {
		p.tokens.Put([2]string{strings.Clone(event.Account), strings.Clone(event.Device)}, r.DeviceToken) // or the whole line would be kept
	}
	return r
}

func (p *Player) playCall(event *logs.Event, req *decision.Request, r *Result) {
	ctx, scene := context.Background(), cmp.Or(event.Scene, p.LoginScene)
	switch event.Call {
	case logs.Check:
		req.ChallengePassed = event.Solves
		r.Unjudged = p.Engine.Check(ctx, scene, req, &r.Decision)
		r.Challenged = r.Verdict == decision.Challenge
	case logs.Reset:
		r.Verdict = decision.Allow
		r.Unjudged = p.Engine.Reset(ctx, scene, req)
	case logs.Trust:
		r.Verdict = decision.Allow
		r.DeviceToken, r.Unjudged = p.Engine.Trust(ctx, scene, req)
	}
}

func (p *Player) playLogin(event *logs.Event, req *decision.Request, r *Result) {
	name, err := p.Plan().SceneOfLog(event.Scenes(p.LoginScene))
	if err != nil {
		r.Unjudged = err
		return
	}
	scene := p.Plan().Scenes[name]
	switch {
	case scene.Ports != nil: // the server does not ask, so only the firewall refuses
		r.Decision = blocks.Predict(p.Core, p.records, scene, req.IP)
		_, r.Unjudged = p.Engine.ReportLogin(name, req, event.Outcome)
	case event.UsualScene != "": // a server that goes on checking passwords, whatever iplock says
		r.Decision, r.Unjudged = p.Engine.ReportLogin(name, req, event.Outcome)
	default:
		p.logIn(name, req, event.Solves, r)
	}
}

// playRequest bans whom [engine.Engine.ReportRequest] does, and applies the mere limits besides.
func (p *Player) playRequest(event *logs.Event, req *decision.Request, r *Result) {
	var scene string
	scene, r.Outcome = p.Plan().LoggedLogin(req, event.Status)
	if event.Method == http.MethodOptions && !event.SignedIn { // a log cannot tell a preflight more exactly
		r.Decision, r.Unjudged = p.Engine.CheckPreflight(req)
	} else {
		r.Decision, r.Unjudged = p.Engine.CheckTraffic(req)
	}
	r.Challenged = r.Verdict == decision.Challenge
	switch {
	case r.Allowed() && r.Outcome != "":
		p.logIn(scene, req, false, r)
	case r.Unjudged == nil && !r.KeepsOut() && r.Outcome == "" && event.Status != 0:
		_, r.Unjudged = p.Engine.Observe("", req, event.Status)
	}
}

// Outcome is the one that playing the event would give, found without counting anything.
func (p *Player) Outcome(event *logs.Event) decision.Outcome {
	if event.IsLogin() || event.Call != "" {
		return event.Outcome
	}
	req := p.requestOf(event)
	_, outcome := p.Plan().LoggedLogin(&req, event.Status)
	return outcome
}

func (p *Player) requestOf(event *logs.Event) decision.Request {
	req := decision.Request{
		IP: p.Client(event), Account: event.Account, Method: event.Method, Host: event.Host, Path: event.Path,
		Attrs: event.Attrs, Prompted: event.Prompted || event.IsOwnRefusal(), PasswordFingerprint: event.Fingerprint,
	}
	if event.Device != "" {
		req.DeviceToken, _ = p.tokens.Get([2]string{event.Account, event.Device})
	}
	if req.IP == event.Peer {
		req.Claimed = clientip.LastHop(event.Forwarded)
	}
	if !event.IsLogin() && strings.Contains(event.Path, "?") {
		req.Source = &httpgate.Traffic{Target: event.Path}
	}
	return req
}

func (p *Player) logIn(scene string, req *decision.Request, solves bool, r *Result) {
	var ticket *engine.Ticket
	r.Decision, ticket, r.Unjudged = p.Engine.Begin(context.Background(), scene, req)
	if r.Verdict == decision.Challenge {
		r.Challenged = true
		req.ChallengePassed = solves || r.Outcome == decision.Success || r.Outcome == decision.Partial
	}
	if req.ChallengePassed {
		r.Decision, ticket, r.Unjudged = p.Engine.Begin(context.Background(), scene, req)
	}
	if ticket != nil {
		settled, _ := p.Engine.Settle(ticket, r.Outcome) // the memory store has no faults
		r.DeviceToken = settled.DeviceToken
	}
}

// Refused reports whether the policy denied the event.
func (r *Result) Refused() bool { return r.Unjudged == nil && r.Verdict == decision.Deny }
