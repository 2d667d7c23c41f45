package redis

import (
	"encoding/binary"
	"math"

	"github.com/iplock/iplock/internal/store"
)

// The parts of a stored record. words.lua has the same numbers.
const (
	recordMagic     = 177
	headerSize      = 56
	reservationSize = 32
	memberSize      = 14
)

// membersOf returns nothing for a record that is not a sliding distinct one.
func membersOf(record []byte) (members []store.Member) {
	if len(record) < headerSize {
		return nil
	}
	head := uint64(math.Float64frombits(binary.LittleEndian.Uint64(record)))
	start := headerSize + reservationSize*(head>>32)
	if byte(head) != recordMagic || store.Form(head>>8) != store.SlidingDistinct || start > uint64(len(record)) {
		return nil
	}
	for rest := record[start:]; len(rest) >= memberSize; rest = rest[memberSize:] {
		const timeSize = 6
		at := binary.BigEndian.Uint64(rest) >> (64 - 8*timeSize)
		members = append(members, store.Member{At: int64(at), Value: binary.BigEndian.Uint64(rest[timeSize:])})
	}
	return members
}

// recordOf packs a record as stored.lua does.
func recordOf(saved store.SavedKey) string {
	form := store.Fixed
	if len(saved.Members) > 0 {
		form = store.SlidingDistinct
	}
	head := recordMagic | int64(form)<<8 | saved.Level<<16
	if saved.Shadow {
		head |= 1 << 24
	}
	var record []byte
	for _, field := range []int64{head, int64(len(saved.Members)), 0, 0, saved.BannedUntil, saved.Expires, 0} {
		record = binary.LittleEndian.AppendUint64(record, math.Float64bits(float64(field)))
	}
	for _, member := range saved.Members {
		at := binary.BigEndian.AppendUint64(nil, uint64(member.At))
		record = append(record, at[2:]...)
		record = binary.BigEndian.AppendUint64(record, member.Value)
	}
	return string(record)
}
