package api

import (
	"net/http"
	"strings"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
)

type decisionBody struct {
	Verdict    string   `json:"verdict"     enum:"deny,allow,challenge" jsonschema:"treat any but allow as a refusal"`
	Reason     string   `json:"reason"      enum:",limit,banned,denylist,allow_only,busy,outage,error" jsonschema:"empty for a plain allow; not for the end user"`
	Scene      string   `json:"scene"`
	Rule       string   `json:"rule"        jsonschema:"what refused or, for an allow, the rule with the least room left"`
	RetryAfter int      `json:"retry_after" jsonschema:"seconds until a retry succeeds; 0 for an allow, or if waiting does not help"`
	Limit      int      `json:"limit"`
	Remaining  int      `json:"remaining"`
	Reset      int      `json:"reset"       jsonschema:"seconds until the whole limit is available again"`
	Degraded   bool     `json:"degraded"    jsonschema:"the store was unreachable and the outage mode decided"`
	Shadowed   bool     `json:"shadowed"    jsonschema:"allowed only because of shadow mode"`
	Flags      []string `json:"flags" jsonschema:"the flag rules that the client is over, and after a right password new_client, leaked_password or suspect"`

	Reference   string `json:"reference,omitempty" jsonschema:"for a deny, a code to show the end user that support can look up"`
	DeviceToken string `json:"device_token,omitempty" jsonschema:"after a success, to keep on the client and send with its next attempt"`
}

// answer passes a fault on as its decision: the engine has logged it, and the caller needs the refusal.
func answer(d decision.Decision, err error) (decisionBody, error) {
	if err != nil && d.Reason != decision.Fault {
		return decisionBody{}, err
	}
	return decisionBody{
		Verdict: d.Verdict.String(), Reason: d.Reason.String(), Scene: d.Scene, Rule: d.Rule, RetryAfter: int(d.RetryAfter.Seconds()),
		Limit: d.Limit, Remaining: d.Remaining, Reset: int(d.Reset.Seconds()), Degraded: d.Degraded, Shadowed: d.Shadowed,
		Reference: d.Reference.String(), DeviceToken: d.DeviceToken, Flags: strings.Fields(d.Flags),
	}, nil
}

type checkBody struct {
	Scene string `json:"scene" jsonschema:"a scene that counts requests"`
	client
	Cost *int `json:"cost,omitempty" jsonschema:"how much of the limit to spend; the default is what the scene's costs say, or else 1"`
}

func (s *server) check(r *http.Request, in *checkBody) (decisionBody, error) {
	req, err := s.request(&in.client)
	if err != nil {
		return decisionBody{}, err
	}
	if in.Cost != nil {
		if req.Cost = *in.Cost; req.Cost < 1 {
			return decisionBody{}, decision.Invalid("cost", "%d is below 1", req.Cost)
		}
	}
	var d decision.Decision
	err = s.engine.Check(r.Context(), in.Scene, req, &d)
	return answer(d, err)
}

type usageAnswer struct {
	Rules []ruleUsage `json:"rules"`
}

type ruleUsage struct {
	Rule      string `json:"rule"`
	Limit     int    `json:"limit"`
	Used      int    `json:"used" jsonschema:"can be above the limit after a change of plan"`
	Remaining int    `json:"remaining"`
	Reset     int    `json:"reset" jsonschema:"seconds until the whole limit is available again"`
}

func (s *server) usage(r *http.Request, in *checkBody) (usageAnswer, error) {
	req, err := s.request(&in.client)
	if err != nil {
		return usageAnswer{}, err
	}
	usage, err := s.engine.ReadUsage(r.Context(), in.Scene, req)
	out := usageAnswer{Rules: []ruleUsage{}}
	for _, u := range usage {
		out.Rules = append(out.Rules, ruleUsage{u.Rule, u.Limit, u.Used, u.Remaining, int(u.Reset.Seconds())})
	}
	return out, err
}

type beginBody struct {
	Scene string `json:"scene" jsonschema:"a scene that counts failures, or a concurrent one"`
	client
	PasswordFingerprint string `json:"password_fingerprint,omitempty" jsonschema:"any stable digest of the password; with it, a wrong one counts once"`
	PasswordLeaked      bool   `json:"password_leaked,omitempty" jsonschema:"the password is in a list of breached ones, which flags a stranger's success"`
}

type begun struct {
	decisionBody
	Attempt string `json:"attempt,omitempty" jsonschema:"if allowed, the token to settle with; keep it from the end user"`
}

func (s *server) begin(r *http.Request, in *beginBody) (out begun, err error) {
	req, err := s.request(&in.client)
	if err != nil {
		return out, err
	}
	req.PasswordFingerprint = in.PasswordFingerprint
	req.PasswordLeaked = in.PasswordLeaked
	d, ticket, err := s.engine.Begin(r.Context(), in.Scene, req)
	switch {
	case ticket != nil && r.Context().Err() != nil: // nobody is left to check the password, or to settle
		d, err = s.engine.Settle(ticket, decision.Cancel)
	case ticket != nil:
		s.noteHome(r, ticket)
		out.Attempt = ticket.Token()
	}
	out.decisionBody, err = answer(d, err)
	return out, err
}

type settleBody struct {
	Attempt string `json:"attempt"`
	Outcome string `json:"outcome" enum:"success,failure,cancel,partial,unanswered" jsonschema:"cancel if the secret was never checked; partial if a second factor is to come; unanswered if the check broke or timed out; in a concurrent scene all are alike"`
}

func (s *server) settle(r *http.Request, in *settleBody) (decisionBody, error) {
	ticket, err := engine.ParseTicket(in.Attempt)
	if err != nil {
		return decisionBody{}, err
	}
	if next, settled := s.settleAtHome(r, ticket, in.Outcome); settled {
		return next, nil
	}
	return answer(s.engine.Settle(ticket, decision.Outcome(in.Outcome)))
}

type observeBody struct {
	client
	Status int    `json:"status"          jsonschema:"the HTTP status that the application answered"`
	Scene  string `json:"scene,omitempty" jsonschema:"count in this scene alone, instead of all that match"`
}

func (s *server) observe(_ *http.Request, in *observeBody) (decisionBody, error) {
	req, err := s.request(&in.client)
	if err != nil {
		return decisionBody{}, err
	}
	return answer(s.engine.Observe(in.Scene, req, in.Status))
}

type resetBody struct {
	Scene string `json:"scene"`
	client
}

type resetAnswer struct {
	Reset bool `json:"reset"`
}

func (s *server) reset(r *http.Request, in *resetBody) (resetAnswer, error) {
	req, err := s.request(&in.client)
	if err == nil {
		err = s.engine.Reset(r.Context(), in.Scene, req)
	}
	return resetAnswer{Reset: err == nil}, err
}

type trustBody struct {
	Scene string `json:"scene" jsonschema:"a scene that counts failures"`
	client
}

type trustAnswer struct {
	DeviceToken string `json:"device_token,omitempty" jsonschema:"in a scene with devices, to keep on the client and send with its next attempt"`
}

func (s *server) trust(r *http.Request, in *trustBody) (trustAnswer, error) {
	req, err := s.request(&in.client)
	if err != nil {
		return trustAnswer{}, err
	}
	token, err := s.engine.Trust(r.Context(), in.Scene, req)
	return trustAnswer{DeviceToken: token}, err
}
