package replay

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/geo"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/policy"
)

const (
	maxListedBans  = 50_000
	maxListedCases = 200
	topClients     = 10
	// A few addresses carry most traffic if this many have over half of enough events.
	fewClients   = 5
	enoughEvents = 200
)

// Report is what a policy would have done to some logs.
type Report struct {
	Policy  string            `json:"policy"`
	Files   []logs.FileReport `json:"files,omitempty"`
	Lines   int               `json:"lines"`
	Skipped int               `json:"skipped"`
	From    time.Time         `json:"from"`
	To      time.Time         `json:"to"`

	// Events are requests and logins. Failures and Successes are as the logs have them, refused or not.
	Events     int `json:"events"`
	Failures   int `json:"failures"`
	Successes  int `json:"successes"`
	Refused    int `json:"refused"`
	Challenged int `json:"challenged"`
	// Flagged events were over a rule with the action flag.
	Flagged int `json:"flagged"`
	// Shadowed events were allowed only by shadow mode.
	Shadowed int `json:"shadowed"`

	Rules []*RuleReport `json:"rules"`
	// Bans lists the first 50,000 of BanCount.
	Bans      []Ban     `json:"bans"`
	BanCount  int       `json:"ban_count"`
	Offenders []Tallied `json:"offenders"`
	// FalsePositives lists the first 200: each refused login that had succeeded, and each other refused client that looks honest.
	FalsePositives     []FalsePositive `json:"false_positives"`
	FalsePositiveCount int             `json:"false_positive_count"`
	// Suspects lists the first 50,000 of the logins that may be takeovers.
	Suspects []Suspect `json:"suspects"`
	Attacks  []Attack  `json:"attacks"`
	Warnings []string  `json:"warnings"`

	Against *Comparison `json:"against,omitempty"`

	timeline      timeline
	distributions []*Distribution
}

// RuleReport is one rule's part. A list's refusals have its name for a rule.
type RuleReport struct {
	Scene   string `json:"scene"`
	Rule    string `json:"rule"`
	Refused int    `json:"refused"`
	Bans    int    `json:"bans"`
	// Challenged counts those that a challenge stopped.
	Challenged int `json:"challenged"`
	Shadowed   int `json:"shadowed"`
	// ShadowBans would have been bans.
	ShadowBans int `json:"shadow_bans"`
}

// Ban is one that a rule started.
type Ban struct {
	Scene   string    `json:"scene"`
	Rule    string    `json:"rule"`
	Subject string    `json:"subject"`
	At      time.Time `json:"at"`
	Until   time.Time `json:"until"`
	// Paths are a few that led to the ban of a scanner.
	Paths string `json:"paths,omitempty"`
	geo.Place
}

// FalsePositive is a refusal that was probably wrong. For a client, it is the first of its refusals.
type FalsePositive struct {
	At      time.Time  `json:"at"`
	IP      netip.Addr `json:"ip"`
	Account string     `json:"account"`
	Scene   string     `json:"scene"`
	Rule    string     `json:"rule"`
	// Why is what speaks for the client.
	Why string `json:"why"`
}

// Suspect is a login that may have been a takeover.
type Suspect struct {
	Account string     `json:"account"`
	IP      netip.Addr `json:"ip"`
	At      time.Time  `json:"at"`
	Why     string     `json:"why"`
}

// Attack is a time in which a rule with a share acted. To is zero if it outlasts the logs.
type Attack struct {
	Scene string    `json:"scene"`
	Rule  string    `json:"rule"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to,omitzero"`
	Why   string    `json:"why"`
}

// Comparison is another policy's report, and where the two differ.
type Comparison struct {
	*Report
	// OnlyHere are refused by the first policy alone, and OnlyThere by this one alone.
	OnlyHere         int       `json:"refused_only_by_first"`
	OnlyThere        int       `json:"refused_only_by_this"`
	ClientsOnlyHere  []Tallied `json:"clients_only_by_first"`
	ClientsOnlyThere []Tallied `json:"clients_only_by_this"`
}

// recorder plays events and fills in a report, in a fixed size.
type recorder struct {
	*Report
	player           *Player
	rules            map[decision.RuleID]*RuleReport
	refused, traffic tally
	privateBans      int
	judge            Judge
	// firstRefusals has one for each client, until the logs have told whether it is honest.
	firstRefusals map[netip.Prefix]FalsePositive
	unjudged      int
	firstUnjudged error
}

func newRecorder(name string, p policy.Policy) (*recorder, error) {
	player, err := NewPlayer(p, nil)
	if err != nil {
		return nil, err
	}
	r := &recorder{
		Report: &Report{Policy: name, Rules: []*RuleReport{}, Bans: []Ban{}, FalsePositives: []FalsePositive{}, Suspects: []Suspect{}, Attacks: []Attack{}, Warnings: []string{}},
		player: player, judge: Judge{}, firstRefusals: map[netip.Prefix]FalsePositive{}, rules: map[decision.RuleID]*RuleReport{},
	}
	player.Events.Subscribe(r.noteBan, events.Ban, events.WouldBan)
	player.Events.Subscribe(r.noteFinding, events.Suspect, events.AttackStart, events.AttackEnd)
	return r, nil
}

