package attempt

import (
	"encoding/binary"
	"iter"
	"slices"
)

const (
	slipLife = hour
	maxSlips = 32
	// A stored slip is its id and its time in 6 bytes each, who in 8, and with in 4. All are big-endian.
	slipSize = 24
)

// slip is a failure that a login may still take back from one budget.
type slip struct {
	// id is the attempt's, and at is when it was counted.
	id uint64
	at int64
	// who is the [Client.Who] that failed, and with is what another account's login must have in common with it.
	who  uint64
	with uint32
}

// slips stay as they are stored, the oldest first: a busy subnet has many, and every login there reads them.
// They may share the log's memory, so they are copied before a change.
type slips []byte

func (s slip) appendTo(b []byte) []byte {
	b = binary.BigEndian.AppendUint64(b, s.id<<16|uint64(s.at)>>32)
	b = binary.BigEndian.AppendUint32(b, uint32(s.at))
	b = binary.BigEndian.AppendUint64(b, s.who)
	return binary.BigEndian.AppendUint32(b, s.with)
}

func slipAt(b []byte) slip {
	head := binary.BigEndian.Uint64(b)
	at := int64(uint16(head))<<32 | int64(binary.BigEndian.Uint32(b[8:]))
	return slip{id: head >> 16, at: at, who: binary.BigEndian.Uint64(b[12:]), with: binary.BigEndian.Uint32(b[20:])}
}

func (s slips) latestFirst() iter.Seq[slip] {
	return func(yield func(slip) bool) {
		for end := len(s); end >= slipSize; end -= slipSize {
			if !yield(slipAt(s[end-slipSize:])) {
				return
			}
		}
	}
}

// and returns them with one more.
func (s slips) and(next slip) slips {
	return next.appendTo(s[max(0, len(s)-(maxSlips-1)*slipSize):])
}

// after returns those that were counted later than a time.
func (s slips) after(at int64) slips {
	for len(s) > 0 && slipAt(s).at <= at {
		s = s[slipSize:]
	}
	return s
}

// changed returns a copy with change applied to each slip. Those for which it returns false are left out.
func (s slips) changed(change func(*slip) bool) (kept slips) {
	for stored := range slices.Chunk(s, slipSize) {
		if one := slipAt(stored); change(&one) {
			kept = one.appendTo(kept)
		}
	}
	return kept
}
