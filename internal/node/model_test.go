package node

import (
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/bolt"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/internal/store/storetest"
	"github.com/iplock/iplock/policy"
)

var seeds = flag.Int("seeds", 4, "how many days of mishaps to play against the model; try 500")

const (
	modelLimit  = 5
	modelWindow = 15 * time.Minute
	modelSteps  = 400
)

var modelPolicy = policy.Policy{Scenes: map[string]policy.Scene{"login": {
	Count: policy.Failures, Familiar: &policy.Familiar{},
	Rules: []policy.Rule{{Name: "account", By: []string{policy.ByAccount}, Algorithm: policy.Sliding, Limit: modelLimit, Window: modelWindow}},
}}}

// remote is a shared store that can be down or full, and has a clock of its own.
type remote struct {
	*memory.Store
	isDown, isFull bool
}

func (r *remote) ApplyLogs(ops []store.LogOp) {
	for i := range ops {
		op := &ops[i]
		switch {
		case r.isDown:
			op.LogResult = store.LogResult{Err: fmt.Errorf("%w: %w", store.ErrUnavailable, store.ErrNotSent)}
		case r.isFull && op.Verb == store.Append && !op.IsOwed:
			load := []store.LogOp{{Key: op.Key}}
			r.Store.ApplyLogs(load)
			op.LogResult = load[0].LogResult
			op.Err = fmt.Errorf("%w: %w: %w", store.ErrUnavailable, store.ErrNotSent, store.ErrFull)
		default:
			r.Store.ApplyLogs(ops[i : i+1])
		}
	}
}

// world is one node, and the model: when each guess that must count against the victim was checked.
type world struct {
	*testing.T
	random            *rand.Rand
	clock, storeClock storetest.Clock
	core              *Core
	remote            *remote     // nil for a node with a data folder
	folder            *bolt.Store // nil for one with a shared store
	dir               string
	addresses         int

	// stored are in the store. inNode are kept by the node beside a full store, and inOutage in place of one that is down.
	stored, inNode, inOutage []time.Time
	// roughUntil is how long the node may still refuse what the model allows.
	roughUntil time.Time
}

func (w *world) restart() {
	config := Config{Memory: memory.Config{Now: w.clock.Now, Capacity: 1280}, Logger: slog.New(slog.DiscardHandler)}
	var err error
	if w.remote != nil {
		config.Shared = w.remote
	} else {
		if w.folder != nil {
			expect.NoError(w, w.folder.Close())
		}
		w.folder, err = bolt.Open(w.dir, config.Memory, config.Logger)
		expect.NoError(w, err)
		config.Local = w.folder
	}
	w.core, err = NewCore(modelPolicy, config)
	expect.NoError(w, err)
	w.core.Sync(w.Context())
	if len(w.inNode) > 0 { // some may not have been evicted, and are still in the folder
		w.roughUntil = w.clock.Now().Add(modelWindow)
	}
	w.inNode = nil
	w.inOutage = nil
}

func (w *world) pass(d time.Duration) {
	w.clock.Advance(d)
	w.storeClock.Advance(d)
}

func (w *world) begin(account string, ip netip.Addr) *engine.Ticket {
	_, ticket, err := w.core.Engine.Begin(w.Context(), "login", &decision.Request{IP: ip, Account: account})
	expect.NoError(w, err)
	return ticket
}

func (w *world) try(account string, ip netip.Addr, outcome decision.Outcome) (wasChecked bool) {
	ticket := w.begin(account, ip)
	if ticket != nil {
		_, err := w.core.Engine.Settle(ticket, outcome)
		expect.NoError(w, err)
	}
	return ticket != nil
}

func (w *world) newAddress() netip.Addr {
	w.addresses++
	return netip.MustParseAddr(fmt.Sprintf("3fff:%x:%x::1", w.addresses>>16, w.addresses&0xffff))
}

func within(times []time.Time, now time.Time) int {
	return len(slices.DeleteFunc(slices.Clone(times), func(at time.Time) bool { return now.Sub(at) >= modelWindow }))
}

func (w *world) guess() {
	now, storeNow := w.clock.Now(), w.storeClock.Now()
	wasChecked := w.try("victim", w.newAddress(), decision.Failure)
	hasRoom := within(w.stored, storeNow)+within(w.inNode, now) < modelLimit
	counts, at := &w.stored, storeNow
	switch {
	case w.remote != nil && w.remote.isDown:
		hasRoom = within(w.inOutage, now)+within(w.inNode, now) < 2*modelLimit
		counts, at = &w.inOutage, now
		w.roughUntil = now.Add(modelWindow)
	case w.remote != nil && w.remote.isFull, w.remote == nil && now.Before(w.roughUntil):
		counts, at = &w.inNode, now
	}
	if wasChecked {
		*counts = append(*counts, at)
	}
	if wasChecked && !hasRoom || !wasChecked && hasRoom && !now.Before(w.roughUntil) {
		w.Fatalf("at %v a guess was checked: %v. Stored %v, in the node %v, in an outage %v", now, wasChecked, w.stored, w.inNode, w.inOutage)
	}
}

func (w *world) flood() {
	for range 1500 {
		junk := fmt.Sprint("junk", w.addresses)
		for range 1 + w.random.IntN(4) {
			w.try(junk, w.newAddress(), decision.Failure)
		}
	}
	if w.remote == nil { // the victim's count may be in the node's sketch from now on
		w.inNode = append(w.inNode, w.stored...)
		w.stored = nil
		w.roughUntil = w.clock.Now().Add(3 * modelWindow)
	}
}

// jump moves the store's clock on while as many logins are under way as would lock their account.
func (w *world) jump() {
	account := fmt.Sprint("traveller", w.addresses)
	var tickets []*engine.Ticket
	for range modelLimit {
		tickets = append(tickets, w.begin(account, w.newAddress()))
	}
	w.storeClock.Advance(10 * time.Minute)
	for _, ticket := range tickets {
		_, err := w.core.Engine.Settle(ticket, decision.Cancel)
		expect.NoError(w, err)
	}
	expect.Equal(w, "a login after the jump goes ahead", w.try(account, w.newAddress(), decision.Success), true)
}

func (w *world) play() {
	home := netip.MustParseAddr("198.51.100.1")
	w.restart()
	w.try("owner", home, decision.Success)
	for range modelSteps {
		w.pass(time.Duration(w.random.IntN(60_000)) * time.Millisecond)
		switch mishap := w.random.IntN(100); {
		case mishap < 2:
			w.flood()
		case mishap < 4:
			w.restart()
		case mishap < 10 && w.remote != nil:
			state := w.random.IntN(4)
			w.remote.isDown = state == 0
			w.remote.isFull = state == 1
		case mishap < 13 && w.remote != nil:
			w.jump()
		case mishap < 25 && (w.remote == nil || !w.remote.isDown):
			for range modelLimit {
				w.try("owner", w.newAddress(), decision.Failure)
			}
			expect.Equal(w, "the owner may try from home", w.try("owner", home, decision.Cancel), true)
		default:
			w.guess()
		}
	}
}

func TestMishapsAgainstAModelOfTheLimits(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &world{T: t, random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir()}
			if seed%2 == 1 {
				w.remote = &remote{Store: memory.New(memory.Config{Now: w.storeClock.Now})}
			}
			w.play()
			if w.folder != nil {
				expect.NoError(t, w.folder.Close())
			}
		})
	}
}