func (r *recorder) rule(scene, name string) *RuleReport {
	key := decision.RuleID{Scene: scene, Rule: name}
	if r.rules[key] == nil {
		r.rules[key] = &RuleReport{Scene: scene, Rule: name}
		r.Rules = append(r.Rules, r.rules[key])
	}
	return r.rules[key]
}

func (r *recorder) noteBan(e events.Event) {
	if e.Kind == events.WouldBan {
		r.rule(e.Scene, e.Rule).ShadowBans++
		return
	}
	r.rule(e.Scene, e.Rule).Bans++
	if rule := r.player.Plan().Rule(e.Scene, e.Rule); rule.Trap { // the policy itself says that nobody honest asks for that
		r.judge.Mark(r.player.Plan().ClientOf(e.IP))
	} else if rule.Scene.Count == policy.Responses { // even if the log ends before the ban refuses anything
		r.noteRefusedClient(FalsePositive{At: e.Time.UTC(), IP: e.IP, Scene: e.Scene, Rule: e.Rule})
	}
	banned, _ := subject.ParseRange(e.Subject) // an account has no address
	r.BanCount++
	if len(r.Bans) < maxListedBans {
		r.Bans = append(r.Bans, Ban{e.Scene, e.Rule, e.Subject, e.Time.UTC(), e.Until.UTC(), strings.Join(e.Paths, " "), r.player.Plan().PlaceOf(banned.Addr())})
	}
	if banned.Addr().IsPrivate() || banned.Addr().IsLoopback() {
		r.privateBans++
	}
}

func (r *recorder) noteFinding(e events.Event) {
	switch {
	case e.Kind == events.Suspect && len(r.Suspects) < maxListedBans:
		r.Suspects = append(r.Suspects, Suspect{e.Account, e.IP, e.Time.UTC(), e.Why})
	case e.Kind == events.AttackStart && len(r.Attacks) < maxListedBans:
		r.Attacks = append(r.Attacks, Attack{Scene: e.Scene, Rule: e.Rule, From: e.Time.UTC(), Why: e.Why})
	case e.Kind == events.AttackEnd:
		if i := slices.IndexFunc(r.Attacks, func(a Attack) bool { return a.Scene == e.Scene && a.Rule == e.Rule && a.To.IsZero() }); i >= 0 {
			r.Attacks[i].To = e.Time.UTC()
		}
	}
}

func (r *recorder) play(event *logs.Event) Result {
	result := r.player.Play(event)
	r.Events++
	if r.Events == 1 {
		r.From = r.player.now.UTC()
	}
	r.To = r.player.now.UTC()
	client := r.player.Plan().ClientOf(result.Client)
	r.traffic.add(client)
	if event.Call == "" {
		r.judge.Note(client, event, result.Outcome)
	}
	r.timeline.add(r.To, result.Refused())
	switch result.Outcome {
	case decision.Failure:
		r.Failures++
	case decision.Success, decision.Partial:
		r.Successes++
	}
	if result.Flags != "" && result.Allowed() {
		r.Flagged++
	}
	if result.Challenged {
		r.Challenged++
	}
	switch name := cmp.Or(result.Rule, result.Reason.String()); {
	case result.Unjudged != nil:
		r.unjudged++
		r.firstUnjudged = cmp.Or(r.firstUnjudged, result.Unjudged)
	case result.Verdict == decision.Challenge:
		r.rule(result.Scene, name).Challenged++
	case result.Shadowed:
		r.Shadowed++
		r.rule(result.Scene, name).Shadowed++
	case result.Refused():
		r.Refused++
		r.rule(result.Scene, name).Refused++
		r.refused.add(client)
		refusal := FalsePositive{At: r.To, IP: result.Client, Account: event.Account, Scene: result.Scene, Rule: name}
		if result.Outcome == decision.Success || result.Outcome == decision.Partial {
			r.addFalsePositive(refusal, "the password was right")
		} else if result.Outcome == "" && event.Call == "" && result.Rule != "" { // a list refuses whom it was meant to
			r.noteRefusedClient(refusal)
		}
	}
	return result
}

func (r *recorder) addFalsePositive(refusal FalsePositive, why string) {
	refusal.Why = why
	r.FalsePositiveCount++
	if len(r.FalsePositives) < maxListedCases {
		r.FalsePositives = append(r.FalsePositives, refusal)
	}
}

func (r *recorder) noteRefusedClient(refusal FalsePositive) {
	client := r.player.Plan().ClientOf(refusal.IP)
	if _, known := r.firstRefusals[client]; !known && len(r.firstRefusals) < maxTallied {
		r.firstRefusals[client] = refusal
	}
}

