package redis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"

	"github.com/iplock/iplock/internal/store"
)

var (
	// Redis and Valkey word these differently and scripts wrap them, so mostly the codes are matched.
	refusal = regexp.MustCompile(`\b(OOM|READONLY|LOADING|BUSY|CLUSTERDOWN|MASTERDOWN|TRYAGAIN|MISCONF|NOREPLICAS|NOPERM|NOAUTH|WRONGPASS|ACL)\b` +
		`|user executing the script|non local key|cluster is down`)
	fromScript = regexp.MustCompile(`user_script|Error (compiling|running) script`)
	crossSlot  = regexp.MustCompile(`(?i)CROSSSLOT|same slot`)
	full       = regexp.MustCompile(`\bOOM\b`)
	demotion   = regexp.MustCompile(`\bREADONLY\b`)

	errTimeout = fmt.Errorf("%w: Redis did not answer within the timeout", store.ErrUnavailable)
	errShed    = fmt.Errorf("%w: %w", store.ErrUnavailable, store.ErrOverloaded)
)

// scriptError is the error of one op, which the script caught.
type scriptError string

func (e scriptError) Error() string { return string(e) }

// classify tells an outage from a fault in a script.
func classify(err error) error {
	if err == nil {
		return nil
	}
	_, caught := errors.AsType[scriptError](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case (caught || fromScript.MatchString(err.Error())) && !refusal.MatchString(err.Error()):
		return fmt.Errorf("a Redis script failed: %w", err)
	case answered(err) || network != nil && network.Op == "dial":
		return notSent(err)
	case errors.Is(err, context.DeadlineExceeded):
		return errTimeout
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
}

// notSent is an outage in which the call surely changed nothing.
func notSent(cause error) error { return unsentError{cause} }

type unsentError struct{ cause error }

func (e unsentError) Error() string { return store.ErrUnavailable.Error() + ": " + e.cause.Error() }

func (e unsentError) Unwrap() []error {
	if full.MatchString(e.cause.Error()) {
		return []error{store.ErrUnavailable, store.ErrNotSent, store.ErrRefused, store.ErrFull, e.cause}
	}
	if answered(e.cause) {
		return []error{store.ErrUnavailable, store.ErrNotSent, store.ErrRefused, e.cause}
	}
	return []error{store.ErrUnavailable, store.ErrNotSent, e.cause}
}
