package attempt

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/iplock/iplock/internal/store"
)

// A log is a run of items, each of which starts with a tag. docs/storage.md describes them.
// Zero is the tag of a stamp, which dates the row after it. A row's tag is its step.
const (
	budgetTag = iota + byte(Unanswered) + 1
	setTag
	generationTag
	streakTag
)

const rowNumbers = 13

// numbers are a row's fields in their stored order. One that is zero is left out.
func (r *Row) numbers() [rowNumbers]uint64 {
	flags := r.Flags
	if r.Suspended {
		flags |= suspended
	}
	return [...]uint64{
		r.ID, uint64(flags)<<3 | uint64(r.HeldAs), uint64(len(r.Charges)), r.Network, uint64(r.Guess), uint64(len(r.Account)), r.Who,
		r.Device, r.Spelling, r.AccountHash, uint64(len(r.Typed)), uint64(len(r.Amends.Slips)), r.Amends.Others<<1 | bit(r.Amends.Credit),
	}
}

// AppendTo encodes the row, without its time.
func (r *Row) AppendTo(b []byte) []byte {
	numbers := r.numbers()
	b = append(b, byte(r.Step))
	b = appendSparse(b, numbers[:])
	b = append(b, r.Account...)
	b = append(b, r.Typed...)
	for _, id := range r.Amends.Slips {
		b = binary.AppendUvarint(b, id)
	}
	for _, c := range r.Charges {
		b = binary.AppendUvarint(b, uint64(c.Rule)<<1|bit(c.Secret))
		b = binary.AppendUvarint(b, uint64(c.Limit)<<2|bit(c.Shadow)<<1|bit(c.Value != 0))
		if c.Value != 0 {
			b = binary.AppendUvarint(b, c.Value)
		}
	}
	return b
}

// readRow leaves the next row in s.row.
func (s *state) readRow(d *decoder, step Step, at int64) {
	var n [rowNumbers]uint64
	d.sparse(n[:])
	row := &s.row
	flags := Flags(n[1] >> 3)
	*row = Row{
		Step: step, At: at, ID: n[0], Flags: flags &^ suspended, HeldAs: Standing(n[1]) & Anyone, AccountHash: n[9],
		Client: Client{Network: n[3], Guess: Digest(n[4]), Who: n[6], Device: n[7], Spelling: n[8], Suspended: flags&suspended != 0},
		Amends: Amends{Others: n[12] >> 1, Credit: n[12]&1 == 1},
	}
	row.Account = d.text(n[5])
	row.Typed = d.text(n[10])
	for range d.length(n[11]) {
		row.Amends.Slips = append(row.Amends.Slips, d.number())
	}
	start := len(s.charges)
	s.charges = append(s.charges, make([]Charge, d.length(n[2]))...)
	row.Charges = slices.Clip(s.charges[start:])
	for i := range row.Charges {
		rule, limit := d.number(), d.number()
		row.Charges[i] = Charge{Rule: RuleID(rule >> 1), Secret: rule&1 == 1, Shadow: limit&2 == 2, Limit: int64(min(max(limit>>2, 1), math.MaxInt32))}
		if limit&1 == 1 {
			row.Charges[i].Value = d.number()
		}
	}
}

func appendRows(b []byte, rows []Row) []byte {
	for i := range rows {
		b = rows[i].AppendTo(store.AppendStamp(b, rows[i].At))
	}
	return b
}

func (b *budget) appendTo(out []byte) []byte {
	out = append(out, budgetTag)
	out = appendSparse(out, []uint64{
		uint64(b.rule)<<1 | bit(b.secret), uint64(b.Form), uint64(b.Expires), uint64(b.Count), uint64(b.At), b.scope, b.spelling,
		uint64(b.Level), uint64(b.BanUntil), bit(b.Shadow), uint64(b.adopted), uint64(b.adoptedUntil), uint64(b.lastFailure), uint64(len(b.slips) / slipSize), uint64(b.firstFailure),
	})
	out = append(out, b.slips...)
	var last int64
	for _, mark := range b.Marks {
		out = binary.AppendUvarint(out, uint64(mark.At-last))
		last = mark.At
		if b.Form.Distinct() {
			out = binary.AppendUvarint(out, mark.Value)
		}
	}
	return out
}

func (d *decoder) budget() budget {
	var n [15]uint64
	d.sparse(n[:])
	b := budget{rule: RuleID(n[0] >> 1), secret: n[0]&1 == 1, scope: n[5], spelling: n[6], adopted: int64(n[10]), adoptedUntil: int64(n[11])}
	b.Form = store.Form(n[1])
	b.Expires = int64(n[2])
	b.Count = int64(n[3])
	b.At = int64(n[4])
	b.Level = uint8(n[7])
	b.BanUntil = int64(n[8])
	b.Shadow = n[9] == 1
	b.lastFailure = int64(n[12])
	b.firstFailure = int64(n[14])
	b.slips = d.bytes(min(n[13], math.MaxInt32) * slipSize)
	if b.Count < 0 || b.Level == 0 && b.BanUntil != 0 {
		d.fail()
	}
	if b.Form == store.Fixed {
		return b
	}
	b.Marks = make([]store.Mark, d.length(n[3]))
	var last int64
	for i := range b.Marks {
		last += int64(d.number())
		b.Marks[i].At = last
		if b.Form.Distinct() {
			b.Marks[i].Value = d.number()
		}
	}
	return b
}

