package redis

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"
	"unsafe"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/store"
)

// log.lua has the same numbers and letters.
const (
	logOpSize     = 25
	logHeaderSize = 10
	// replyHead is how many parts a reply has before its logs.
	replyHead = 3

	logWritten  = 'w'
	logRepaired = 'r'
	logFailed   = 'f'
	logUnread   = 'n'
)

// logCall is a batch's copy of an op on a log.
type logCall struct {
	skipPast   bool
	key, bytes string
	op         [logOpSize]byte
	result     store.LogResult
}

// ApplyLogs implements [store.Logs]. On a Cluster the calls to all primaries go out together.
func (s *Store) ApplyLogs(ops []store.LogOp) {
	if len(ops) == 0 {
		return
	}
	deadline := time.Now().Add(s.timeout)
	if !s.link.clustered() {
		s.link.main.do(work{logs: ops}, deadline)
		return
	}
	type joined struct {
		lane   *lane
		batch  *batch
		offset int
	}
	waits := make([]joined, len(ops))
	for i := range ops {
		w := &waits[i]
		w.lane = s.link.laneOf(s.logPrefix + ops[i].Key)
		w.lane.mu.Lock()
		w.batch, w.offset = w.lane.join(work{logs: ops[i : i+1]}, deadline)
		w.lane.mu.Unlock()
	}
	for i, w := range waits {
		w.lane.finish(work{logs: ops[i : i+1]}, w.batch, w.offset, deadline)
	}
}

// ScanLogs implements [store.Logs]. It walks over all keys of every node.
func (s *Store) ScanLogs(ctx context.Context, prefix string, visit func(keys []string) error) error {
	return s.scan(ctx, s.logPrefix, prefix, visit)
}

func (b *batch) addLogs(prefix string, ops []store.LogOp) (offset int) {
	offset = len(b.logs)
	if b.logs == nil {
		b.logs = make([]logCall, 0, len(ops)+b.expected)
	}
	for i := range ops {
		op := &ops[i]
		bytes := op.New.Rows
		if op.Verb == store.Rewrite {
			bytes = slices.Concat(op.Old.Past, op.Old.Rows, op.New.Past, op.New.Rows)
		}
		b.logs = append(b.logs, logCall{skipPast: op.SkipPast, key: prefix + op.Key, bytes: rueidis.BinaryString(bytes), op: packLogOp(op)})
		b.weight++
	}
	return offset
}

func packLogOp(op *store.LogOp) (packed [logOpSize]byte) {
	b := append(packed[:0], byte(op.Verb), bit(op.SkipPast), bit(op.IsOwed))
	b = appendBigEndian(b, op.Life, 6)
	b = appendBigEndian(b, op.Delay, 4)
	for _, size := range [...]int{op.MaxRows, len(op.Old.Past), len(op.Old.Past) + len(op.Old.Rows), len(op.New.Past)} {
		b = appendBigEndian(b, int64(size), 3)
	}
	return [logOpSize]byte(b)
}

func appendBigEndian(b []byte, n int64, size int) []byte {
	var whole [8]byte
	binary.BigEndian.PutUint64(whole[:], uint64(n))
	return append(b, whole[8-size:]...)
}

// runLogs returns the first error. Where a call may declare keys of only one slot, each key gets a call of its own.
func (b *batch) runLogs(ctx context.Context, r route, s script) (first error) {
	if r.oneSlot && len(b.logs) > 1 {
		commands := make(rueidis.Commands, len(b.logs))
		for i := range b.logs {
			c := &b.logs[i]
			commands[i] = r.client.B().Evalsha().Sha1(s.sha).Numkeys(1).Key(c.key).Arg(rueidis.BinaryString(c.op[:]), c.bytes).Build()
		}
		for i, answer := range r.client.DoMulti(ctx, commands...) {
			c := &b.logs[i]
			reply, err := s.finish(ctx, r.client, answer, []string{c.key}, []string{rueidis.BinaryString(c.op[:]), c.bytes})
			_, err = readLogs(b.logs[i:i+1], reply, err)
			first = cmp.Or(first, err)
		}
		return first
	}
	for rest := b.logs; len(rest) > 0; {
		calls := rest[:min(len(rest), fullWeight)]
		keys, args := logWords(calls)
		reply, err := s.run(ctx, r.client, keys, args)
		done, err := readLogs(calls, reply, err)
		first = cmp.Or(first, err)
		rest = rest[done:]
	}
	return first
}

func logWords(calls []logCall) (keys, args []string) {
	words := make([]string, 2*len(calls)+1)
	keys = words[:len(calls)]
	args = words[len(calls):]
	ops := make([]byte, 0, logOpSize*len(calls))
	for i := range calls {
		keys[i] = calls[i].key
		args[i+1] = calls[i].bytes
		ops = append(ops, calls[i].op[:]...)
	}
	args[0] = rueidis.BinaryString(ops)
	return keys, args
}

// readLogs fills in the results of the calls that a reply covers, and returns how many those are.
func readLogs(calls []logCall, reply []string, err error) (done int, _ error) {
	if err == nil && (len(reply) <= replyHead || len(reply) != replyHead+len(reply[1])) {
		err = scriptError("it gave no result")
	}
	if err != nil {
		for i := range calls {
			calls[i].result = store.LogResult{Err: classify(err)}
		}
		return len(calls), err
	}
	now, statuses := number(reply[0]), reply[1]
	if reply[2] != "" {
		err = scriptError(reply[2])
	}
	for i, status := range []byte(statuses) {
		result := &calls[i].result
		*result = store.LogResult{Log: logOf(reply[replyHead+i], calls[i].skipPast), Now: now, Written: status == logWritten || status == logRepaired, Repaired: status == logRepaired}
		if status == logFailed || status == logUnread {
			result.Err = classify(err)
		}
		if status == logUnread {
			result.Now = 0
		}
	}
	return len(statuses), err
}

func logOf(value string, skipPast bool) store.Log {
	if value == "" {
		return store.Log{}
	}
	stored := unsafe.Slice(unsafe.StringData(value), len(value)) //nolint:gosec // nobody may change the bytes of a result
	pastSize := binary.BigEndian.Uint32(stored[logHeaderSize-4:]) & (1<<24 - 1)
	body := stored[logHeaderSize:]
	if skipPast {
		return store.Log{Rows: body[pastSize:]}
	}
	return store.Log{Past: body[:pastSize], Rows: body[pastSize:]}
}
