package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"hash/maphash"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/failover"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// A ban that keeps refusing is written to the index again this often, in case the index has lost it.
const reindexInterval = 30 * time.Second

// announceBans reports the bans that the ops started, indexes those that they met, and spreads the site-wide ones.
func (e *Engine) announceBans(c *call) {
	for i := range c.ops {
		op := &c.ops[i]
		if (op.Status == store.Banned || op.BanStarted) && !op.Repeated {
			e.announceBan(c, op, c.rules[i])
		}
	}
}

func (e *Engine) announceBan(c *call, op *store.Op, rule *plan.Rule) {
	running := op.Status == store.Banned
	if running && !op.Degraded && e.Counters.Fallback() != nil {
		e.indexBan(op)
	}
	// An old ban is spread too, since the answer that started it may have been lost.
	// The fallback's copy of an old ban is not: an operator may have lifted it since.
	confirmed := running && (op.BanStarted || !op.Degraded)
	siteWide := confirmed && rule.SiteWide && !rule.Shadow && !c.isProtected(rule.Scene.Name)
	if !siteWide && !op.BanStarted {
		return
	}
	now := e.Now()
	until := now.Add(time.Duration(op.Wait) * time.Millisecond)
	who := rule.SubjectOf(string(op.Key)).String()
	paths := e.pathsBehind(c, rule)
	if siteWide {
		clearable := rule.Reach == entries.Web && op.Level <= clearableBans
		e.spread(c, entries.Entry{
			Effect: entries.SiteBan, Subject: who, Scene: rule.Scene.Name, Rule: rule.Name, Note: strings.Join(paths, " "), Created: now, Expires: until,
			Reach: rule.Reach, Clearable: clearable, OfBrowser: clearable && c.req.FromBrowser,
		})
	}
	if !op.BanStarted {
		return
	}
	event := events.Event{
		Kind: events.Ban, Time: now, Scene: rule.Scene.Name, Rule: rule.Name, Subject: who, IP: c.req.IP, Agent: c.agentDigest(),
		Count: int(failover.Capacity(op)), Level: int(op.Level), Until: until, SiteWide: siteWide, Paths: paths,
	}
	if rule.Shadow {
		event.Kind = events.WouldBan
		rule.Tally.WouldBans.Add(1)
	} else {
		rule.Tally.Bans.Add(1)
	}
	e.Events.Publish(event)
}

// spread puts a site-wide ban in force on every node, unless a longer one is already.
func (e *Engine) spread(c *call, ban entries.Entry) {
	existing := e.Entries.Get(ban.Key())
	if !ban.Outlasts(existing) && !c.plan.Shadows(existing.Scene, existing.Rule) {
		return
	}
	published := e.Entries.Publish(ban)
	if !published {
		e.Stats.DroppedEntries.Add(1)
	}
	e.mergeBans(c, ban)
}

// indexBan asks the background to list a ban in the shared store. A store in the process lists its own.
func (e *Engine) indexBan(op *store.Op) {
	isNew := e.noteSeen(op.Key, e.Now().Truncate(reindexInterval).Unix())
	if isNew || op.BanStarted {
		seen := store.IndexedBan{Key: string(op.Key), Left: time.Duration(op.Wait) * time.Millisecond}
		e.Events.Publish(events.Event{Kind: events.BanSeen, SeenBan: seen, ShadowBan: op.ShadowBan})
	}
}

// countLoginAfterBan counts the bans that a successful login followed, as a sign that they hit the owner.
func (e *Engine) countLoginAfterBan(c *call, heldAs attempt.Standing) {
	for i := range c.ops {
		op := &c.ops[i]
		if !c.rules[i].Login.Counts.Has(heldAs) || !op.JustFreed || op.ShadowBan {
			continue
		}
		isNew := e.noteSeen(op.Key, op.Level)
		if isNew {
			c.rules[i].Tally.BansThenLogin.Add(1)
		}
	}
}

// noteSeen reports whether this node sees a key with this mark, such as a time or a level, for the first time.
func (e *Engine) noteSeen(key []byte, mark int64) bool {
	return e.seenBans.Put(maphash.Bytes(e.seed, key)+uint64(mark), struct{}{})
}

// announceLoginBan is the ledger's [ledger.OnBan].
func (e *Engine) announceLoginBan(login *ledger.Login, rule *plan.Rule, op *store.Op) {
	if login != nil {
		c, _ := login.Caller.(*call)
		e.announceBan(c, op, rule)
		return
	}
	c := e.uncheckedCall(&decision.Request{IP: rule.SubjectOf(string(op.Key)).Addr()}, policy.Failures)
	defer c.release()
	e.matchAddress(c)
	e.announceBan(c, op, rule)
}

// agentDigest tells two clients apart without keeping text that an attacker chose.
func (c *call) agentDigest() string {
	if c.req.UserAgent == "" {
		return c.agent
	}
	sum := sha256.Sum256([]byte(c.req.UserAgent))
	return hex.EncodeToString(sum[:6])
}
