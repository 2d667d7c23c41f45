package engine

import (
	"context"
	"math/rand/v2"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/device"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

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
	who := string(c.subjectOf(&c.plan.Account))
	if who == "" {
		return "", decision.Invalid("account", "it is missing")
	}
	if !attempts.KnowsClients() {
		return "", decision.Invalid("scene", "%q knows no clients: add familiar: {} or devices: {} to it", scene.Name)
	}
	// Whoever has spent the known clients' shared budgets must not keep the owner out.
	for _, rule := range scene.EveryRule() {
		if rule.Role == plan.OwnBudget && rule.ByAccount {
			c.addSetOp(rule, store.Clear, 0)
		}
	}
	if err := e.Counters.Clear(c.ops); err != nil {
		return "", err
	}
	if attempts.Familiar != nil {
		if err := e.makeFamiliar(c, attempts.Familiar); err != nil {
			return "", err
		}
	}
	e.Events.Publish(events.Event{Kind: events.Trust, Time: e.Now(), Scene: scene.Name, Subject: who, IP: c.req.IP})
	if attempts.Device == nil {
		return "", nil
	}
	account, _ := c.typed(&c.plan.Account)
	known := device.Device{ID: rand.Uint64(), Issued: e.afterRevocation(scene, c.account())}
	return known.Token(e.Keys.Signing(), scene.Name, account), nil
}
