package api

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/iplock/iplock/internal/decision"
)

const (
	maxLoggedBody   = 8 << 20
	maxLoggedEvents = 2000
	maxTimes        = 1000
	maxRejected     = 10
)

// Logged is what has happened without asking, as iplock watch reads it from a log.
type Logged struct {
	Events  []LoggedEvent `json:"events"`
	Source  string        `json:"source,omitempty"  jsonschema:"names the log"`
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

func (s *server) logged(_ *http.Request, in *Logged) (Counted, error) {
	if len(in.Events) > maxLoggedEvents {
		return Counted{}, decision.Invalid("events", "there are over %d", maxLoggedEvents)
	}
	s.node.NoteSource(fmt.Sprintf("%.200s", in.Source), fmt.Sprintf("%.600s", in.Problem))
	out := Counted{Rejected: []Rejected{}}
	for i := range in.Events {
		err := s.count(&in.Events[i])
		invalid, _ := errors.AsType[*decision.InputError](err)
		if invalid == nil { // the engine has logged any fault
			out.Events++
		} else if len(out.Rejected) < maxRejected {
			out.Rejected = append(out.Rejected, Rejected{Index: i, Field: invalid.Field, Detail: err.Error()})
		}
	}
	return out, nil
}

func (s *server) count(event *LoggedEvent) error {
	req, err := s.request(&event.client)
	if err != nil {
		return err
	}
	if event.Times < 0 || event.Times > maxTimes {
		return decision.Invalid("times", "%d is out of range: use 1 to %d", event.Times, maxTimes)
	}
	req.PasswordFingerprint = event.PasswordFingerprint
	scene := s.firstKnown(event.Scenes)
	for n := 0; n < max(event.Times, 1) && err == nil; n++ {
		if event.Outcome == "" {
			_, err = s.node.Observe(scene, req, event.Status)
		} else {
			_, err = s.node.ReportLogin(scene, req, decision.Outcome(event.Outcome))
		}
	}
	return err
}

// firstKnown returns the last name if the policy has none of them, so that the error is about that.
func (s *server) firstKnown(names []string) string {
	if len(names) == 0 {
		return ""
	}
	scenes := s.node.Plan().Scenes
	if i := slices.IndexFunc(names, func(name string) bool { return scenes[name] != nil }); i >= 0 {
		return names[i]
	}
	return names[len(names)-1]
}
