package store

import "io"

// Shared is a store behind connections.
type Shared interface {
	Store
	io.Closer
}

// Handle carries a store through the public packages without exposing its methods.
type Handle struct{ shared Shared }

// NewHandle wraps a store.
func NewHandle(shared Shared) *Handle { return &Handle{shared} }

// Store unwraps it.
func (h *Handle) Store() Shared { return h.shared }
