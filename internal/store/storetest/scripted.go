package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/memory"
)

// The errors of a shared store that is away.
var (
	// ErrDown is a call that never left the node.
	ErrDown = errors.Join(store.ErrUnavailable, store.ErrNotSent)
	// ErrTimeout is a call that got no answer, and may have run or yet run.
	ErrTimeout = fmt.Errorf("%w: timeout", store.ErrUnavailable)
)

// Scripted is a shared store whose counters and logs fail when a test says so. It is for one goroutine.
type Scripted struct {
	*memory.Store
	// Err is the result of every op while it is set.
	Err error
	// BeforeAnswer is called once the ops have run, to let something happen while their answer travels.
	BeforeAnswer func()
	// Calls counts the calls of Apply and ApplyLogs.
	Calls int

	held []func()
}

// NewScripted returns an empty store that works.
func NewScripted() *Scripted { return &Scripted{Store: memory.New(memory.Config{})} }

// Apply implements [store.Counters]. Under [ErrTimeout] the ops are held until [Scripted.DeliverFirstHeld].
func (s *Scripted) Apply(ops []store.Op) {
	s.Calls++
	if s.Err == nil {
		s.Store.Apply(ops)
		if s.BeforeAnswer != nil {
			s.BeforeAnswer()
		}
		return
	}
	held := slices.Clone(ops)
	for i := range ops {
		held[i].Key = bytes.Clone(ops[i].Key)
		ops[i].Result = store.Result{Err: s.Err}
	}
	if errors.Is(s.Err, ErrTimeout) {
		s.held = append(s.held, func() { s.Store.Apply(held) })
	}
}

// ApplyLogs is [Scripted.Apply] for logs.
func (s *Scripted) ApplyLogs(ops []store.LogOp) {
	if len(ops) == 0 {
		return
	}
	s.Calls++
	if s.Err == nil {
		s.Store.ApplyLogs(ops)
		return
	}
	held := slices.Clone(ops)
	for i := range ops {
		ops[i].LogResult = store.LogResult{Err: s.Err}
	}
	if errors.Is(s.Err, ErrTimeout) {
		s.held = append(s.held, func() { s.Store.ApplyLogs(held) })
	}
}

// DeliverFirstHeld runs the oldest call that timed out, as a network that was only slow would.
func (s *Scripted) DeliverFirstHeld() {
	s.held[0]()
	s.held = s.held[1:]
}

// Ping implements [store.Store].
func (s *Scripted) Ping(context.Context) error { return s.Err }
