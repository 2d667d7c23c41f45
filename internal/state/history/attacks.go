package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/base/frequent"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/store"
)

const (
	attackTable store.Table = "attacks"
	// AttackLife is how long the summary of an attack is kept.
	AttackLife = 30 * 24 * time.Hour
	topSize    = 20
	// A running attack's summary is written this often.
	attackInterval = 2 * time.Second
	// maxLogins by strangers are listed by each node. Each of them delays the next writing by perLogin.
	maxLogins = 10_000
	perLogin  = 5 * time.Millisecond
)

// Attack is what one node, or all of them, saw of an attack on a scene. Its JSON is a stored format.
type Attack struct {
	Scene string    `json:"scene"`
	Rule  string    `json:"rule"`
	Start time.Time `json:"start"`
	// End is in the future while it runs.
	End time.Time `json:"end"`
	// CountedSince is before Start: the counts include the failures that gave it away.
	CountedSince time.Time `json:"counted_since"`
	Why          string    `json:"why"`

	Outcomes  map[Outcome]int64 `json:"outcomes"`
	Addresses []frequent.Count  `json:"addresses"`
	Ranges    []frequent.Count  `json:"ranges"`
	Accounts  []frequent.Count  `json:"accounts"`
	// Logins has the strangers' successes, one for each pair of account and address, the earliest first.
	Logins         []Login `json:"logins,omitempty"`
	UnlistedLogins int64   `json:"unlisted_logins,omitempty"`
}

// Login is a success. Its JSON is a stored format.
type Login struct {
	At      int64  `json:"t"` // Unix milliseconds
	Account string `json:"a"`
	Address string `json:"ip"`
}

// pair is an account and an address.
type pair [2]string

func (l Login) pair() pair { return pair{l.Account, l.Address} }

type tally struct {
	since             time.Time
	outcomes          map[Outcome]int64
	addresses, ranges frequent.Counter[netip.Prefix]
	accounts          frequent.Counter[string]
	logins            map[pair]Login
	unlistedLogins    int64
}

func newTally(now time.Time) tally {
	return tally{since: now, outcomes: map[Outcome]int64{}, logins: map[pair]Login{}}
}

func (t *tally) add(seen *Seen, withSubjects bool) {
	t.outcomes[seen.Outcome]++
	if seen.Outcome == Success && seen.ByStranger {
		t.addLogin(seen)
	}
	if seen.Outcome == Success || seen.Outcome == Partial || !withSubjects {
		return
	}
	t.addresses.Add(seen.Client)
	t.ranges.Add(subject.Subnet(seen.Client.Addr()))
	if seen.Account != "" {
		t.accounts.Add(seen.Account)
	}
}

func (t *tally) addLogin(seen *Seen) {
	login := Login{seen.At.UnixMilli(), seen.Account, subject.FormatRange(seen.Client)}
	switch _, isListed := t.logins[login.pair()]; {
	case isListed:
	case seen.Account == "" || len(t.logins) >= maxLogins:
		t.unlistedLogins++
	default:
		t.logins[login.pair()] = login
	}
}

// sceneTally has the attempts of the last window and, during an attack, all since.
type sceneTally struct {
	earlier, current tally
	// running is what is known of the attack, without the counts.
	running *Attack
	saved   time.Time
}

// Follow is called regularly with a scene's running attack, or nil; the first call starts the counting. It returns a summary to save, if one is due.
func (r *Recorder) Follow(scene string, window time.Duration, running *Attack, now time.Time) (due *Attack) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tallies == nil {
		r.tallies = map[string]*sceneTally{}
	}
	t := r.tallies[scene]
	if t == nil {
		t = &sceneTally{earlier: newTally(now), current: newTally(now)}
		r.tallies[scene] = t
	}
	switch {
	case running != nil:
		if t.running != nil {
			running.Start = t.running.Start
		}
		t.running = running
		if now.Sub(t.saved) >= attackInterval+time.Duration(len(t.current.logins))*perLogin {
			t.saved = now
			due = t.account()
		}
	case t.running != nil:
		if now.Before(t.running.End) { // an operator has ended it
			t.running.End = now
		}
		due = t.account()
		*t = sceneTally{earlier: newTally(now), current: newTally(now)}
	case now.Sub(t.current.since) > window/2:
		t.earlier = t.current
		t.current = newTally(now)
	}
	return due
}