// state is what a log has beside its rows.
type state struct {
	// generation counts the rewrites, so that no log starts as it did before the last one.
	generation uint64
	budgets    []budget
	sets       [setCount]set
	streak     streak

	// unread are the rows that decoding has stopped at.
	unread []byte
	// row and charges are the memory for the rows that are being read.
	row     Row
	charges []Charge
}

// emptied returns an empty state that reuses this one's slices.
func (s *state) emptied() state {
	empty := state{budgets: s.budgets[:0], charges: s.charges[:0]}
	for i := range s.sets {
		empty.sets[i] = s.sets[i][:0]
	}
	return empty
}

func (s *state) appendTo(b []byte) []byte {
	if s.generation > 0 {
		b = binary.AppendUvarint(append(b, generationTag), s.generation)
	}
	if s.streak != (streak{}) {
		b = appendSparse(append(b, streakTag), []uint64{uint64(s.streak.failures), uint64(s.streak.failingSince)})
	}
	for i := range s.budgets {
		b = s.budgets[i].appendTo(b)
	}
	for name, members := range s.sets {
		if len(members) == 0 {
			continue
		}
		b = append(b, setTag, byte(name))
		b = binary.AppendUvarint(b, uint64(len(members)))
		var last int64
		for _, m := range members {
			b = binary.AppendUvarint(b, uint64(m.At-last))
			b = binary.AppendUvarint(b, m.Spelling)
			b = binary.AppendUvarint(b, m.Value)
			last = m.At
		}
	}
	return b
}

func (d *decoder) set(sets *[setCount]set) {
	name := d.number()
	if name >= setCount {
		d.fail()
		return
	}
	size := d.length(d.number())
	members := slices.Grow(sets[name][:0], size)[:size]
	var last int64
	for i := range members {
		last += int64(d.number())
		members[i] = Member{At: last, Spelling: d.number(), Value: d.number()}
	}
	if d.failed {
		members = nil
	}
	sets[name] = members
}

// decode reads items until one is damaged, and reports whether none was. Without visit it stops at the first row.
func (s *state) decode(log []byte, visit func(*Row)) bool {
	d := decoder{rest: log}
	var at int64
	for len(d.rest) > 0 {
		if stamp, found := store.ReadStamp(d.rest); found {
			if visit == nil {
				s.unread = d.rest
				break
			}
			at = stamp
			d.rest = d.rest[store.StampSize:]
			continue
		}
		tag := d.rest[0]
		d.rest = d.rest[1:]
		switch {
		case tag == setTag:
			d.set(&s.sets)
		case tag == generationTag:
			s.generation = d.number()
		case tag == streakTag:
			var n [2]uint64
			d.sparse(n[:])
			s.streak = streak{failures: int64(n[0]), failingSince: int64(n[1])}
		case tag == budgetTag:
			if b := d.budget(); !d.failed {
				s.budgets = append(s.budgets, b)
			}
		case tag >= byte(Begun) && tag <= byte(Unanswered) && visit != nil:
			s.readRow(&d, Step(tag), at)
			if !d.failed {
				visit(&s.row)
			}
		default:
			d.fail()
		}
	}
	return !d.failed
}

// decoder returns zeros once it has failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) fail() { *d = decoder{failed: true} }

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// length checks a count of things that take at least a byte each.
func (d *decoder) length(n uint64) int {
	if n > uint64(len(d.rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) text(size uint64) string { return string(d.bytes(size)) }

// bytes returns a part of the log itself, clipped so that an append to it copies.
func (d *decoder) bytes(size uint64) []byte {
	n := d.length(size)
	taken := d.rest[:n:n]
	d.rest = d.rest[n:]
	return taken
}

// appendSparse writes a bit for each number, and then those that are not zero.
func appendSparse(b []byte, numbers []uint64) []byte {
	var present uint64
	for i, n := range numbers {
		present |= bit(n != 0) << i
	}
	b = binary.AppendUvarint(b, present)
	for _, n := range numbers {
		if n != 0 {
			b = binary.AppendUvarint(b, n)
		}
	}
	return b
}

func (d *decoder) sparse(numbers []uint64) {
	present := d.number()
	for i := range numbers {
		if present>>i&1 == 1 {
			numbers[i] = d.number()
		}
	}
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
