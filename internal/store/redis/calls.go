package redis

import (
	"context"
	"slices"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/store"
)

// route is how a batch reaches Redis.
type route struct {
	client rueidis.Client
	// oneSlot means that a call may declare the keys of only one slot.
	oneSlot bool
	// primary, if set, is a Cluster's node on which one script may use undeclared keys of any of that node's slots.
	primary rueidis.Client
}

// run calls Redis, and returns an error if a call or any op in it failed.
func (b *batch) run(ctx context.Context, r route, s *Store) error {
	logsErr := b.runLogs(ctx, r, s.logs)
	opsErr := b.runOps(ctx, r, s.counters)
	if logsErr != nil && (opsErr == nil || answered(opsErr)) {
		return logsErr
	}
	return opsErr
}

func (b *batch) runOps(ctx context.Context, r route, s script) error {
	switch {
	case len(b.ops) == 0:
	case !r.oneSlot || len(b.ops) == 1:
		keys, args := b.words(b.ops, b.kinds, 0)
		b.joint.parts, b.joint.err = s.run(ctx, r.client, keys, args)
	case r.primary != nil:
		keys, args := b.words(b.ops, b.kinds, 0)
		b.joint.parts, b.joint.err = s.run(ctx, r.primary, nil, slices.Concat(args, keys))
		if len(b.joint.parts) > 1 { // a key that has moved cannot be read there, and the client knows how to follow it
			b.runApart(ctx, r.client, s, func(op int) bool { return isUnread(b.joint.parts, op) })
		}
	default:
		b.runApart(ctx, r.client, s, func(int) bool { return true })
	}
	return b.firstError()
}

// runApart gives each of the chosen ops a call of its own, all in one round trip.
func (b *batch) runApart(ctx context.Context, client rueidis.Client, s script, chosen func(op int) bool) {
	type call struct {
		op         int
		keys, args []string
	}
	var calls []call
	var commands rueidis.Commands
	for i, q := range b.ops {
		if chosen(i) {
			keys, args := b.words(b.ops[i:i+1], b.kinds[q.kind:q.kind+1], q.kind)
			calls = append(calls, call{i, keys, args})
			commands = append(commands, s.bySHA(client, keys, args))
		}
	}
	b.apart = make([]*reply, len(b.ops))
	for i, result := range client.DoMulti(ctx, commands...) {
		parts, err := s.finish(ctx, client, result, calls[i].keys, calls[i].args)
		b.apart[calls[i].op] = &reply{parts, err}
	}
}

// replyOf returns the reply that has an op's result, and the result's index in it.
func (b *batch) replyOf(op int) (call *reply, at int) {
	if b.apart != nil && b.apart[op] != nil {
		return b.apart[op], 0
	}
	return &b.joint, op
}

func (b *batch) firstError() error {
	for op := range b.ops {
		call, at := b.replyOf(op)
		if call.err != nil {
			return call.err
		}
		if err := errorAt(call.parts, at); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) results(w work, offset int) {
	if b.err != nil {
		w.fail(b.err)
		return
	}
	for i := range w.logs {
		w.logs[i].LogResult = b.logs[offset+i].result
	}
	ops := w.ops
	for i := range ops {
		call, at := b.replyOf(offset + i)
		if call.err != nil {
			ops[i].Result = store.Result{Err: classify(call.err)}
		} else {
			ops[i].Result = decodeResult(call.parts, at)
		}
	}
}
