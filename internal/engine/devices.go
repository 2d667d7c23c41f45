package engine

import (
	"context"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/device"
	"github.com/iplock/iplock/internal/state/entries"
)

// attemptID tells attempts apart. The device is part of it, since old tickets without reservations have no id.
type attemptID struct{ attempt, device uint64 }

// isDeviceBudgetSpent reports whether a refusal is only the end of a known device's own budget.
func isDeviceBudgetSpent(d *decision.Decision) bool {
	ownRule := d.Rule == plan.OneDeviceRule || d.Rule == plan.EveryDeviceRule
	return ownRule && !d.Allowed() && d.Reason == decision.Limit
}

// findDevice returns the id in the request's token, or 0 if it has none that is good.
func (e *Engine) findDevice(c *call, scene *plan.Scene) uint64 {
	if scene.DeviceRules == nil || c.req.DeviceToken == "" {
		return 0
	}
	account, _ := c.typed(&c.plan.Account)
	known, signed := device.Find(e.Keys, c.req.DeviceToken, scene.Name, account)
	if !signed {
		return 0
	}
	expired := e.Now().Sub(known.Issued) > scene.DeviceLife
	if expired || !known.Issued.After(e.lastRevocation(c, scene)) {
		return 0
	}
	return known.ID
}

// deviceToken returns a token if the attempt's first settle was a success. A repeat of that
// settle on the same node gets the token again, since the first answer may have been lost.
func (e *Engine) deviceToken(scene *plan.Scene, t *Ticket, outcome decision.Outcome, first bool) string {
	if scene.DeviceRules == nil || t.Issued == 0 {
		return ""
	}
	succeeded := outcome == decision.Success
	earned := e.earnedToken.Keep(attemptID{t.ID, t.Device}, succeeded && first)
	if !earned || !succeeded {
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

func (e *Engine) revokeDevices(ctx context.Context, c *call, scene *plan.Scene) error {
	if scene.DeviceRules == nil {
		return nil
	}
	entry := c.revocation(scene)
	entry.Created = e.afterRevocation(c, scene)
	entry.Expires = entry.Created.Add(scene.DeviceLife)
	return e.Entries.Put(ctx, entry)
}
