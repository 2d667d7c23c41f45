// Package adminapi is what operators and support people do to a guard: look up a
// subject, ban and unban, keep lists, change the policy, and read the audit trail.
// The command line, the HTTP API and the console are all this one [Service].
//
// A subject is an address, a CIDR range, "account:NAME" or "ATTRIBUTE:VALUE", as
// typed or as iplock prints it. The json tags are the fields of the HTTP API.
// A mistake by the caller is an [iplock.ErrInvalid].
package adminapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/blocks"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/operator/livepolicy"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

const (
	defaultPage = 50
	maxPage     = 1000
	maxReason   = 500
)

// ErrConflict means that someone else changed the policy in the meantime.
var ErrConflict = store.ErrConflict

// Service is safe for concurrent use. Its methods check no role: [Service.Handler] does.
type Service struct {
	node     *node.Node
	inspect  *inspect.Inspector
	versions *livepolicy.Versions
	auth     *authenticator
	blocks   *blocks.Source
}

// Option configures [New].
type Option func(*settings)

type settings struct {
	operators []Operator
	live      livepolicy.Config
	signOn    signOn
}

// WithOperators names who may use [Service.Handler].
func WithOperators(operators ...Operator) Option {
	return func(s *settings) { s.operators = append(s.operators, operators...) }
}

// WithLivePolicy makes the guard follow the policy in its store, once one has been
// applied. Without it the guard is pinned to the policy that the program gave it.
//
// A copy is kept in copyFile, unless that is empty, for starting while the store is down or empty.
func WithLivePolicy(copyFile string) Option {
	return func(s *settings) { s.live = livepolicy.Config{Follow: true, CopyFile: copyFile} }
}

// New returns the service of a guard. Close it before the guard.
func New(guard *iplock.Guard, options ...Option) (*Service, error) {
	var s settings
	for _, option := range options {
		option(&s)
	}
	if guard == nil || node.Of(guard) == nil {
		return nil, decision.Invalid("guard", "pass one that iplock.New returned")
	}
	n := node.Of(guard)
	auth, err := newAuthenticator(n, s.operators, s.signOn)
	if err != nil {
		return nil, err
	}
	if s.live.Follow {
		n.Engine.Recorder.Tape.Store(new(history.Tape))
	}
	return &Service{node: n, inspect: inspect.New(n.Core), auth: auth, blocks: blocks.NewSource(n.Core), versions: livepolicy.Start(n, s.live)}, nil
}

// Close stops the service's background work.
func (s *Service) Close() error {
	s.versions.Close()
	return nil
}

type operatorKey struct{}

// As returns a context under which actions are recorded as the named operator's.
// Without it they are recorded as "program".
func As(ctx context.Context, operator string) context.Context {
	return context.WithValue(ctx, operatorKey{}, operator)
}

func operatorOf(ctx context.Context) string {
	name, _ := ctx.Value(operatorKey{}).(string)
	return cmp.Or(name, "program")
}

func (s *Service) record(ctx context.Context, record audit.Record) error {
	record.Operator = operatorOf(ctx)
	if err := s.node.Audit(ctx, record); err != nil {
		return fmt.Errorf("the change is in force, but could not be recorded: %w", err)
	}
	return nil
}

func checkReason(reason string) error {
	if utf8.RuneCountInString(reason) > maxReason {
		return decision.Invalid("reason", "it is over %d characters", maxReason)
	}
	return nil
}

func pageSize(limit int) (int, error) {
	if limit < 0 || limit > maxPage {
		return 0, decision.Invalid("limit", "%d is out of range: use 1 to %d", limit, maxPage)
	}
	return cmp.Or(limit, defaultPage), nil
}

var errCursor = decision.Invalid("cursor", "it is not one that iplock gave out")

// Duration is written in JSON as in a policy: "90s", "15m", "7d".
type Duration time.Duration

func (d Duration) String() string { return policy.FormatDuration(time.Duration(d)) }

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := policy.ParseDuration(string(text))
	if err == nil && parsed <= 0 { // zero would be taken for "for good"
		err = errors.New("a duration must be above zero")
	}
	if err != nil {
		return decision.Invalid("for", "%.100v", err)
	}
	*d = Duration(parsed)
	return nil
}
