package engine

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/policy"
)

var classEffects = map[attempt.Class]entries.Effect{attempt.Shared: entries.Shared, attempt.Stuffing: entries.Stuffing, attempt.Targeted: entries.Targeted}

// judgeAddress acts on what a login has shown of its address, and reports whether it is a suspected takeover.
func (e *Engine) judgeAddress(c *call, scene *plan.Scene, t *Ticket, address *attempt.Record) (suspect bool) {
	if t.Subjects.Account == "" {
		return false
	}
	settings := c.plan.Source.SharedExits.WithDefaults()
	found := address.Classify(settings)
	// Behind a proxy that is not trusted, a protected address such as loopback is shared by every attacker too.
	if found.Class != attempt.Unremarkable && c.plan.UsesSharedExits && !c.plan.Protects(c.req.IP) {
		life := settings.Suspend
		if found.Class == attempt.Shared {
			life = settings.Keep
		}
		e.publishClass(entries.Entry{Effect: classEffects[found.Class], Subject: t.Subjects.Address, Note: found.Evidence}, life)
	}
	if found.MadeGood && c.lists.suspended {
		stuffing := entries.Entry{Effect: entries.Stuffing, Subject: t.Subjects.Address}
		e.Entries.Withdraw(stuffing.Key())
	}
	if found.Suspicion == "" || len(address.TakeUnjudged()) == 0 {
		return false
	}

	// Of several nodes that see this at once, the one whose edit is made reports the logins.
	var logins []attempt.Row
	err := e.Ledger.EditStored(ledger.Edit{Kind: scene.Attempts.Address, Subject: t.Subjects.Address, Change: func(r *attempt.Record) { logins = r.TakeUnjudged() }})
	if err != nil { // they are taken at the address's next login
		logins = nil
	}
	own := address.Ended
	for _, login := range logins {
		who := subjects{Account: scene.Attempts.AccountIn(login.Account), Home: login.Account}
		isOwn := own.Is(attempt.Unjudged) && login.At == own.At && login.Account == own.Account // it has been given no token
		if !isOwn && !e.Entries.Publish(e.newRevocation(scene, &who)) {
			e.Stats.DroppedEntries.Add(1)
		}
		e.forgetNetworksSince(scene, &login)
		e.announceSuspect(scene, who.Account, cmp.Or(login.Typed, who.Account), c.req.IP, time.UnixMilli(login.At), found.Suspicion)
	}
	return own.Is(attempt.Unjudged)
}

// forgetNetworksSince takes back the network of a suspect's login, and those that its client may have made known with what it earned.
func (e *Engine) forgetNetworksSince(scene *plan.Scene, login *attempt.Row) {
	const clocksApart = 1000                                                                                           // the two records may be on different primaries
	_ = e.Ledger.Edit(ledger.Edit{Kind: scene.Attempts.Home, Subject: login.Account, Change: func(r *attempt.Record) { // if this fails, the event still tells an operator
		r.ForgetNetworksSince(login.Spelling, login.At-clocksApart)
	}})
}

func (e *Engine) announceSuspect(scene *plan.Scene, account, typed string, ip netip.Addr, at time.Time, why string) {
	scene.Tally.Suspects.Add(1)
	e.Events.Publish(events.Event{Kind: events.Suspect, Time: at, Scene: scene.Name, Subject: policy.ByAccount + ":" + account, Account: typed, IP: ip, Why: why})
}