func (r *recorder) addHonestClients() {
	earliestFirst := func(a, b FalsePositive) int { return cmp.Or(a.At.Compare(b.At), a.IP.Compare(b.IP)) }
	for _, refusal := range slices.SortedFunc(maps.Values(r.firstRefusals), earliestFirst) {
		if !r.judge.IsHostile(r.player.Plan().ClientOf(refusal.IP)) {
			r.addFalsePositive(refusal, "the client neither scans nor guesses")
		}
	}
}

func (r *recorder) finish(files []logs.FileReport) {
	for _, f := range files {
		r.Lines += f.Lines
		r.Skipped += f.Skipped
		r.warnIf(f.Used == 0, "%s tells of no request or login.", f.Name)
		r.warnIf(f.StrayAddresses > 0, "In %d lines of %s, %s.", f.StrayAddresses, f.Name, logs.StrayAddressWarning)
		r.warnIf(f.Late > 0, "%d lines of %s were too far out of order, and were replayed where they stood.", f.Late, f.Name)
	}
	slices.SortFunc(r.Rules, func(a, b *RuleReport) int { return cmp.Or(cmp.Compare(a.Scene, b.Scene), cmp.Compare(a.Rule, b.Rule)) })
	r.addHonestClients()
	r.Offenders = r.refused.top(topClients)
	for i, offender := range r.Offenders {
		client, _ := subject.ParseRange(offender.Subject) // it was formatted here
		r.Offenders[i].Place = r.player.Plan().PlaceOf(client.Addr())
	}

	const fix = "add its ranges to client_ip.trusted_proxies, and log X-Forwarded-For"
	r.warnIf(r.privateBans > 0, "%d bans landed on private addresses. If that is a proxy, %s.", r.privateBans, fix)
	busiest, carried := r.traffic.top(fewClients), 0
	for _, client := range busiest {
		carried += client.Count
	}
	networks, carriedByNetworks := r.traffic.topNetworks()
	if r.Events >= enoughEvents && carried > r.Events/2 {
		r.warnIf(true, "%d addresses, such as %s, carry %d%% of the traffic. If that is a proxy or CDN, %s.", len(busiest), busiest[0].Subject, 100*carried/r.Events, fix)
	} else {
		r.warnIf(r.Events >= enoughEvents && carriedByNetworks > r.Events/2, "Addresses in %s carry %d%% of the traffic. If that is a proxy or CDN, %s.",
			networks, 100*carriedByNetworks/r.Events, fix)
	}
	r.warnIf(r.unjudged > 0, "%d events could not be judged (%v).", r.unjudged, r.firstUnjudged)
	tallies := r.player.Stats.Tallies()
	for _, key := range slices.SortedFunc(maps.Keys(tallies), func(a, b decision.RuleID) int { return cmp.Compare(a.Scene+a.Rule, b.Scene+b.Rule) }) {
		skipped := tallies[key].Skipped.Load()
		r.warnIf(skipped > int64(r.Events/100), "The rule %s/%s was skipped %d times: the logs lack what it counts by.", key.Scene, key.Rule, skipped)
	}
	_, evictions := r.player.Usage()
	r.warnIf(evictions > 0, "%d idle counters were evicted, as a daemon without Redis would have.", evictions)
}

func (r *recorder) warnIf(condition bool, format string, args ...any) {
	if condition {
		r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
	}
}

// Named is a policy and what to call it.
type Named struct {
	Name string
	policy.Policy
}

// Config says what to replay.
type Config struct {
	Policy Named
	// Against is optional.
	Against *Named
	// Distributions are for [Report.WriteHTML], and take as long again.
	Distributions bool
}

// Input reads the logs from their start, each time that it is called.
type Input func(visit func(*logs.Event)) ([]logs.FileReport, error)

// Run replays the logs once.
func Run(config Config, read Input) (*Report, error) {
	first, err := newRecorder(config.Policy.Name, config.Policy.Policy)
	if err != nil {
		return nil, err
	}
	var second *recorder
	var gauge *Gauge
	if config.Against != nil {
		second, err = newRecorder(config.Against.Name, config.Against.Policy)
	}
	if config.Distributions && err == nil {
		gauge, err = NewGauge(config.Policy.Policy)
	}
	if err != nil {
		return nil, err
	}
	var only [2]tally
	files, err := read(func(event *logs.Event) {
		here := first.play(event)
		if gauge != nil {
			gauge.Play(event)
		}
		if second == nil {
			return
		}
		if there := second.play(event); here.Refused() && !there.Refused() {
			only[0].add(first.player.Plan().ClientOf(here.Client))
		} else if there.Refused() && !here.Refused() {
			only[1].add(second.player.Plan().ClientOf(there.Client))
		}
	})
	if err != nil {
		return nil, err
	}
	first.finish(files)
	first.Files = files
	if gauge != nil {
		first.distributions = gauge.Distributions()
	}
	if second != nil {
		second.finish(files)
		first.Against = &Comparison{second.Report, only[0].total, only[1].total, only[0].top(topClients), only[1].top(topClients)}
	}
	return first.Report, nil
}
