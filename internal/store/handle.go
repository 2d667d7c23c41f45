package store

import "io"

// Shared is a store behind connections.
type Shared interface {
	Store
	io.Closer
}

// Handle carries a store inside a public type, which embeds it and gains no exported method.
type Handle struct{ shared Shared }

func (h *Handle) handle() *Handle { return h }

// Holder is a type that embeds a [Handle].
type Holder interface{ handle() *Handle }

// Bind puts a store into its holder.
func Bind(holder Holder, shared Shared) { holder.handle().shared = shared }

// Of returns the store in a holder, or nil if there is none.
func Of(holder Holder) Shared { return holder.handle().shared }
