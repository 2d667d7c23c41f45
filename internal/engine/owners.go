package engine

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/device"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

var errNoAccount = decision.Invalid("account", "it is missing")

// Reset lifts the account's locks in a scene and its second factors, revokes its devices and forgets its networks.
// The request's address, if it has one, is the owner's: it becomes familiar.
// A rule that combines the account with something else is cleared only for the values that the request gives.
// Without an account, it clears the rules that count by the request's attributes.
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
		return e.resetAttributes(c, scene)
	}
	rules := scene.EveryRule()
	for _, other := range c.plan.Scenes {
		if other.Completes == scene {
			rules = append(rules, other.EveryRule()...)
		}
	}
	renews := e.mayRenewBudgets(c, scene)
	if err := e.clearRules(c, rules, func(rule *plan.Rule) bool { return rule.ByAccount && (renews || !rule.KeepOnSuccess) }); err != nil {
		return err
	}
	e.Events.Publish(events.Event{Kind: events.Reset, Time: e.Now(), Scene: scene.Name, Subject: account, Account: c.loggedAccount(), IP: c.req.IP, Attrs: c.countedAttrs()})
	if scene.Attempts == nil {
		return nil
	}
	who := c.subjectsIn(scene.Attempts)
	err = e.revoke(ctx, scene, &who, func(r *attempt.Record) {
		r.ForgetNetwork(0)
		r.ForgetPasswords() // the new password may be one that was wrong
		r.Vouch(0)
	})
	if err != nil || !c.req.IP.IsValid() || who.Home == "" {
		return err
	}
	return e.welcome(c, scene, &who)
}

// resetAttributes clears no rule by address alone: an application that sent an empty account by mistake would give a guesser a fresh start.
func (e *Engine) resetAttributes(c *call, scene *plan.Scene) error {
	isGiven := func(field plan.Field) bool { return c.req.Attrs[field.Name] != "" }
	err := e.clearRules(c, scene.Rules, func(rule *plan.Rule) bool { return slices.ContainsFunc(rule.By, isGiven) })
	switch {
	case err != nil:
		return err
	case len(c.ops) == 0 && len(c.req.Attrs) == 0:
		return errNoAccount
	case len(c.ops) == 0:
		return decision.Invalid("attrs", "no rule of %q counts by them alone, and there is no account", scene.Name)
	}
	for i, rule := range c.rules {
		cleared := string(c.ops[i].Key[len(rule.KeyPrefix):])
		e.Events.Publish(events.Event{Kind: events.Reset, Time: e.Now(), Scene: scene.Name, Rule: rule.Name, Subject: cleared, IP: c.req.IP, Attrs: c.countedAttrs()})
	}
	return nil
}

// mayRenewBudgets lets a reset renew the strangers' budgets only once a day where accents are folded. The application
// may keep "ánn" apart from "ann", and the one could then buy guesses at the other by resetting his own password.
func (e *Engine) mayRenewBudgets(c *call, scene *plan.Scene) bool {
	if c.plan.Account.Normalize != policy.FoldAccents || scene.Attempts == nil {
		return true
	}
	who := c.subjectsIn(scene.Attempts)
	hash := subject.Hash([]byte(cmp.Or(who.Home, who.Account)))
	return e.Counters.UseOnce(fmt.Sprintf("reset:%s:%x", scene.Name, hash), 24*time.Hour)
}

// welcome lets an owner in from the call's address, whatever others have failed there.
func (e *Engine) welcome(c *call, scene *plan.Scene, who *subjects) error {
	defer e.Counters.ForgetRefusals()
	client := e.identify(c, scene, who)
	return e.Ledger.EditStored(ledger.Edit{Kind: scene.Attempts.Home, Subject: who.Home, Change: func(r *attempt.Record) {
		r.Vouch(0)
		if scene.Attempts.HasFamiliar && c.hasOwnAddress() {
			r.Welcome(&client)
			r.Vouch(client.Network)
		}
	}})
}

func (e *Engine) clearRules(c *call, rules []*plan.Rule, isCleared func(*plan.Rule) bool) error {
	for _, rule := range rules {
		if !isCleared(rule) {
			continue
		}
		if key, _ := c.key(rule); key != nil {
			c.appendOp(rule, store.Clear, key, rule.Limit)
		}
	}
	return e.Ledger.Clear(c.ops)
}

// RevokeClients makes strangers of accounts' devices and networks in every tenant, and keeps the
// attempts in flight from making their clients known. The accounts are given as keys have them.
func (e *Engine) RevokeClients(ctx context.Context, scene *plan.Scene, accounts ...string) error {
	if scene.Attempts == nil {
		return nil
	}
	for _, account := range accounts {
		if err := e.revoke(ctx, scene, &subjects{Account: account}, func(r *attempt.Record) { r.ForgetNetwork(0) }); err != nil {
			return err
		}
	}
	return nil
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
	if err := c.checkOwner(scene, &who); err != nil {
		return "", err
	}
	// Whoever has spent the known clients' shared budgets must not keep the owner out.
	if err := e.clearRules(c, scene.EveryRule(), func(rule *plan.Rule) bool {
		return rule.Login.Own && rule.ByAccount && rule.Login.Scope == attempt.Whole
	}); err != nil {
		return "", err
	}
	if err := e.welcome(c, scene, &who); err != nil {
		return "", err
	}
	known := device.Device{ID: rand.Uint64(), Issued: e.afterRevocation(scene, &who)}
	e.Events.Publish(events.Event{
		Kind: events.Trust, Time: e.Now(), Scene: scene.Name, Subject: c.account(), Account: c.loggedAccount(), IP: c.req.IP, Attrs: c.countedAttrs(), Device: known.ID,
	})
	if attempts.DeviceLife == 0 {
		return "", nil
	}
	typed, _ := c.typed(&c.plan.Account)
	return known.Token(e.Keys.Signing(), who.realm(scene), typed), nil
}

// checkOwner returns an error unless the call names an account that the scene can know clients of.
func (c *call) checkOwner(scene *plan.Scene, who *subjects) error {
	switch home := scene.Attempts.Home; {
	case who.Account == "":
		return errNoAccount
	case !scene.Attempts.KnowsClients():
		return decision.Invalid("scene", "%q knows no clients: add familiar: {} or devices: {} to it", scene.Name)
	case who.Home == "":
		tenant := home.By[slices.IndexFunc(home.By, func(f plan.Field) bool { return c.subjectOf(&f) == nil })]
		return decision.Invalid(tenant.Name, "it is missing, and the scene tells accounts apart by it")
	}
	return nil
}

// account returns the call's account as "account:value", or "" if it has none.
func (c *call) account() string { return string(c.subjectOf(&c.plan.Account)) }