func (t *sceneTally) account() *Attack {
	a := *t.running
	a.CountedSince = t.earlier.since
	a.Outcomes = map[Outcome]int64{}
	for _, part := range []tally{t.earlier, t.current} {
		a.add(&Attack{
			Outcomes:       part.outcomes,
			Logins:         slices.Collect(maps.Values(part.logins)),
			UnlistedLogins: part.unlistedLogins,
			Addresses:      frequent.Counts(subject.FormatRange, part.addresses),
			Ranges:         frequent.Counts(subject.FormatRange, part.ranges),
			Accounts:       frequent.Counts(func(account string) string { return account }, part.accounts),
		})
	}
	return &a
}

func (a *Attack) add(other *Attack) {
	for outcome, n := range other.Outcomes {
		a.Outcomes[outcome] += n
	}
	a.Addresses = frequent.Top(append(a.Addresses, other.Addresses...), topSize)
	a.Ranges = frequent.Top(append(a.Ranges, other.Ranges...), topSize)
	a.Accounts = frequent.Top(append(a.Accounts, other.Accounts...), topSize)
	a.UnlistedLogins += other.UnlistedLogins
	a.Logins = append(a.Logins, other.Logins...)
	slices.SortFunc(a.Logins, func(x, y Login) int { return cmp.Or(cmp.Compare(x.At, y.At), cmp.Compare(x.Account, y.Account)) })
	isListed := map[pair]bool{}
	a.Logins = slices.DeleteFunc(a.Logins, func(login Login) bool {
		isRepeat := isListed[login.pair()]
		isListed[login.pair()] = true
		return isRepeat
	})
}

// SaveAttack replaces a node's summary of an attack.
func SaveAttack(ctx context.Context, records store.Records, node uint64, a *Attack) error {
	text, _ := json.Marshal(a) // plain data always encodes
	key := fmt.Sprintf("%s %d %x", a.Scene, a.Start.Unix(), node)
	_, err := records.Swap(ctx, attackTable, store.Item{Key: key, Value: string(text), TTL: AttackLife, Revision: store.AnyRevision})
	return err
}

// Attacks joins the nodes' summaries of each attack, and returns the latest first.
func Attacks(ctx context.Context, records store.Records) (joined []*Attack, err error) {
	table, err := records.Changes(ctx, attackTable, store.Cursor{})
	var parts []*Attack
	for _, item := range table.Items {
		if part := new(Attack); json.Unmarshal([]byte(item.Value), part) == nil && part.Outcomes != nil {
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, func(a, b *Attack) int { return cmp.Or(cmp.Compare(a.Scene, b.Scene), a.Start.Compare(b.Start)) })
	var last *Attack
	for _, part := range parts {
		if last == nil || last.Scene != part.Scene || !part.Start.Before(last.End) {
			last = part
			joined = append(joined, part)
			continue
		}
		last.add(part)
		if part.CountedSince.Before(last.CountedSince) { // a node that has restarted began to count later
			last.CountedSince = part.CountedSince
		}
		if part.End.After(last.End) {
			last.End = part.End
		}
	}
	slices.SortFunc(joined, func(a, b *Attack) int { return b.Start.Compare(a.Start) })
	return joined, err
}

// EraseFromAttacks takes an account's name out of the saved attacks, and out of those that this node is counting.
func (r *Recorder) EraseFromAttacks(ctx context.Context, records store.Records, account string) error {
	isItsPair := func(_ pair, login Login) bool { return login.Account == account }
	r.mu.Lock()
	for _, t := range r.tallies {
		delete(t.earlier.accounts, account)
		delete(t.current.accounts, account)
		maps.DeleteFunc(t.earlier.logins, isItsPair)
		maps.DeleteFunc(t.current.logins, isItsPair)
	}
	r.mu.Unlock()
	return editSaved(ctx, records, attackTable, func(a *Attack) bool { return a.forget(account) })
}

// forget removes the account, and reports whether it was there.
func (a *Attack) forget(account string) bool {
	before := len(a.Accounts) + len(a.Logins)
	a.Accounts = slices.DeleteFunc(a.Accounts, func(c frequent.Count) bool { return c.Subject == account })
	a.Logins = slices.DeleteFunc(a.Logins, func(login Login) bool { return login.Account == account })
	return len(a.Accounts)+len(a.Logins) < before
}
