package attempt

import (
	"slices"

	"github.com/iplock/iplock/internal/store"
)

const (
	second = 1000
	minute = 60 * second
	start  = 4_000_000_000_000

	homeNetwork, otherNetwork = 7, 8
)

func fixed(name string, limit, window int64, terms Rule) *Rule {
	terms.Rule = &store.Rule{Form: store.Fixed, Window: window, Forget: day, Holds: true}
	terms.ID, terms.Name, terms.Limit = IDOf(name), name, limit
	return &terms
}

// accountKind is a small copy of the built-in policy's account.
func accountKind() *Kind {
	account := fixed("account", 3, 15*minute, Rule{Judges: Stranger, Counts: Stranger | Network, ClearedBySuccess: true})
	account.Ban = []int64{30 * minute, day}
	daily := fixed("daily", 8, day, Rule{Judges: Stranger, Counts: Stranger})
	daily.Form = store.Sliding
	return &Kind{Timeout: 30 * second, Retention: 7 * day, IsHome: true, Networks: 2, NetworkLife: 30 * day, Rules: []*Rule{
		fixed("_device", 2, day, Rule{Judges: Device, Counts: Device, Own: true, Scope: PerDevice, ClearedBySuccess: true}),
		fixed("_network", 2, 30*minute, Rule{Judges: Network, Counts: Network, Own: true, Scope: PerNetwork}),
		account, daily,
		fixed("_repeats", 2, day, Rule{Judges: Anyone, Scope: PerGuess, Secret: true}),
	}}
}

// book is one record's log, kept as a store would.
type book struct {
	kind *Kind
	log  store.Log
	now  int64
	ids  uint64
}

func newBook(kind *Kind) *book { return &book{kind: kind, now: start} }

func (b *book) read() *Record {
	r := new(Record)
	r.Read(b.kind, store.LogResult{Log: b.log, Now: b.now}, false)
	return r
}

func (b *book) append(row Row) *Record {
	b.log.Rows = row.AppendTo(store.AppendStamp(slices.Clone(b.log.Rows), b.now))
	return b.read()
}

func (b *book) edit(change func(*Record)) {
	r := b.read()
	change(r)
	b.log, _ = r.Snapshot()
}

func (b *book) rewrite() { b.edit(func(*Record) {}) }

// try is an attempt that has begun.
type try struct {
	Verdict
	id     uint64
	client Client
	// answer is "ok", or how the first rule that has a say refuses.
	answer string
}

var statusWords = [...]string{store.Busy: "busy", store.Limited: "limited", store.Banned: "banned"}

func (b *book) begin(client Client) try {
	b.ids++
	t := try{id: b.ids, client: client, answer: "ok"}
	row := Row{Step: Begun, ID: t.id, Client: Client{Device: client.Device, Network: client.Network, Spelling: client.Spelling}}
	var claims []Claim
	for _, rule := range b.kind.Rules {
		switch {
		case rule.Scope == PerGuess:
			claims = append(claims, Claim{Rule: rule, Op: &store.Op{Verb: store.CheckOnly, Limit: rule.Limit}})
		case rule.Scope != PerDevice || client.Device != 0:
			claims = append(claims, Claim{Rule: rule, Op: &store.Op{Verb: store.Reserve, Limit: rule.Limit}})
			row.Charges = append(row.Charges, Charge{Rule: rule.ID, Limit: rule.Limit, Shadow: rule.Shadow})
		}
	}
	r := b.append(row)
	for i := range claims {
		claims[i].Record = r
	}
	t.Verdict = Decide(t.id, &client, claims)
	for _, c := range claims {
		if t.Heeds(c.Rule) && c.Op.Status != store.OK && !c.Rule.Shadow {
			t.answer = statusWords[c.Op.Status] + " " + c.Rule.Name
			b.settle(t, Cancelled)
			break
		}
	}
	return t
}

func (b *book) settle(t try, step Step) *Record {
	row := Row{Step: step, ID: t.id, HeldAs: t.HeldAs}
	if step == Failed || t.Repeat {
		row.Guess = t.client.Guess
	}
	for flag, isSet := range map[Flags]bool{Repeat: t.Repeat, Clears: t.Clears, Earns: step == Succeeded} {
		if isSet {
			row.Flags |= flag
		}
	}
	return b.append(row)
}

// play makes a whole attempt. Without a step, it is left in flight.
func (b *book) play(client Client, step Step) string {
	t := b.begin(client)
	if t.answer == "ok" && step != 0 {
		b.settle(t, step)
	}
	return t.answer
}

func (b *book) state(rule string) store.Result {
	op := store.Op{Limit: b.kind.rule(IDOf(rule)).Limit}
	b.read().Inspect(b.kind.rule(IDOf(rule)), &op)
	return op.Result
}
