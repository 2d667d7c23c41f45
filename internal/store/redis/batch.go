package redis

import (
	"cmp"
	"context"
	"time"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/store"
)

// fullWeight keeps one script call under a millisecond. A request on a plain integer weighs 1.
const fullWeight = 32

// batch is the ops of one or more decisions on their way to one node. It holds
// copies, because a caller that times out takes its ops away.
type batch struct {
	text     []byte // each op's key, then its encoding
	ends     []int  // where each of those ends
	weight   int
	deadline time.Time // the latest of its callers'
	done     chan struct{}

	replies []string
	errs    []error // on Cluster, where each op is a command of its own
	err     error
}

func newSharedBatch() *batch {
	return &batch{text: make([]byte, 0, 128*fullWeight), ends: make([]int, 0, 2*fullWeight), done: make(chan struct{})}
}

func (b *batch) full() bool { return b.weight >= fullWeight }

// add returns the position of the first op.
func (b *batch) add(prefix string, ops []store.Op, stopped bool, deadline time.Time) int {
	offset := len(b.ends) / 2
	if b.text == nil {
		b.text, b.ends = make([]byte, 0, 160*len(ops)), make([]int, 0, 2*len(ops))
	}
	for i := range ops {
		op := &ops[i]
		b.text = append(append(b.text, prefix...), op.Key...)
		keyEnd := len(b.text)
		b.text = appendOp(b.text, op, op.VerbAfter(stopped), i == 0)
		b.ends = append(b.ends, keyEnd, len(b.text))
		b.weight += weight(op)
	}
	if deadline.After(b.deadline) {
		b.deadline = deadline
	}
	return offset
}

func weight(op *store.Op) int {
	switch form := op.Rule.Form; {
	case form == store.Fixed && op.Verb == store.Hit:
		return 1
	case form.Slides() || form.Distinct():
		return 2 + int(op.Capacity/200)
	}
	return 2
}

// run calls Redis, and returns an error if the call or any op in it failed.
func (b *batch) run(ctx context.Context, client rueidis.Client, s script) (err error) {
	n, text := len(b.ends)/2, string(b.text)
	words := make([]string, 2*n)
	keys, args := words[:n], words[n:]
	for i, start := 0, 0; i < n; i++ {
		keys[i], args[i] = text[start:b.ends[2*i]], text[b.ends[2*i]:b.ends[2*i+1]]
		start = b.ends[2*i+1]
	}
	if client.Mode() == rueidis.ClientModeCluster {
		err = b.runApart(ctx, client, s, keys, args)
	} else {
		b.replies, err = s.run(ctx, client, keys, args)
		b.err = classify(err)
	}
	for _, reply := range b.replies {
		err = cmp.Or(err, errorIn(reply))
	}
	return err
}

func (b *batch) runApart(ctx context.Context, client rueidis.Client, s script, keys, args []string) (first error) {
	commands := make(rueidis.Commands, len(keys))
	for i := range commands {
		commands[i] = s.bySHA(client, keys[i:i+1], args[i:i+1])
	}
	b.replies, b.errs = make([]string, len(keys)), make([]error, len(keys))
	for i, result := range client.DoMulti(ctx, commands...) {
		if reply, err := s.finish(ctx, client, result, keys[i:i+1], args[i:i+1]); err != nil {
			b.errs[i], first = classify(err), cmp.Or(first, err)
		} else if len(reply) == 1 {
			b.replies[i] = reply[0]
		}
	}
	return first
}

func (b *batch) results(ops []store.Op, offset int) {
	for i := range ops {
		switch at := offset + i; {
		case b.err != nil:
			ops[i].Result = store.Result{Err: b.err}
		case b.errs != nil && b.errs[at] != nil:
			ops[i].Result = store.Result{Err: b.errs[at]}
		case at < len(b.replies):
			ops[i].Result = decodeResult(b.replies[at])
		default:
			ops[i].Result = decodeResult("")
		}
	}
}
