package engine

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/device"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/policy"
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
	if expired || !known.Issued.After(e.lastRevocation(scene, c.account())) {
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

// revocation is the entry that voids the earlier tokens of an account, given as a subject.
func revocation(scene *plan.Scene, who string) entries.Entry {
	return entries.Entry{Effect: entries.Revoked, Subject: who, Scene: scene.Name}
}

// account is the call's, as a subject.
func (c *call) account() string { return string(c.subjectOf(&c.plan.Account)) }

// lastRevocation returns when the account's devices were last revoked, or the zero time.
func (e *Engine) lastRevocation(scene *plan.Scene, who string) time.Time {
	wanted := revocation(scene, who)
	if entry := e.Entries.Get(wanted.Key()); entry != nil {
		return entry.Created
	}
	return time.Time{}
}

// afterRevocation is now, or just after the last revocation if a node whose clock is ahead made that.
func (e *Engine) afterRevocation(scene *plan.Scene, who string) time.Time {
	now := e.Now()
	if justAfter := e.lastRevocation(scene, who).Add(time.Millisecond); justAfter.After(now) {
		return justAfter
	}
	return now
}

// RevokeClients makes strangers of an account's devices and networks, and keeps the attempts in flight
// from making their clients known. The account is given as keys have it.
func (e *Engine) RevokeClients(ctx context.Context, scene *plan.Scene, account string) error {
	if scene.Attempts == nil || !scene.Attempts.KnowsClients() {
		return nil
	}
	if err := e.ForgetNetworks(ctx, scene, account, netip.Prefix{}); err != nil {
		return err
	}
	return e.Entries.Put(ctx, e.newRevocation(scene, policy.ByAccount+":"+account))
}

func (e *Engine) newRevocation(scene *plan.Scene, who string) entries.Entry {
	entry := revocation(scene, who)
	entry.Created = e.afterRevocation(scene, who)
	entry.Expires = entry.Created.Add(cmp.Or(scene.Attempts.DeviceLife, longestAttempt))
	return entry
}

// beganBeforeReset reports whether the attempt's password may be one that has been replaced since.
func (e *Engine) beganBeforeReset(c *call, scene *plan.Scene, t *Ticket) bool {
	return t.Issued != 0 && !time.UnixMilli(t.Issued).After(e.lastRevocation(scene, c.account()))
}
