package api

import (
	"net/http"
	"strings"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/policy"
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
	SetCookie   string `json:"set_cookie,omitempty" jsonschema:"the same as a Set-Cookie header, if headers were sent"`

	Response *httpgate.Response `json:"response,omitempty" jsonschema:"with a refusal, if headers were sent: what to send the client in place of the application's answer"`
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

type beginBody struct {
	Scene string `json:"scene" jsonschema:"a scene that counts failures, or a concurrent one"`
	ID    string `json:"id,omitempty" jsonschema:"a random text for each attempt; with it, the call can be sent again and gives the same attempt"`
	client
	PasswordFingerprint string `json:"password_fingerprint,omitempty" jsonschema:"any stable digest of the password; with it, a wrong one counts once"`
	PasswordLeaked      bool   `json:"password_leaked,omitempty" jsonschema:"the password is in a list of breached ones, which flags a stranger's success"`
}

type begun struct {
	decisionBody
	Attempt string `json:"attempt,omitempty" jsonschema:"if allowed, the token to settle with; keep it from the end user"`
}

func (s *server) begin(r *http.Request, in *beginBody) (begun, error) {
	visit, err := s.visitOf(r, in.Scene, &in.client)
	if err != nil {
		return begun{}, err
	}
	visit.OfferLogin()
	req := &visit.Request
	req.AttemptID = in.ID
	req.PasswordFingerprint = in.PasswordFingerprint
	req.PasswordLeaked = in.PasswordLeaked
	return s.repeats.once(in, req, s.node.Now(), func() (out begun, err error) {
		d, ticket, err := s.engine.Begin(r.Context(), in.Scene, req)
		switch {
		case ticket != nil && r.Context().Err() != nil: // nobody is left to check the password, or to settle
			d, err = s.engine.Settle(ticket, decision.Cancel)
		case ticket != nil:
			s.noteHome(r, ticket)
			out.Attempt = ticket.Token()
		}
		out.decisionBody, err = answer(d, err)
		if err == nil && in.Headers != nil {
			out.Response = s.refusalOfAttempt(visit, in.Scene, d)
		}
		return out, err
	})
}

func (s *server) refusalOfAttempt(visit *httpgate.Relayed, name string, d decision.Decision) *httpgate.Response {
	if scene := s.node.Plan().Scenes[name]; scene != nil && scene.Count == policy.Concurrent {
		return visit.Refusal(&d)
	}
	return visit.LoginRefusal(d)
}

type settleBody struct {
	Attempt string `json:"attempt"`
	Outcome string `json:"outcome" enum:"success,failure,cancel,partial,unanswered" jsonschema:"cancel if the secret was never checked; partial if a second factor is to come; unanswered if the check broke or timed out; in a concurrent scene all are alike"`

	Headers map[string]any `json:"headers,omitempty" jsonschema:"the request's, or just its Cookie and X-Forwarded-Proto, to get set_cookie"`
	Secure  bool           `json:"secure,omitempty" jsonschema:"the request came over TLS"`
}

func (s *server) settle(r *http.Request, in *settleBody) (decisionBody, error) {
	ticket, err := engine.ParseTicket(in.Attempt)
	if err != nil {
		return decisionBody{}, err
	}
	visit, err := s.visitOf(r, ticket.Scene, &client{Headers: in.Headers, Secure: in.Secure})
	if err != nil {
		return decisionBody{}, err
	}
	next, settled := s.settleAtHome(r, ticket, in.Outcome)
	if !settled {
		next, err = answer(s.engine.Settle(ticket, decision.Outcome(in.Outcome)))
	}
	if in.Headers != nil {
		next.SetCookie = visit.DeviceCookie(next.DeviceToken)
	}
	return next, err
}

type observeBody struct {
	client
	Status int    `json:"status"          jsonschema:"the HTTP status that the application answered"`
	Scene  string `json:"scene,omitempty" jsonschema:"count in this scene alone, instead of all that match"`
}

func (s *server) observe(r *http.Request, in *observeBody) (decisionBody, error) {
	req, err := s.request(r, in.Scene, &in.client)
	if err != nil {
		return decisionBody{}, err
	}
	return answer(s.engine.Observe(in.Scene, req, in.Status))
}

type responsesBody struct {
	Responses []observeBody `json:"responses"`
}

type responsesAnswer struct {
	Counted int `json:"counted" jsonschema:"the others were not valid"`
}

func (s *server) responses(r *http.Request, in *responsesBody) (out responsesAnswer, err error) {
	if len(in.Responses) > maxResponses {
		return out, decision.Invalid("responses", "there are over %d", maxResponses)
	}
	for i := range in.Responses {
		if _, err := s.observe(r, &in.Responses[i]); err == nil { // one client's bad request must not hide the others
			out.Counted++
		}
	}
	return out, nil
}

type resetBody struct {
	Scene string `json:"scene"`
	client
}

type resetAnswer struct {
	Reset bool `json:"reset"`
}

func (s *server) reset(r *http.Request, in *resetBody) (resetAnswer, error) {
	req, err := s.request(r, in.Scene, &in.client)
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
	SetCookie   string `json:"set_cookie,omitempty" jsonschema:"the same as a Set-Cookie header, if headers were sent"`
}

func (s *server) trust(r *http.Request, in *trustBody) (out trustAnswer, err error) {
	visit, err := s.visitOf(r, in.Scene, &in.client)
	if err != nil {
		return out, err
	}
	out.DeviceToken, err = s.engine.Trust(r.Context(), in.Scene, &visit.Request)
	if in.Headers != nil {
		out.SetCookie = visit.DeviceCookie(out.DeviceToken)
	}
	return out, err
}
