// Package iplock stops password guessing, API abuse and scanners. It counts what
// an address or account does in a window, refuses it past a limit, and lets it
// back in by itself.
//
// A [Guard] enforces a [policy.Policy]. Each kind of scene has its verb:
//
//   - failures: [Guard.Begin] before the password is checked, then settle the [Attempt];
//   - requests: [Guard.Check];
//   - responses: [Guard.Observe];
//   - concurrent: [Guard.Begin] before the work, then settle the [Attempt] in any way.
//
// State is in the process. To share it between nodes, pass a store from the
// redisstore package to [WithStore].
//
// An error means a mistake by the caller ([ErrInvalid]), a context that has
// ended, or a fault, and the decision beside it refuses. An outage of the store
// is no error: it is a decision marked Degraded.
package iplock

import (
	"context"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

var (
	// ErrInvalid marks a mistake by the caller, such as an unknown scene or a
	// missing address. Nothing was counted.
	ErrInvalid = errInvalid
	// ErrUnavailable marks a change that could not be made because the store was unreachable.
	ErrUnavailable = errUnavailable
)

// These names keep the internal packages out of the documentation.
var (
	errInvalid     = decision.ErrInvalid
	errUnavailable = store.ErrUnavailable
)

type (
	nodeHandle  = node.Handle
	storeHandle = store.Handle
)

// Guard makes decisions. It is safe for concurrent use; one serves a whole program.
type Guard struct {
	nodeHandle // each verb below calls the method of the same name in internal/engine
}

// New returns a guard that enforces the policy. A bad policy is reported as [policy.Problems].
func New(p policy.Policy, options ...Option) (*Guard, error) {
	s, err := settingsOf(options)
	if err != nil {
		return nil, err
	}
	n, err := node.Start(p, s.config)
	if err != nil {
		return nil, err
	}
	for _, hook := range s.hooks {
		n.Events.Subscribe(func(event events.Event) { hook(eventOf(event)) }, events.Notable...)
	}
	guard := new(Guard)
	node.Bind(guard, n)
	return guard, nil
}

// Check counts a request in a requests scene and says whether it may go on.
func (g *Guard) Check(ctx context.Context, scene string, req Request) (d Decision, err error) {
	var answer decision.Decision
	err = node.Of(g).Engine.Check(ctx, scene, req.into(&decision.Request{}), &answer)
	d.from(&answer)
	return d, err
}

// Begin starts one guess of a secret in a failures scene. Call it before the
// secret is checked and, if it is allowed, settle the attempt afterwards.
//
// An attempt that lacks room only because others are in flight waits for them,
// for at most the scene's busy_wait.
//
// In a concurrent scene it takes a place for a piece of work. Settling gives
// the place back, whatever the outcome, and so does the scene's attempt_timeout.
func (g *Guard) Begin(ctx context.Context, scene string, req Request) (Attempt, error) {
	d, ticket, err := node.Of(g).Engine.Begin(ctx, scene, req.into(&decision.Request{}))
	attempt := Attempt{guard: g, ticket: ticket}
	attempt.from(&d)
	return attempt, err
}

// Settle ends the attempt with the given [Attempt.Token], on any node that
// shares the store, and returns the decision for the next try. Settling again
// changes nothing. It goes through even if ctx has ended.
func (g *Guard) Settle(_ context.Context, token string, outcome Outcome) (Decision, error) {
	ticket, err := engine.ParseTicket(token)
	if err != nil {
		return Decision{}, err
	}
	return decided(node.Of(g).Engine.Settle(ticket, decision.Outcome(outcome)))
}

// Observe counts the response to a request in every responses scene that
// matches, and returns the decision for the client's next request. It goes
// through even if ctx has ended.
func (g *Guard) Observe(_ context.Context, req Request, resp Response) (Decision, error) {
	return decided(node.Of(g).Engine.Observe(resp.Scene, req.into(&decision.Request{}), resp.Status))
}

// Reset lifts the locks on req.Account in a scene, revokes its devices and forgets its
// familiar networks, as after a password reset. Give the owner's address as req.IP: it
// becomes familiar, so that the owner gets in even if it is banned for strangers.
//
// A rule that combines the account with the
// address or an attribute is cleared only for the values that req gives.
func (g *Guard) Reset(ctx context.Context, scene string, req Request) error {
	return node.Of(g).Engine.Reset(ctx, scene, req.into(&decision.Request{}))
}

// Trust lets the owner of req.Account in from req.IP while the account stays locked for
// strangers. Call it once an e-mail link or a second factor has proved who is there.
// In a scene with devices it returns a token, to keep like a [Decision.DeviceToken].
func (g *Guard) Trust(ctx context.Context, scene string, req Request) (deviceToken string, err error) {
	return node.Of(g).Engine.Trust(ctx, scene, req.into(&decision.Request{}))
}

// SetPolicy replaces the policy and keeps counts and bans. After an error the old policy stays.
func (g *Guard) SetPolicy(p policy.Policy) error { return node.Of(g).SetPolicy(p) }

// Close stops the guard's background work, after a last try at pending settles
// and events. It does not close a store given to [WithStore].
func (g *Guard) Close() error {
	node.Of(g).Close()
	return nil
}
