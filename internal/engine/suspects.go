package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// An address is suspicious once it has failed on this many accounts within a day,
// and on over suspectRatio times as many as it has logged in to.
const (
	suspectAccounts = 5
	suspectRatio    = 2
	suspectSpan     = 24 * time.Hour
	// memoTimeout bounds what a settle waits for the memos.
	memoTimeout = 500 * time.Millisecond
)

// strangerLogin is a stranger's success, kept for a day in case its address turns out to be suspicious. Its JSON is a stored format.
type strangerLogin struct {
	Account []byte     `json:"a"` // as typed
	IP      netip.Addr `json:"ip"`
	At      int64      `json:"t"` // Unix milliseconds
}

// addAddressOps counts the account for the client's address, and returns the index of the first of its two ops.
func (c *call) addAddressOps(familiar *plan.Familiar, outcome decision.Outcome) (first int) {
	account, _ := c.hash(&c.plan.Account)
	if account == 0 || !c.hasOwnAddress() {
		return none
	}
	first = len(c.ops)
	failed, entered := store.Record, store.Read
	if outcome == decision.Success {
		failed, entered = store.Read, store.Record
	}
	c.addSetOp(familiar.Failed, failed, account)
	c.addSetOp(familiar.Entered, entered, account)
	return first
}

// evidenceAgainst returns why an address is suspicious, or the empty text.
func evidenceAgainst(failed, entered int64) string {
	if failed < suspectAccounts || failed <= suspectRatio*entered {
		return ""
	}
	return fmt.Sprintf("its address failed on %d accounts within a day, and logged in to %d", failed, entered)
}

func (c *call) memoKey(scene *plan.Scene) string { return memoKeyOf(scene, c.plan.ClientOf(c.req.IP)) }

func memoKeyOf(scene *plan.Scene, client netip.Prefix) string {
	return scene.Name + ":_strangers:" + subject.FormatRange(client)
}

// ForgetLogins drops an account's logins from what is kept of some clients. The account is given as keys have it.
func (e *Engine) ForgetLogins(ctx context.Context, scene *plan.Scene, account string, clients []netip.Prefix) error {
	if scene.Attempts == nil || scene.Attempts.Familiar == nil {
		return nil
	}
	for _, client := range clients {
		memos, err := e.History.TakeMemos(ctx, memoKeyOf(scene, client))
		for _, memo := range memos {
			var login strangerLogin
			if json.Unmarshal([]byte(memo), &login) == nil && e.Plans.Current().Account.Text(string(login.Account)) != account {
				err = errors.Join(err, e.History.AddMemo(ctx, memoKeyOf(scene, client), memo, suspectSpan))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) keepStrangerLogin(c *call, scene *plan.Scene, t *Ticket) {
	if c.plan.Account.Secret { // its name must not be stored
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), memoTimeout)
	defer cancel()
	text, _ := json.Marshal(strangerLogin{Account: t.Account, IP: t.IP, At: e.Now().UnixMilli()}) // plain data always encodes
	if err := e.History.AddMemo(ctx, c.memoKey(scene), string(text), suspectSpan); err != nil {
		e.Stats.DroppedEvents.Add(1)
	}
}

// suspectEarlierLogins reports the strangers' successes from an address that has turned out
// to be suspicious, and takes back what they earned.
func (e *Engine) suspectEarlierLogins(c *call, scene *plan.Scene, why string) {
	ctx, cancel := context.WithTimeout(context.Background(), memoTimeout)
	defer cancel()
	memos, _ := e.History.TakeMemos(ctx, c.memoKey(scene)) // what is left is taken at the address's next failure
	for _, memo := range memos {
		var login strangerLogin
		if json.Unmarshal([]byte(memo), &login) != nil || e.Now().Sub(time.UnixMilli(login.At)) > suspectSpan {
			continue
		}
		earlier := e.uncheckedCall(&decision.Request{IP: login.IP, Account: string(login.Account)}, policy.Failures)
		e.takeBack(ctx, earlier, scene, time.UnixMilli(login.At))
		e.announceSuspect(earlier, scene, time.UnixMilli(login.At), why)
		earlier.release()
	}
}

// takeBack voids the account's tokens, and forgets the networks that it has used since a suspect's login.
// With what that login earned, its client may have made other devices and networks known.
func (e *Engine) takeBack(ctx context.Context, c *call, scene *plan.Scene, since time.Time) {
	published := e.Entries.Publish(e.newRevocation(scene, c.account()))
	if !published {
		e.Stats.DroppedEntries.Add(1)
	}
	c.addNetworkOp(scene.Attempts.Familiar, store.Forget)
	if len(c.ops) == 0 {
		return
	}
	networks, _ := e.History.Members(ctx, string(c.ops[0].Key)) // without them, only the suspect's own is forgotten
	for _, network := range networks {
		if network.At >= since.UnixMilli() {
			op := c.ops[0]
			op.Value = network.Value
			c.ops = append(c.ops, op)
		}
	}
	e.Counters.Apply(c.ops)
}

func (e *Engine) announceSuspect(c *call, scene *plan.Scene, at time.Time, why string) {
	scene.Tally.Suspects.Add(1)
	e.Events.Publish(events.Event{
		Kind: events.Suspect, Time: at, Scene: scene.Name, Subject: c.account(), Account: c.loggedAccount(), IP: c.req.IP, Why: why,
	})
}
