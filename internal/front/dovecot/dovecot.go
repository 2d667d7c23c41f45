// Package dovecot answers Dovecot's policy protocol, so that a mail login is refused before its password is checked.
//
// Dovecot asks "allow" before it checks a password, asks again if that was right, and then sends a "report".
// It echoes nothing of iplock's answers, so the calls of one login are paired by their own fields.
package dovecot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/front/callers"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/policy"
)

// Path is the route.
const Path = "/v1/auth/dovecot"

// patience is less than the 2 s after which Dovecot lets a login through unasked.
const patience = 1200 * time.Millisecond

// Call is what Dovecot sends.
type Call struct {
	Login     string `json:"login"`
	Remote    string `json:"remote"`
	Protocol  string `json:"protocol"`
	SessionID string `json:"session_id"`
	Pwhash    string `json:"pwhash"`
	Mech      string `json:"mech,omitempty" jsonschema:"the mechanism, if auth_policy_request_attributes has mech=%m"`

	Success      bool   `json:"success,omitempty"`
	PolicyReject bool   `json:"policy_reject,omitempty"`
	FailType     string `json:"fail_type,omitempty"`
}

// UnmarshalJSON lets the other attributes pass, which differ between versions and set-ups.
func (c *Call) UnmarshalJSON(text []byte) error {
	type plain Call
	return json.Unmarshal(text, (*plain)(c))
}

// Verdict refuses with a status below zero.
type Verdict struct {
	Status  int    `json:"status"`
	Message string `json:"msg"`
}

// verbs are what Dovecot needs of the engine.
type verbs interface {
	Begin(ctx context.Context, scene string, req *decision.Request) (decision.Decision, *engine.Ticket, error)
	Settle(t *engine.Ticket, outcome decision.Outcome) (decision.Decision, error)
	ReportLogin(scene string, req *decision.Request, outcome decision.Outcome) (decision.Decision, error)
}

// Policy is safe for concurrent use.
type Policy struct {
	engine verbs
	plans  *plan.Loader
	open   *openAttempts
}

// New returns the protocol's handler on a node.
func New(n *node.Node) *Policy {
	return &Policy{engine: n.Engine, plans: n.Plans, open: newOpenAttempts()}
}

// Answer takes either command.
func (p *Policy) Answer(r *http.Request, call *Call) (Verdict, error) {
	query := r.URL.Query()
	name, command, _ := strings.Cut(query.Get("scene"), "?command=") // Dovecot adds a second ? unless its URL ends in &
	command = cmp.Or(command, query.Get("command"))
	if name == "" && p.plans.Current().Scenes["mail"] == nil {
		name = "login"
	}
	scene, err := p.plans.Current().SceneCounting(cmp.Or(name, "mail"), policy.Failures)
	if err == nil {
		err = callers.Of(r.Context()).Permit(p.plans.Current(), scene.Name)
	}
	if err != nil {
		return Verdict{}, err
	}
	switch command {
	case "allow":
		if p.open.has(scene.Name, call, scene.AttemptTimeout/2) {
			return Verdict{}, nil // the second question about a right password
		}
		return p.begin(r.Context(), scene.Name, call)
	case "report":
		return Verdict{}, p.report(scene.Name, call)
	}
	return Verdict{}, decision.Invalid("command", "%.40q is neither allow nor report", command)
}

func (p *Policy) begin(ctx context.Context, scene string, call *Call) (Verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	d, ticket, err := p.engine.Begin(ctx, scene, call.request())
	if errors.Is(err, decision.ErrInvalid) {
		return Verdict{}, err
	}
	if ticket == nil {
		return refusal(&d), nil
	}
	if earlier := p.open.add(scene, call, ticket); earlier != nil { // a slow check of the same password, which has only one report
		_, _ = p.engine.Settle(earlier, decision.Cancel) // the engine reports faults
	}
	return Verdict{}, nil
}

func refusal(d *decision.Decision) Verdict {
	message := "Too many attempts. Try again later."
	if reference := d.Reference.String(); reference != "" {
		message += " Reference: " + reference
	}
	return Verdict{Status: -1, Message: message}
}

func (p *Policy) report(scene string, call *Call) error {
	outcome := call.outcome()
	ticket := p.open.take(scene, call)
	if ticket == nil && outcome == decision.Cancel {
		return nil
	}
	if ticket == nil { // it shared another's attempt, or this node was not asked
		_, err := p.engine.ReportLogin(scene, call.request(), outcome)
		return err
	}
	_, err := p.engine.Settle(ticket, outcome)
	if outcome != decision.Success || call.SessionID != "" || err != nil {
		return err
	}
	// Without a session, a right password under a rewritten name has begun an attempt under each.
	// The first earns no success, since it may be a guess at a namesake in another domain.
	if typed := p.open.take(scene, call); typed != nil {
		_, err = p.engine.Settle(typed, decision.Cancel)
	}
	return err
}

func (c *Call) outcome() decision.Outcome {
	switch {
	case c.Success:
		return decision.Success
	case c.PolicyReject, c.FailType == "policy", c.FailType == "internal":
		return decision.Cancel
	}
	return decision.Failure
}

func (c *Call) request() *decision.Request {
	req := &decision.Request{Account: c.Login, OffWeb: true, ChallengePassed: true} // a mail client can solve no challenge
	var known bool
	if req.IP, known = subject.ParseAddr(c.Remote); !known {
		req.IP = clientip.Unknown
	}
	// Under any other mechanism Dovecot sees no password, and all guesses would seem to be one.
	seesPassword := c.Mech == "" || strings.EqualFold(c.Mech, "PLAIN") || strings.EqualFold(c.Mech, "LOGIN")
	if c.Pwhash != "" && seesPassword {
		// Pwhash has only 12 bits. Adding the login keeps unrelated passwords from looking like one that is sprayed.
		req.PasswordFingerprint = c.Pwhash + " " + c.Login
	}
	return req
}
