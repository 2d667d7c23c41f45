package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/policy"
)

const (
	maxLoggedBody   = 8 << 20
	maxLoggedEvents = 2000
	maxTimes        = 1000
	maxRejected     = 10
)

// The states of a source in its last call.
const (
	SourceStopped = "stopped"
	SourceEnded   = "ended"
)

// Logged is a batch of responses and logins that iplock was not asked about, as iplock watch reads them from a log.
type Logged struct {
	Events  []LoggedEvent `json:"events"`
	Source  string        `json:"source,omitempty"  jsonschema:"names the log"`
	Host    string        `json:"host,omitempty"    jsonschema:"names the machine that has the log"`
	State   string        `json:"state,omitempty"   enum:"stopped,ended" jsonschema:"in a source's last call: stopped if the log goes on unread"`
	Scenes  []string      `json:"scenes,omitempty"  jsonschema:"failures scenes that the source needs; the call is refused if the policy lacks one"`
	Problem string        `json:"problem,omitempty" jsonschema:"why the log's lines do not count, for doctor to show"`
}

// LoggedEvent is a response, or with an outcome a login.
type LoggedEvent struct {
	client
	Status              int      `json:"status,omitempty"`
	Outcome             string   `json:"outcome,omitempty" enum:"success,failure,cancel"`
	Scenes              []string `json:"scenes,omitempty"  jsonschema:"a login counts in the first of these that the policy has"`
	PasswordFingerprint string   `json:"password_fingerprint,omitempty"`
	Times               int      `json:"times,omitempty"   jsonschema:"how often it happened; the default is 1"`
}

// Counted is the answer to [Logged].
type Counted struct {
	Events   int        `json:"events"`
	Rejected []Rejected `json:"rejected" jsonschema:"the first events that could not be counted"`
}

// Rejected is an event that is not valid.
type Rejected struct {
	Index  int    `json:"index"`
	Field  string `json:"field"`
	Detail string `json:"detail"`
}

// SetHeader adds one of the request's headers.
func (e *LoggedEvent) SetHeader(name, value string) {
	if e.Headers == nil {
		e.Headers = map[string]any{}
	}
	e.Headers[name] = value
}

// Direct returns what /v1/logged does, for the logs that the daemon follows itself.
func Direct(gate *httpgate.Gate) func(context.Context, Logged) (Counted, error) {
	s := newServer(gate, nil)
	s.isDirect = true
	return func(ctx context.Context, in Logged) (Counted, error) {
		return s.logged(new(http.Request).WithContext(ctx), &in)
	}
}

func (s *server) logged(r *http.Request, in *Logged) (Counted, error) {
	if len(in.Events) > maxLoggedEvents {
		return Counted{}, decision.Invalid("events", "there are over %d", maxLoggedEvents)
	}
	for _, name := range in.Scenes {
		if _, err := s.node.Plan().SceneCounting(name, policy.Failures); err != nil {
			return Counted{}, decision.Invalid("scenes", "the policy has no scene %.70q that counts failures: add it", name)
		}
	}
	s.noteSource(in)
	out := Counted{Rejected: []Rejected{}}
	for i := range in.Events {
		err := s.count(r, &in.Events[i])
		invalid, _ := errors.AsType[*decision.InputError](err)
		if invalid == nil { // the engine has logged any fault
			out.Events++
		} else if len(out.Rejected) < maxRejected {
			out.Rejected = append(out.Rejected, Rejected{Index: i, Field: invalid.Field, Detail: err.Error()})
		}
	}
	return out, nil
}

func (s *server) count(r *http.Request, event *LoggedEvent) error {
	req, err := s.request(r, "", &event.client)
	if err != nil {
		return err
	}
	if event.Times < 0 || event.Times > maxTimes {
		return decision.Invalid("times", "%d is out of range: use 1 to %d", event.Times, maxTimes)
	}
	req.PasswordFingerprint = event.PasswordFingerprint
	for n := 0; n < max(event.Times, 1) && err == nil; n++ {
		err = s.countOnce(r, event, req)
	}
	return err
}

func (s *server) countOnce(r *http.Request, event *LoggedEvent, req *decision.Request) error {
	if event.Outcome == "" && len(event.Scenes) == 0 {
		return s.engine.ReportRequest(req, event.Status)
	}
	scene, err := s.node.Plan().SceneOfLog(event.Scenes)
	if err != nil {
		return err
	}
	if err := s.permit(r, scene); err != nil {
		return decision.Invalid("scenes", "%v", err)
	}
	if event.Outcome == "" {
		_, err = s.engine.Observe(scene, req, event.Status)
	} else {
		_, err = s.engine.ReportLogin(scene, req, decision.Outcome(event.Outcome))
	}
	return err
}

func (s *server) noteSource(in *Logged) {
	source := nodes.Helper{
		Kind: nodes.Watch, Host: fmt.Sprintf("%.100s", in.Host), Source: fmt.Sprintf("%.200s", in.Source),
		Problem: fmt.Sprintf("%.600s", in.Problem), Stopped: in.State == SourceStopped, IsOwn: s.isDirect,
	}
	if in.State == SourceEnded {
		s.node.ForgetHelper(source)
	} else if in.Source != "" {
		s.node.NoteHelper(source)
	}
}
