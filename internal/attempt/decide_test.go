package attempt

import (
	"fmt"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store"
)

type move struct {
	after  int64
	times  int
	client Client
	step   Step // zero leaves the attempt in flight
	want   string
}

var (
	stranger = Client{Network: otherNetwork}
	owner    = Client{Network: homeNetwork}
	phone    = Client{Network: otherNetwork + 1, Device: 5}
	shouting = Client{Network: homeNetwork + 2, Spelling: 99}
)

func guessing(digest Digest) Client { return Client{Network: otherNetwork, Guess: digest} }

var timelines = map[string][]move{
	"the failure at the limit bans, and the next ban is longer": {
		{times: 3, client: stranger, step: Failed, want: "ok"},
		{after: 30*minute - 1, client: stranger, want: "banned account"},
		{after: 1, times: 3, client: stranger, step: Failed, want: "ok"},
		{after: 31 * minute, client: stranger, want: "banned account"},
	},
	"attempts in flight take up room, and refused ones do not": {
		{client: stranger, step: Failed, want: "ok"},
		{times: 5, client: stranger, step: Cancelled, want: "ok"},
		{times: 2, client: stranger, want: "ok"},
		{times: 3, client: stranger, want: "busy account"},
	},
	"an attempt that is never settled fails at its deadline": {
		{times: 3, client: stranger, want: "ok"},
		{after: 30*second - 1, client: stranger, want: "busy account"},
		{after: 30 * minute, client: stranger, want: "banned account"},
		{after: 1, client: stranger, want: "ok"},
	},
	"a success clears the failures that were typed like it": {
		{times: 2, client: stranger, step: Failed, want: "ok"},
		{client: owner, step: Succeeded, want: "ok"},
		{times: 2, client: stranger, step: Failed, want: "ok"},
		{client: shouting, step: Succeeded, want: "ok"},
		{client: stranger, step: Failed, want: "ok"},
		{client: stranger, want: "banned account"},
	},
	"no success renews the daily budget": {
		{times: 3, client: stranger, step: Failed, want: "ok"},
		{after: 30 * minute, times: 2, client: stranger, step: Failed, want: "ok"},
		{client: owner, step: Succeeded, want: "ok"},
		{times: 2, client: stranger, step: Failed, want: "ok"},
		{after: 15 * minute, client: stranger, step: Failed, want: "ok"},
		{client: stranger, want: "limited daily"},
	},
	"known clients pass a lock until their own budgets are spent": {
		{client: owner, step: Succeeded, want: "ok"},
		{times: 3, client: stranger, step: Failed, want: "ok"},
		{times: 2, client: owner, step: Failed, want: "ok"},
		{client: owner, want: "banned account"},
		{times: 2, client: phone, step: Failed, want: "ok"},
		{client: phone, want: "banned account"},
		{client: Client{Network: homeNetwork, Device: 6}, want: "ok"},
	},
	"a network is familiar to one spelling, and for its lifetime": {
		{client: owner, step: Succeeded, want: "ok"},
		{after: 30*day - minute, times: 3, client: stranger, step: Failed, want: "ok"},
		{client: Client{Network: homeNetwork, Spelling: 99}, want: "banned account"},
		{client: owner, step: Cancelled, want: "ok"},
		{after: minute, client: owner, want: "banned account"},
	},
	"the owner's login does not clear a stranger's failures": {
		{client: owner, step: Succeeded, want: "ok"},
		{times: 2, client: stranger, step: Failed, want: "ok"},
		{client: owner, step: Succeeded, want: "ok"},
		{client: stranger, step: Failed, want: "ok"},
		{client: stranger, want: "banned account"},
	},
	"strangers in flight take no room of a familiar network": {
		{client: owner, step: Succeeded, want: "ok"},
		{times: 3, client: stranger, want: "ok"},
		{times: 2, client: owner, want: "ok"},
		{client: owner, want: "busy _network"},
	},
	"repeats in flight are capped too": {
		{client: guessing(1), step: Failed, want: "ok"},
		{times: 2, client: guessing(1), want: "ok"},
		{client: guessing(1), want: "busy _repeats"},
	},
	"a wrong password counts once, and its repeats are capped": {
		{times: 3, client: guessing(1), step: Failed, want: "ok"},
		{client: guessing(1), want: "limited _repeats"},
		{times: 2, client: guessing(2), step: Failed, want: "ok"},
		{client: guessing(3), step: Failed, want: "ok"},
		{client: guessing(2), want: "banned account"},
	},
}

