package engine

import (
	"context"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/device"
	"github.com/iplock/iplock/internal/entries"
	"github.com/iplock/iplock/internal/keyring"
	"github.com/iplock/iplock/policy"
)

// The names start with an underscore, which no policy's may.
const (
	byDevice        = "_device"
	oneDeviceRule   = "_device"
	everyDeviceRule = "_devices"
)

// deviceRules returns what a known device is charged to: its own budget, that of
// all the account's devices, and the rules that count neither address, account nor everyone.
func deviceRules(sc *scene, source policy.Devices, compile func(policy.Rule) *rule) []*rule {
	one := compile(policy.Rule{Name: oneDeviceRule, By: []string{byDevice}, Limit: source.Limit, Window: source.Window})
	every := compile(policy.Rule{Name: everyDeviceRule, By: []string{policy.ByAccount}, Limit: source.AccountLimit, Window: source.Window})
	one.clearedBySuccess, every.clearedBySuccess = true, false
	others := slices.DeleteFunc(slices.Clone(sc.rules), func(r *rule) bool { return r.byAddress || r.byAccount || r.by[0].name == policy.ByScene })
	return append([]*rule{one, every}, others...)
}

// spentDevice reports whether a refusal is only the end of a device's budget.
func spentDevice(d *Decision) bool {
	return !d.Allowed() && d.Reason == Limit && (d.Rule == oneDeviceRule || d.Rule == everyDeviceRule)
}

// Keys returns the keys that sign device tokens and challenges.
func (e *Engine) Keys() *keyring.Ring { return e.keyring }

// findDevice returns the id in the request's token, or 0 if it has none that is good.
func (c *call) findDevice(sc *scene) uint64 {
	if sc.forDevices == nil || c.req.DeviceToken == "" {
		return 0
	}
	account, _ := c.raw(&c.plan.account)
	known, ok := device.Find(c.Keys(), c.req.DeviceToken, sc.name, account)
	if !ok || c.now().Sub(known.Issued) > sc.deviceLife || !known.Issued.After(c.revoked(sc)) {
		return 0
	}
	return known.ID
}

func (c *call) revocation(sc *scene) entries.Entry {
	return entries.Entry{Effect: entries.Revoked, Subject: string(c.subjectOf(&c.plan.account)), Scene: sc.name}
}

// revoked returns when the account's devices were last revoked.
func (c *call) revoked(sc *scene) time.Time {
	if e := c.entries.Get(new(c.revocation(sc)).Key()); e != nil {
		return e.Created
	}
	return time.Time{}
}

// afterRevocation is now, unless a node whose clock is ahead has revoked.
func (c *call) afterRevocation(sc *scene) time.Time {
	return slices.MaxFunc([]time.Time{c.now(), c.revoked(sc).Add(time.Millisecond)}, time.Time.Compare)
}

// issueToken dates the token from when the attempt began, so that settling an old one again outlives no revocation.
func (c *call) issueToken(sc *scene, t *Ticket) string {
	if sc.forDevices == nil || t.Issued == 0 {
		return ""
	}
	return device.Device{ID: t.Device, Issued: time.UnixMilli(t.Issued)}.Token(c.Keys().Signing(), sc.name, c.req.Account)
}

func (c *call) revokeDevices(ctx context.Context, sc *scene) error {
	if sc.forDevices == nil {
		return nil
	}
	e := c.revocation(sc)
	e.Created = c.afterRevocation(sc)
	e.Expires = e.Created.Add(sc.deviceLife)
	return c.entries.Put(ctx, e)
}
