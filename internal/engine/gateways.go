package engine

import (
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/state/gateways"
)

// noteCarried watches for a proxy that the policy does not trust. Its clients are told apart by
// whom it says that it speaks for or, if it is private and says nothing, by their user agents.
func (e *Engine) noteCarried(c *call, sign gateways.Sign) {
	client := c.req.Claimed
	if client == "" && c.req.IP.IsPrivate() {
		client = c.req.UserAgent
	}
	if client == "" && !e.isExcusedMiss(c, sign) || c.plan.Protects(c.req.IP) {
		return
	}
	finding := e.gateways.NoteRequest(c.plan.ClientOf(c.req.IP), client, sign, e.Now())
	switch {
	case finding.Spent:
		e.Entries.Withdraw(c.gatewayEntry(entries.Web).Key())
	case finding.Evidence != "":
		e.markGateway(c, entries.Web, finding.Evidence, gateways.Span)
	}
}

// isExcusedMiss reports whether this is a gateway's miss. Those count towards losing that class even if they name no client.
func (e *Engine) isExcusedMiss(c *call, sign gateways.Sign) bool {
	return sign == gateways.Missed && e.Entries.Get(c.gatewayEntry(entries.Web).Key()) != nil
}

// noteGatewayLogin watches for an address behind which all logins hide, such as a container's gateway.
func (e *Engine) noteGatewayLogin(c *call) {
	if !c.req.IP.IsPrivate() || c.plan.Protects(c.req.IP) {
		return
	}
	account, _ := c.hash(&c.plan.Account)
	if account == 0 {
		return
	}
	if evidence := e.gateways.NoteLogin(c.req.IP, account, e.Now()); evidence != "" {
		e.markGateway(c, entries.Everywhere, evidence, gateways.LoginSpan)
	}
}

func (c *call) gatewayEntry(reach entries.Reach) *entries.Entry {
	return &entries.Entry{Effect: entries.Gateway, Subject: subject.FormatRange(c.plan.ClientOf(c.req.IP)), Reach: reach}
}

func (e *Engine) markGateway(c *call, reach entries.Reach, evidence string, life time.Duration) {
	entry := c.gatewayEntry(reach)
	entry.Note = evidence
	e.publishClass(*entry, life)
}

// publishClass gives an address a class for some time. It leaves an operator's
// entry alone, and renews a class only once a tenth of its life has run out.
func (e *Engine) publishClass(class entries.Entry, life time.Duration) {
	class.Created = e.Now()
	class.Expires = class.Created.Add(life)
	if old := e.Entries.Get(class.Key()); old != nil {
		stillFresh := class.Expires.Sub(old.Expires) < life/10
		if old.Operator != "" || stillFresh {
			return
		}
	}
	if published := e.Entries.Publish(class); !published {
		e.Stats.DroppedEntries.Add(1)
	}
}
