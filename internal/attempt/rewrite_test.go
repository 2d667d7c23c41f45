package attempt

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/store"
)

func randomMove(random *rand.Rand) move {
	client := []Client{stranger, stranger, owner, phone, shouting}[random.IntN(5)]
	client.Guess = Digest(random.IntN(6))
	after := []int64{0, 0, second, 20 * second, 10 * minute, 300 * minute}[random.IntN(6)]
	return move{after: after, client: client, step: []Step{0, Succeeded, Failed, Failed, Failed, Cancelled}[random.IntN(6)]}
}

func TestARewriteChangesNoAnswer(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		plain, rewritten := newBook(accountKind()), newBook(accountKind())
		for i := range 80 {
			m := randomMove(random)
			plain.now += m.after
			rewritten.now += m.after
			if got, want := rewritten.play(m.client, m.step), plain.play(m.client, m.step); got != want {
				t.Fatalf("seed %d, move %d: got %q, want %q", seed, i, got, want)
			}
			if random.IntN(3) == 0 {
				rewritten.rewrite()
			}
		}
		expect.Equal(t, "the history", fmt.Sprint(rewritten.read().History()), fmt.Sprint(plain.read().History()))
	}
}

func TestDamagedBytesAreFoundAndDropped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	sound := newBook(accountKind())
	for i := range 30 {
		m := randomMove(random)
		sound.now += m.after
		sound.play(m.client, m.step)
		if i == 20 {
			sound.rewrite()
		}
	}
	found := 0
	for range 5000 {
		b := *sound
		b.log = store.Log{Past: slices.Clone(b.log.Past), Rows: slices.Clone(b.log.Rows)}
		for _, part := range [][]byte{b.log.Past, b.log.Rows} {
			part[random.IntN(len(part))] = byte(random.Uint32())
		}
		if b.read().Damaged {
			found++
		}
		b.rewrite()
		expect.Equal(t, "damaged after a rewrite", b.read().Damaged, false)
	}
	expect.Equal(t, "some damage is found", found > 500, true)
}

func TestARecordLivesAsLongAsWhatItHas(t *testing.T) {
	for want, moves := range map[int64][]move{
		0:                           {{client: stranger, step: Cancelled}},
		7 * day:                     {{client: stranger, step: Failed}},
		30 * day:                    {{client: owner, step: Succeeded}},
		day + 30*minute + 30*second: {{client: stranger}},
	} {
		b := newBook(accountKind())
		for _, m := range moves {
			b.play(m.client, m.step)
		}
		_, life := b.read().Snapshot()
		expect.Equal(t, fmt.Sprint(moves), life, want)
	}
}

func TestAFloodOfFailuresPushesNoLoginOutOfTheHistory(t *testing.T) {
	b := newBook(&Kind{Retention: 7 * day})
	b.append(Row{Step: Succeeded, Flags: Alone, ID: 1, HeldAs: Stranger, Account: "ann"})
	for i := range uint64(2 * maxFailures) {
		b.append(Row{Step: Failed, Flags: Alone, ID: 2 + i})
		b.rewrite()
	}
	history := b.read().History()
	expect.Equal(t, "rows", len(history), 1+maxFailures)
	expect.Equal(t, "the oldest", history[0].Account, "ann")
	b.now += 7 * day
	expect.Equal(t, "rows after the retention", len(b.read().History()), 0)
}

func TestNoDigestGoesToDisk(t *testing.T) {
	const digest = 1<<24 | 0xabcdef
	b := newBook(accountKind())
	b.play(guessing(digest), Failed)
	b.play(guessing(digest), Failed)
	b.rewrite()
	b.play(guessing(digest), Failed)
	stored := binary.AppendUvarint(nil, digest)
	expect.Equal(t, "places that have it", bytes.Count(b.log.Rows, stored), 3)
	b.log.Rows = WithoutDigests(b.log.Rows)
	expect.Equal(t, "on disk", bytes.Count(slices.Concat(b.log.Past, b.log.Rows), stored), 0)
	expect.Equal(t, "failures", b.state("daily").Count, 1)
}

func TestAdoptingAddsOnceAndUndoesNoEdit(t *testing.T) {
	b := newBook(accountKind())
	account, daily := b.kind.rule(IDOf("account")), b.kind.rule(IDOf("daily"))
	adopt := func(r *Record) {
		r.AdoptCounter(account, Client{}, store.SavedCounter{Form: store.Fixed, Count: 1, Closes: start + minute})
		r.AdoptCounter(daily, Client{}, store.SavedCounter{Form: store.Sliding, Count: 2, Marks: []store.Mark{{At: start - 1}, {At: start - 1}}})
		r.AdoptNetwork(Member{Value: homeNetwork, At: start - 1})
	}
	counts := func() string {
		return fmt.Sprint(b.state("account").Count, b.state("daily").Count, len(b.read().Networks()))
	}
	b.play(stranger, Failed)
	b.edit(adopt)
	b.edit(adopt)
	expect.Equal(t, "after adopting twice", counts(), "2 3 1")
	b.edit(func(r *Record) {
		r.GuardEdits()
		r.Change(daily, store.Clear)
		r.ForgetNetwork(0)
	})
	b.edit(adopt)
	expect.Equal(t, "after an operator's edit", counts(), "2 0 0")
	b.play(owner, Succeeded)
	b.rewrite()
	b.edit(adopt)
	expect.Equal(t, "after a success", counts(), "0 0 1")

	ban := store.SavedCounter{Level: 1, BannedUntil: b.now + 30*minute}
	b.edit(func(r *Record) {
		r.GuardEdits()
		r.Change(account, store.Clear)
		r.AdoptCounter(account, Client{}, ban)
	})
	expect.Equal(t, "a ban from before the unban", b.state("account").Status, store.OK)
	b.now += 2 * minute
	b.edit(func(r *Record) { r.AdoptCounter(account, Client{}, ban) })
	expect.Equal(t, "one from after it", b.state("account").Status, store.Banned)
}

func TestTheBanOfARuleByPasswordGoesToDisk(t *testing.T) {
	kind := accountKind()
	kind.rule(IDOf("account")).Secret = true
	b := newBook(kind)
	for range 3 {
		b.play(stranger, Failed)
	}
	b.rewrite()
	b.log.Rows = WithoutDigests(b.log.Rows)
	expect.Equal(t, "after a restart", b.play(stranger, 0), "banned account")
}

func TestAnUnbanLeavesNoBanToAnnounce(t *testing.T) {
	b := newBook(accountKind())
	for range 3 {
		b.play(stranger, 0)
	}
	b.now += minute
	r := b.read()
	expect.Equal(t, "bans that the lapses have started", len(r.Started), 1)
	r.Change(b.kind.rule(IDOf("account")), store.Clear)
	expect.Equal(t, "after the unban", len(r.Started), 0)
}
