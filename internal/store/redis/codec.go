package redis

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/iplock/iplock/internal/store"
)

const (
	resultSize = 32
	// statusUnread is a failure to read the key, so that the op has changed nothing.
	statusUnread = 254
	statusFailed = 255
)

const (
	flagBanStarted = 1 << iota
	flagShadowBan
	flagFound
	flagRepaired
	flagJustFreed
)

// kind is an op without its key and ids. The script parses each kind of a batch once.
type kind struct {
	rule                  *store.Rule
	limit, capacity, cost int64
	verb                  store.Verb
	// first starts a decision's chain.
	first, hasIDs bool
}

func kindOf(op *store.Op, verb store.Verb, first bool) kind {
	return kind{op.Rule, op.Limit, op.Capacity, op.Cost, verb, first, op.Place|op.Value != 0}
}

// appendTo writes the kind as batch.lua reads it.
func (k *kind) appendTo(b []byte) []byte {
	rule := k.rule
	b = append(b, bit(k.first))
	b = appendDoubles(b, k.plainUpTo(), rule.Window, k.capacity, k.cost)
	b = append(b, byte(k.verb), byte(rule.Form), bit(rule.Rolling), bit(rule.Shadow), bit(rule.Advisory), bit(k.hasIDs))
	return appendDoubles(appendDoubles(b, rule.Forget, rule.Timeout, k.limit), rule.Ban...)
}

// plainUpTo is the highest count that an op may reach by only adding to an integer, or 0 if it must do more.
func (k *kind) plainUpTo() int64 {
	switch {
	case k.rule.Form != store.Fixed || k.hasIDs || k.cost > k.capacity:
		return 0
	case k.verb == store.Hit:
		return k.capacity
	case k.verb == store.Record: // its status is that of the next event
		return k.capacity - k.cost
	}
	return 0
}

func appendIDs(b []byte, op *store.Op) []byte {
	for _, id := range [...]uint64{op.Value, op.Place} {
		b = binary.BigEndian.AppendUint64(b, id)
	}
	return b
}

// numberAt returns one of the four numbers of an op's result.
func numberAt(results string, at, n int) int64 {
	start := at*resultSize + 8*n
	return int64(math.Float64frombits(binary.LittleEndian.Uint64([]byte(results[start : start+8]))))
}

func hasResult(reply []string, at int) bool {
	return len(reply) > 0 && len(reply[0]) >= (at+1)*resultSize
}

func isUnread(reply []string, at int) bool {
	return hasResult(reply, at) && numberAt(reply[0], at, 0) == statusUnread
}

// errorAt returns the error that the script caught for an op, if any.
func errorAt(reply []string, at int) error {
	if !hasResult(reply, at) {
		return scriptError(fmt.Sprint("it gave no result for op ", at))
	}
	if status := numberAt(reply[0], at, 0); status != statusUnread && status != statusFailed {
		return nil
	}
	return scriptError(reply[min(int(numberAt(reply[0], at, 1)), len(reply)-1)])
}

// decodeResult reads the result at an index of the script's reply.
func decodeResult(reply []string, at int) store.Result {
	if err := errorAt(reply, at); err != nil {
		return store.Result{Err: classify(err)}
	}
	field := func(n int) int64 { return numberAt(reply[0], at, n) }
	head := field(0)
	flags := head >> 8
	return store.Result{
		Status: store.Status(head), Level: head >> 16 & 255, InFlight: head >> 24, Count: field(1), Wait: field(2), Reset: field(3),
		BanStarted: flags&flagBanStarted != 0, ShadowBan: flags&flagShadowBan != 0, Found: flags&flagFound != 0,
		Repaired: flags&flagRepaired != 0, JustFreed: flags&flagJustFreed != 0,
	}
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func appendDoubles(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(float64(n)))
	}
	return b
}
