package redis

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/iplock/iplock/internal/store"
)

// The parts of a stored counter. words.lua has the same numbers, and docs/storage.md the layout.
const (
	counterMagic = 177
	headerSize   = 56
	placeSize    = 32
	timeSize     = 6
)

// decodeCounter returns the zero counter for a value that is none. The key has left milliseconds to live.
func decodeCounter(value []byte, now, left int64) (c store.SavedCounter) {
	if count, err := strconv.ParseUint(string(value), 10, 40); err == nil {
		return store.SavedCounter{Form: store.Fixed, Count: int64(count), Closes: now + left, Expires: now + left}
	}
	if len(value) < headerSize {
		return c
	}
	head := doubleAt(value, 0)
	marksAt := headerSize + placeSize*(head>>32)
	if byte(head) != counterMagic || head < 0 || marksAt > int64(len(value)) {
		return c
	}
	c = store.SavedCounter{
		Form: store.Form(head >> 8), Level: head >> 16 & 255, Shadow: head>>24&1 == 1,
		Count: doubleAt(value, 1), Closes: doubleAt(value, 2), BannedUntil: doubleAt(value, 4), Expires: doubleAt(value, 5),
		Spelling: binary.BigEndian.Uint64(value[headerSize-8:]),
	}
	markSize := timeSize
	if c.Form.Distinct() {
		markSize += 8
	}
	for mark := range slices.Chunk(value[marksAt:], markSize) {
		var padded [2 + timeSize + 8]byte
		copy(padded[2:], mark)
		c.Marks = append(c.Marks, store.Mark{At: int64(binary.BigEndian.Uint64(padded[:])), Value: binary.BigEndian.Uint64(padded[8:])})
	}
	return c
}

func doubleAt(b []byte, n int) int64 {
	return int64(math.Float64frombits(binary.LittleEndian.Uint64(b[8*n:])))
}

// encodeBan packs a counter that has only a ban, as stored.lua does.
func encodeBan(saved store.SavedCounter) string {
	head := counterMagic | int64(store.Fixed)<<8 | saved.Level<<16 | int64(bit(saved.Shadow))<<24
	return string(appendDoubles(nil, head, 0, 0, 0, saved.BannedUntil, saved.Expires, 0))
}