func TestTimelines(t *testing.T) {
	for name, moves := range timelines {
		for _, rewrites := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", rewritten: ", rewrites), func(t *testing.T) {
				b := newBook(accountKind())
				for i, m := range moves {
					b.now += m.after
					for range max(m.times, 1) {
						expect.Equal(t, fmt.Sprint("move ", i), b.play(m.client, m.step), m.want)
						if rewrites {
							b.rewrite()
						}
					}
				}
			})
		}
	}
}

func TestOnlyTheFirstSettleCounts(t *testing.T) {
	b := newBook(accountKind())
	settled, lapsed := b.begin(stranger), b.begin(stranger)
	expect.Equal(t, "the first", b.settle(settled, Failed).HasJustEnded(settled.id), true)
	expect.Equal(t, "the second", b.settle(settled, Succeeded).HasJustEnded(settled.id), false)
	b.now += minute
	expect.Equal(t, "one after the deadline", b.settle(lapsed, Succeeded).HasJustEnded(lapsed.id), false)
	expect.Equal(t, "failures", b.state("account").Count, 2)
}

func TestOfParallelFailuresWithOnePasswordOnlyOneCounts(t *testing.T) {
	b := newBook(accountKind())
	first, second := b.begin(guessing(1)), b.begin(guessing(1))
	expect.Equal(t, "crowded", second.Crowded, true)
	b.settle(first, Failed)
	expect.Equal(t, "a repeat", b.settle(second, Failed).Ended.Is(Repeat), true)
	expect.Equal(t, "failures", b.state("account").Count, 1)
	expect.Equal(t, "to be summed up before the disk loses the digest", b.read().IsOverdue(), true)
}

func TestARowThatComesAfterItsCancelHoldsNothing(t *testing.T) {
	b := newBook(accountKind())
	b.append(Row{Step: Cancelled, Flags: Alone, ID: 1})
	b.rewrite()
	b.begin(stranger)
	b.now += minute
	expect.Equal(t, "failures", b.state("account").Count, 0)
}

func TestANodeWithoutARuleLosesNothingOfIt(t *testing.T) {
	knowing, other := accountKind(), accountKind()
	other.Rules = other.Rules[:3]
	b := newBook(knowing)
	b.play(stranger, Failed)
	b.rewrite()
	b.play(stranger, Failed)
	b.kind = other
	b.rewrite()
	b.rewrite()
	b.kind = knowing
	expect.Equal(t, "failures in the rule that both have", b.state("account").Count, 2)
	expect.Equal(t, "in the other", b.state("daily").Count, 2)
}

func TestWhatFailedInShadowModeBansNobodyLater(t *testing.T) {
	b := newBook(accountKind())
	b.kind.rule(IDOf("account")).Shadow = true
	for range 5 {
		b.play(stranger, Failed)
	}
	b.kind = accountKind()
	expect.Equal(t, "once it is enforced", b.play(stranger, Cancelled), "ok")
}

func TestUnwrittenAttemptsTakeUpRoom(t *testing.T) {
	spray := fixed("spray", 3, day, Rule{Judges: Stranger, Counts: Stranger})
	spray.Form = store.FixedDistinct
	b := newBook(&Kind{Rules: []*Rule{spray}})
	r := b.append(Row{Step: Failed, Flags: Alone, ID: 1, HeldAs: Stranger, Charges: []Charge{{Rule: spray.ID, Limit: 3, Value: 10}}})
	for _, c := range []struct {
		value     uint64
		unwritten []uint64
		want      store.Status
	}{
		{13, []uint64{10, 11, 11}, store.OK},
		{13, []uint64{11, 12}, store.Busy},
		{12, []uint64{11, 12}, store.OK},
		{10, []uint64{11, 12}, store.OK},
	} {
		claim := Claim{Rule: spray, Record: r, Op: &store.Op{Verb: store.CheckOnly, Limit: 3, Value: c.value}, Unwritten: c.unwritten}
		claim.Answer(2, &stranger)
		expect.Equal(t, fmt.Sprint(c.value, " after ", c.unwritten), claim.Op.Status, c.want)
	}
}
