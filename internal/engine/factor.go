package engine

import (
	"fmt"
	"slices"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// addCompletion gives a second factor's ticket the login that its success completes, and that login's device.
func (e *Engine) addCompletion(c *call, scene *plan.Scene, t *Ticket) {
	login := e.newTicket(c, scene.Completes)
	login.ID = newAttemptID()
	login.Guess = 0 // the guess is the second factor's code, not the password
	t.Completes = login
	t.Device = login.Device
}

// complete settles the login whose second factor was right, and returns what that has earned.
func (e *Engine) complete(scene *plan.Scene, t *Ticket) decision.Decision {
	login := *t.Completes
	login.Scene = scene.Completes.Name // a ticket is not signed, and must reach no other scene
	login.Completes = nil
	login.isCompletion = true
	if login.Device != 0 {
		login.Known = attempt.Device
	} else if e.isFamiliar(scene.Completes, &login) {
		login.Known = attempt.Network
	}
	login.HeldAs = login.Known
	d, _ := e.Settle(&login, decision.Success) // after a fault it has earned nothing
	return d
}

func (e *Engine) isFamiliar(scene *plan.Scene, t *Ticket) (knows bool) {
	if scene.Attempts.HasFamiliar && t.Subjects.Home != "" && e.Counters.Outage() == nil {
		read := ledger.Edit{Kind: scene.Attempts.Home, Subject: t.Subjects.Home, Change: func(r *attempt.Record) { knows = r.Knows(&t.Client) }}
		_ = e.Ledger.Read(read) // if this fails, the client is a stranger
	}
	return knows
}

// suspectPassword reports a stranger who has had the password, and has used up the guesses at the second factor.
func (e *Engine) suspectPassword(c *call, scene *plan.Scene, t *Ticket) {
	for i, rule := range c.rules {
		isFull := slices.Contains([]store.Status{store.Limited, store.Banned}, c.ops[i].Status)
		if isFull && rule.ByAccount && !rule.Login.Own && !rule.Shadow {
			why := fmt.Sprintf("a stranger had the password, and failed at the second factor until the rule %s refused", rule.Name)
			e.announceSuspect(scene.Completes, t.Subjects.Account, c.loggedAccount(), c.req.IP, e.Now(), why)
			return
		}
	}
}
