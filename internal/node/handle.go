package node

// Handle carries a node inside the public Guard, which embeds it and gains no exported method.
type Handle struct{ node *Node }

func (h *Handle) handle() *Handle { return h }

// Holder is a type that embeds a [Handle].
type Holder interface{ handle() *Handle }

// Bind puts a node into its holder.
func Bind(holder Holder, n *Node) { holder.handle().node = n }

// Of returns the node in a holder, or nil if there is none.
func Of(holder Holder) *Node { return holder.handle().node }
