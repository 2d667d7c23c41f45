package api

import (
	"net/http"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/state/callsites"
	"github.com/iplock/iplock/policy"
)

type checkBody struct {
	Scene string `json:"scene,omitempty" jsonschema:"a scene that counts requests; without it, every scene that matches judges the whole request"`
	client
	Cost *int `json:"cost,omitempty" jsonschema:"how much of the limit to spend; the default is what the scene's costs say, or else 1"`

	Limit  *int     `json:"limit,omitempty"  jsonschema:"with window, defines the scene unless the policy has it"`
	Window any      `json:"window,omitempty" jsonschema:"a duration such as 1m, or seconds"`
	By     []string `json:"by,omitempty"     jsonschema:"what that limit counts by: ip, which is the default, account, or names in attrs"`
}

type checked struct {
	decisionBody
	Headers map[string]string `json:"headers,omitempty" jsonschema:"for an allow, if headers were sent: to add to the application's response"`
	Observe bool              `json:"observe,omitempty" jsonschema:"the policy counts responses, so send this request's status to /v1/responses"`
}

func (s *server) check(r *http.Request, in *checkBody) (out checked, err error) {
	visit, err := s.visitOf(r, in.Scene, &in.client)
	if err != nil {
		return out, err
	}
	if in.Cost != nil {
		visit.Request.Cost = *in.Cost
		if *in.Cost < 1 {
			return out, decision.Invalid("cost", "%d is below 1", *in.Cost)
		}
	}
	if err := s.defineLimit(in, &visit.Request); err != nil {
		return out, err
	}
	if in.Scene == "" {
		return s.checkWhole(r, in, visit)
	}
	var d decision.Decision
	visit.OfferPass()
	err = s.engine.Check(r.Context(), in.Scene, &visit.Request, &d)
	out.decisionBody, err = answer(d, err)
	if err == nil && in.Headers != nil {
		out.Response = visit.Refusal(&d)
		out.Headers = httpgate.QuotaHeaders(&d)
	}
	return out, err
}

func (s *server) checkWhole(r *http.Request, in *checkBody, visit *httpgate.Relayed) (out checked, err error) {
	switch {
	case in.Path == "":
		return out, decision.Invalid("scene", "it is missing: name one, or send the path of a whole request")
	case !visit.Request.IP.IsValid():
		return out, decision.Invalid("peer", "it is missing")
	}
	d, response := visit.Admit(r.Context())
	out.decisionBody, _ = answer(d, nil)
	out.Response = response
	out.Headers = httpgate.QuotaHeaders(&d)
	out.Observe = response == nil && len(s.node.Plan().ResponseRules) > 0
	return out, nil
}

func (s *server) defineLimit(in *checkBody, req *decision.Request) error {
	switch {
	case in.Limit == nil && in.Window == nil && in.By == nil:
		return nil
	case in.Scene == "":
		return decision.Invalid("scene", "a limit needs one as its name")
	case in.Limit == nil:
		return decision.Invalid("limit", "it is missing")
	}
	window, err := windowOf(in.Window)
	if err != nil {
		return err
	}
	limit := callsites.Limit{Scene: in.Scene, By: in.By, Limit: *in.Limit, Window: window}
	if len(limit.By) == 0 {
		limit.By = []string{policy.ByIP}
	}
	for _, name := range limit.By { // or else the limit would be skipped in silence
		if !in.gives(name) {
			return decision.Invalid("by", "the call has no value for %.60q", name)
		}
	}
	req.Limit, err = s.node.DefineLimit(limit)
	return err
}

func windowOf(given any) (time.Duration, error) {
	const maxSeconds = 1e9
	switch given := given.(type) {
	case string:
		if window, err := policy.ParseDuration(given); err == nil {
			return window, nil
		}
	case float64:
		if 0 < given && given < maxSeconds {
			return time.Duration(given * float64(time.Second)), nil
		}
	}
	return 0, decision.Invalid("window", `give a duration such as "1m", or a number of seconds`)
}

type usageAnswer struct {
	Rules      []ruleUsage `json:"rules"`
	Locked     bool        `json:"locked"      jsonschema:"the next request, or a stranger's next login, would be refused"`
	RetryAfter int         `json:"retry_after" jsonschema:"seconds until it would not; 0 if it is not locked, or if waiting does not help"`
}

type ruleUsage struct {
	Rule      string `json:"rule"`
	Limit     int    `json:"limit"`
	Used      int    `json:"used" jsonschema:"can be above the limit after a change of plan"`
	Remaining int    `json:"remaining"`
	Reset     int    `json:"reset" jsonschema:"seconds until the whole limit is available again"`
}

func (s *server) usage(r *http.Request, in *checkBody) (usageAnswer, error) {
	req, err := s.request(r, in.Scene, &in.client)
	if err == nil {
		err = s.defineLimit(in, req)
	}
	if err != nil {
		return usageAnswer{}, err
	}
	usage, err := s.engine.ReadUsage(r.Context(), in.Scene, req)
	out := usageAnswer{Rules: []ruleUsage{}, Locked: usage.Locked, RetryAfter: int(usage.RetryAfter.Seconds())}
	for _, u := range usage.Rules {
		out.Rules = append(out.Rules, ruleUsage{u.Rule, u.Limit, u.Used, u.Remaining, int(u.Reset.Seconds())})
	}
	return out, err
}
