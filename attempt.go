package iplock

import (
	"context"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/node"
)

// Outcome is how an attempt ended.
type Outcome string

// The outcomes.
const (
	Success Outcome = "success" // the secret was right
	Failure Outcome = "failure" // it was wrong, or the account does not exist
	Cancel  Outcome = "cancel"  // it was never checked
	Partial Outcome = "partial" // it was right, and a second factor is to come
)

// Attempt is one guess of a secret. If it is allowed, call one of Succeed, Partial, Fail
// and Cancel; after the scene's attempt_timeout it is a failure.
//
// Each of them returns the decision for the next try, and goes through even
// if ctx has ended, so that a client cannot erase a failure by hanging up.
// Only the first call counts, and on a refused attempt they do nothing.
type Attempt struct {
	Decision

	guard  *Guard
	ticket *engine.Ticket
}

// Succeed returns the attempt's reservations and clears the account's failures. Of the address's, it
// takes back only the account's own typos. A known client's success clears only its own.
func (a Attempt) Succeed(context.Context) (Decision, error) { return a.settle(decision.Success) }

// Partial is for a right password that a second factor must follow. It is no failure, and makes the client
// no better known: a success in a scene that completes this one does that.
func (a Attempt) Partial(context.Context) (Decision, error) { return a.settle(decision.Partial) }

// Fail counts the attempt. The failure that reaches a limit starts the ban.
func (a Attempt) Fail(context.Context) (Decision, error) { return a.settle(decision.Failure) }

// Cancel returns the attempt's reservations, as when the user database was down.
func (a Attempt) Cancel(context.Context) (Decision, error) { return a.settle(decision.Cancel) }

// Token lets another process settle the attempt with [Guard.Settle]. It is empty
// for a refused attempt. Keep it from the client, who could settle a success with it.
func (a Attempt) Token() string {
	if a.ticket == nil {
		return ""
	}
	return a.ticket.Token()
}

func (a Attempt) settle(outcome decision.Outcome) (Decision, error) {
	if a.ticket == nil {
		return a.Decision, nil
	}
	return decided(node.Of(a.guard).Engine.Settle(a.ticket, outcome))
}
