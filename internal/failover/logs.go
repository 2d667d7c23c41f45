package failover

import (
	"context"
	"time"

	"github.com/iplock/iplock/internal/store"
)

// ApplyLogs runs ops on the store itself, and notes how that went. Each op keeps its own error.
func (c *Counters) ApplyLogs(ops []store.LogOp) {
	if c.fallback == nil || len(ops) == 0 {
		c.store.ApplyLogs(ops)
		return
	}
	before := time.Since(c.started)
	c.store.ApplyLogs(ops)
	c.stats.CountStoreCall(time.Since(c.started) - before)
	c.noteJump(ops)
	var first error
	for i := range ops {
		if first == nil {
			first = ops[i].Err
		}
		if ops[i].Repaired {
			c.stats.Repairs.Add(1)
		}
	}
	if first != nil {
		c.NoteError(first)
	}
}

func (c *Counters) noteJump(ops []store.LogOp) {
	for i := range ops {
		if op := &ops[i]; op.Now != 0 {
			op.Jump = c.jumps.note(op.Now, c.now())
		}
	}
}

// Append is what it takes to send an append again.
type Append struct {
	Key  string
	Rows []byte
	Life int64
}

// AppendOf returns what it takes to send an op's append again.
func AppendOf(op *store.LogOp) Append { return Append{Key: op.Key, Rows: op.New.Rows, Life: op.Life} }

// AppendLater takes over appends that the store has failed, for [Counters.Retry].
func (c *Counters) AppendLater(ops []Append) {
	if len(ops) > 0 {
		c.enqueue(retry{appends: ops})
	}
}

// AppendAgainAfterFailover keeps confirmed appends for a while, to send them again if the primary changes.
func (c *Counters) AppendAgainAfterFailover(ops []Append) {
	if len(ops) > 0 && c.fallback != nil {
		c.confirmed.add(retry{appends: ops})
	}
}

// ShareBans takes ops that were answered from logs. It copies the bans that the store has shown
// to the fallback, and holds the ops that the store has failed to the bans that were copied before.
func (c *Counters) ShareBans(ops []store.Op) {
	if c.fallback == nil {
		return
	}
	for i := range ops {
		op := &ops[i]
		switch {
		case op.Err != nil || op.Shed || len(op.Rule.Ban) == 0:
		case !op.Degraded:
			c.copyBan(op)
		case op.Status != store.Banned:
			known := *op
			c.applyLocally(&known, store.Read)
			if known.Status == store.Banned {
				known.Local = op.Local
				op.Result = known.Result
			}
		}
	}
}

// ScanLogs scans the store itself, never the fallback.
func (c *Counters) ScanLogs(ctx context.Context, prefix string, visit func(keys []string) error) error {
	return c.store.ScanLogs(ctx, prefix, visit)
}
