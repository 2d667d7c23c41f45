package redis

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/store"
)

// fullWeight keeps one script call under a millisecond. A request on a fixed window weighs 1.
const fullWeight = 128

// usualOps is how many ops a shared batch allocates for at first.
const usualOps = 32

// batch is the ops of one or more decisions on their way to one node. It holds
// copies, because a caller that times out takes its ops away.
type batch struct {
	ops      []queued
	kinds    []kind
	text     []byte // each op's key, then its ids
	logs     []logCall
	weight   int
	expected int       // how many ops on logs to allocate for, going by what was in flight
	deadline time.Time // the latest of its callers'
	queued   time.Time // zero if it went out at once
	arrival  arrival   // zero if it went out at once

	joint reply    // of the call for all the ops
	apart []*reply // by op, of those that had a call of their own; nil if none had
	err   error    // why there was no call
}

type queued struct{ kind, keyAt, idsAt, end int }

type reply struct {
	parts []string
	err   error
}

func newSharedBatch(deadline time.Time) *batch {
	return &batch{queued: time.Now(), arrival: newArrival(deadline)}
}

func (b *batch) full() bool { return b.weight >= fullWeight }

func (b *batch) size() int { return len(b.ops) + len(b.logs) }

// room is how many ops to allocate for, given the size of the batch's first work.
func (b *batch) room(size int) int {
	if b.queued.IsZero() {
		return size
	}
	return max(size, usualOps)
}

// add returns the position of the work's first op.
func (b *batch) add(s *Store, w work, deadline time.Time) int {
	if deadline.After(b.deadline) {
		b.deadline = deadline
	}
	if len(w.logs) > 0 {
		return b.addLogs(s.logPrefix, w.logs)
	}
	return b.addOps(s.prefix, w.ops, w.onlyRead)
}

func (b *batch) addOps(prefix string, ops []store.Op, onlyRead bool) int {
	offset := len(b.ops)
	if b.text == nil {
		b.text = make([]byte, 0, 48*b.room(3*len(ops)))
		b.ops = make([]queued, 0, b.room(len(ops)))
	}
	for i := range ops {
		op := &ops[i]
		k := kindOf(op, op.VerbIf(onlyRead), i == 0)
		q := queued{kind: slices.Index(b.kinds, k), keyAt: len(b.text)}
		if q.kind < 0 {
			q.kind = len(b.kinds)
			b.kinds = append(b.kinds, k)
			b.weight++
		}
		b.text = append(append(b.text, prefix...), op.Key...)
		q.idsAt = len(b.text)
		if k.hasIDs {
			b.text = appendIDs(b.text, op)
		}
		q.end = len(b.text)
		b.ops = append(b.ops, q)
		b.weight += weight(op)
	}
	return offset
}

func weight(op *store.Op) int {
	switch form := op.Rule.Form; {
	case form == store.Fixed && op.Verb == store.Hit:
		return 1
	case form.Slides() || form.Distinct():
		return 2 + int(op.Capacity/125)
	}
	return 2
}

// words returns KEYS and ARGV for some of the ops, whose kinds start at the given one.
func (b *batch) words(ops []queued, kinds []kind, firstKind int) (keys, args []string) {
	var buffer [1024]byte
	var ends [8]int
	text, cuts := buffer[:0], ends[:0]
	for _, q := range ops {
		text = binary.BigEndian.AppendUint16(text, uint16(q.kind-firstKind))
	}
	cuts = append(cuts, len(text))
	for _, q := range ops {
		text = append(text, b.text[q.idsAt:q.end]...)
	}
	cuts = append(cuts, len(text))
	for i := range kinds {
		text = kinds[i].appendTo(text)
		cuts = append(cuts, len(text))
	}
	first := ops[0].keyAt
	words := make([]string, 0, len(ops)+len(cuts))
	keyText := string(b.text[first:ops[len(ops)-1].idsAt])
	argText := string(text)
	for _, q := range ops {
		words = append(words, keyText[q.keyAt-first:q.idsAt-first])
	}
	start := 0
	for _, end := range cuts {
		words = append(words, argText[start:end])
		start = end
	}
	return words[:len(ops)], words[len(ops):]
}
