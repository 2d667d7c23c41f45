package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/device"
	"github.com/iplock/iplock/internal/state/entries"
)

// longestAttempt is the highest attempt_timeout.
const longestAttempt = time.Hour

// findDevice returns the id in the request's token, or 0 if it has none that is good.
func (e *Engine) findDevice(c *call, scene *plan.Scene) uint64 {
	if scene.Attempts.Device == nil || c.req.DeviceToken == "" {
		return 0
	}
	account, _ := c.typed(&c.plan.Account)
	known, signed := device.Find(e.Keys, c.req.DeviceToken, scene.Name, account)
	if !signed {
		return 0
	}
	expired := e.Now().Sub(known.Issued) > scene.Attempts.DeviceLife
	if expired || !known.Issued.After(e.lastRevocation(c, scene)) {
		return 0
	}
	return known.ID
}

// deviceToken is what a success earns.
func (e *Engine) deviceToken(scene *plan.Scene, t *Ticket) string {
	if scene.Attempts.Device == nil || t.Issued == 0 {
		return ""
	}
	// The token dates from when the attempt began, so that a revocation since then voids it.
	known := device.Device{ID: t.Device, Issued: time.UnixMilli(t.Issued)}
	return known.Token(e.Keys.Signing(), scene.Name, string(t.Account))
}

// revocation is the entry that voids the earlier tokens of the call's account.
func (c *call) revocation(scene *plan.Scene) entries.Entry {
	return entries.Entry{Effect: entries.Revoked, Subject: string(c.subjectOf(&c.plan.Account)), Scene: scene.Name}
}

// lastRevocation returns when the account's devices were last revoked, or the zero time.
func (e *Engine) lastRevocation(c *call, scene *plan.Scene) time.Time {
	wanted := c.revocation(scene)
	if entry := e.Entries.Get(wanted.Key()); entry != nil {
		return entry.Created
	}
	return time.Time{}
}

// afterRevocation is now, or just after the last revocation if a node whose clock is ahead made that.
func (e *Engine) afterRevocation(c *call, scene *plan.Scene) time.Time {
	now := e.Now()
	if justAfter := e.lastRevocation(c, scene).Add(time.Millisecond); justAfter.After(now) {
		return justAfter
	}
	return now
}

// revokeDevices also keeps the attempts in flight from making their clients known.
func (e *Engine) revokeDevices(ctx context.Context, c *call, scene *plan.Scene) error {
	if scene.Attempts == nil || !scene.Attempts.KnowsClients() {
		return nil
	}
	return e.Entries.Put(ctx, e.newRevocation(c, scene))
}

func (e *Engine) newRevocation(c *call, scene *plan.Scene) entries.Entry {
	entry := c.revocation(scene)
	entry.Created = e.afterRevocation(c, scene)
	entry.Expires = entry.Created.Add(cmp.Or(scene.Attempts.DeviceLife, longestAttempt))
	return entry
}

// beganBeforeReset reports whether the attempt's password may be one that has been replaced since.
func (e *Engine) beganBeforeReset(c *call, scene *plan.Scene, t *Ticket) bool {
	return t.Issued != 0 && !time.UnixMilli(t.Issued).After(e.lastRevocation(c, scene))
}
