package engine

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/device"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

var errNoAccount = decision.Invalid("account", "it is missing")

// Reset lifts the account's locks in a scene, revokes its devices and forgets its networks.
// A rule that combines the account with something else is cleared only for the values that the request gives.
func (e *Engine) Reset(ctx context.Context, sceneName string, req *decision.Request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(req.Path) > match.MaxPath {
		return errLongPath
	}
	c := e.uncheckedCall(req, policy.Failures)
	defer c.release()
	scene, err := c.plan.Scene(sceneName)
	if err != nil {
		return err
	}
	account := c.account()
	if account == "" {
		return errNoAccount
	}
	if err := e.clearRules(c, scene, func(rule *plan.Rule) bool { return rule.ByAccount }); err != nil {
		return err
	}
	e.Events.Publish(events.Event{Kind: events.Reset, Time: e.Now(), Scene: scene.Name, Subject: account, IP: c.req.IP})
	if scene.Attempts == nil {
		return nil
	}
	who := c.subjectsIn(scene.Attempts)
	return e.revoke(ctx, scene, &who, func(r *attempt.Record) {
		r.ForgetNetwork(0)
		r.ForgetPasswords() // the new password may be one that was wrong
	})
}

func (e *Engine) clearRules(c *call, scene *plan.Scene, isCleared func(*plan.Rule) bool) error {
	for _, rule := range scene.EveryRule() {
		if !isCleared(rule) {
			continue
		}
		if key, _ := c.key(rule); key != nil {
			c.appendOp(rule, store.Clear, key, rule.Limit)
		}
	}
	return e.Ledger.Clear(c.ops)
}

// RevokeClients makes strangers of an account's devices and networks in every tenant, and keeps the
// attempts in flight from making their clients known. The account is given as keys have it.
func (e *Engine) RevokeClients(ctx context.Context, scene *plan.Scene, account string) error {
	if scene.Attempts == nil {
		return nil
	}
	return e.revoke(ctx, scene, &subjects{Account: account}, func(r *attempt.Record) { r.ForgetNetwork(0) })
}

func (e *Engine) revoke(ctx context.Context, scene *plan.Scene, who *subjects, forget func(*attempt.Record)) error {
	edits, err := e.Ledger.EditsOfAccount(ctx, scene.Attempts, who.Account, who.Home, forget)
	if err == nil {
		err = e.Ledger.Edit(edits...)
	}
	if err != nil || !scene.Attempts.KnowsClients() {
		return err
	}
	return e.Entries.Put(ctx, e.newRevocation(scene, who))
}

// Trust makes a client known to an account whose ownership it has proved in another way, such
// as an e-mail link. It lifts no lock for anyone else. It returns a device token, if the scene has devices.
func (e *Engine) Trust(ctx context.Context, sceneName string, req *decision.Request) (deviceToken string, err error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	c, err := e.newCall(req, policy.Failures)
	if err != nil {
		return "", err
	}
	defer c.release()
	scene, err := c.plan.SceneCounting(sceneName, policy.Failures)
	if err != nil {
		return "", err
	}
	attempts := scene.Attempts
	who := c.subjectsIn(attempts)
	switch {
	case who.Account == "":
		return "", errNoAccount
	case !attempts.KnowsClients():
		return "", decision.Invalid("scene", "%q knows no clients: add familiar: {} or devices: {} to it", scene.Name)
	case who.Home == "":
		tenant := attempts.Home.By[slices.IndexFunc(attempts.Home.By, func(f plan.Field) bool { return c.subjectOf(&f) == nil })]
		return "", decision.Invalid(tenant.Name, "it is missing, and the scene tells accounts apart by it")
	}
	// Whoever has spent the known clients' shared budgets must not keep the owner out.
	if err := e.clearRules(c, scene, func(rule *plan.Rule) bool {
		return rule.Login.Own && rule.ByAccount && rule.Login.Scope == attempt.Whole
	}); err != nil {
		return "", err
	}
	client := e.identify(c, scene, &who)
	if attempts.HasFamiliar && c.hasOwnAddress() {
		err := e.Ledger.EditStored(ledger.Edit{Kind: attempts.Home, Subject: who.Home, Change: func(r *attempt.Record) { r.Welcome(&client) }})
		if err != nil {
			return "", err
		}
		e.Counters.ForgetRefusals()
	}
	e.Events.Publish(events.Event{Kind: events.Trust, Time: e.Now(), Scene: scene.Name, Subject: c.account(), IP: c.req.IP})
	if attempts.DeviceLife == 0 {
		return "", nil
	}
	typed, _ := c.typed(&c.plan.Account)
	known := device.Device{ID: rand.Uint64(), Issued: e.afterRevocation(scene, &who)}
	return known.Token(e.Keys.Signing(), who.realm(scene), typed), nil
}

// account is the call's, as a subject.
func (c *call) account() string { return string(c.subjectOf(&c.plan.Account)) }
