// Package store defines what the engine asks of the place that holds its state.
package store

import (
	"context"
	"errors"
)

// Store is the state of one node, or of every node that shares it.
type Store interface {
	Counters
	Records
	Journal
	BanIndex
	Logs
	Notes
	Archive
	// Ping returns nil if every part of the store accepts a write.
	Ping(ctx context.Context) error
}

var (
	// ErrUnavailable marks an outage: the store was unreachable, slow or refusing.
	// Any other error from a store is a fault.
	ErrUnavailable = errors.New("store unavailable")
	// ErrNotSent accompanies ErrUnavailable when the call surely never ran.
	// Without it the outcome is unknown.
	ErrNotSent = errors.New("not sent")
	// ErrRefused accompanies ErrNotSent when the store answered that it would not run the call.
	ErrRefused = errors.New("refused")
	// ErrFull accompanies ErrRefused when the store has no memory left.
	ErrFull = errors.New("full")
	// ErrOverloaded accompanies ErrUnavailable when the store is healthy, and the node had no time for the call.
	ErrOverloaded = errors.New("this node is overloaded")
	// ErrConflict means that a record changed since it was read.
	ErrConflict = errors.New("changed in the meantime")
)
