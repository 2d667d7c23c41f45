package redis

import (
	"encoding/binary"
	"fmt"

	"github.com/iplock/iplock/internal/store"
)

const resultSize = 23

const (
	flagBanStarted = 1 << iota
	flagShadowBan
	flagFound
	flagRepaired
	flagJustFreed
)

// appendOp writes the op as batch.lua reads it. The first op of a decision starts a new chain.
func appendOp(b []byte, op *store.Op, verb store.Verb, first bool) []byte {
	rule := op.Rule
	b = append(b, bit(first), byte(verb), byte(rule.Form), bit(rule.Rolling), bit(rule.Shadow), bit(rule.Advisory), bit(rule.Holds))
	for _, n := range [...]int64{rule.Window, rule.Forget, rule.Timeout, rule.Aftermath(), op.Limit, op.Capacity, op.Cost, op.Delay} {
		b = appendUint48(b, n)
	}
	for _, id := range [...]uint64{op.Place, op.Value, op.Spelling} {
		b = binary.BigEndian.AppendUint64(b, id)
	}
	for _, length := range rule.Ban {
		b = appendUint48(b, length)
	}
	return b
}

func decodeResult(reply string) store.Result {
	if err := errorIn(reply); err != nil {
		return store.Result{Err: classify(err)}
	}
	if len(reply) != resultSize {
		return store.Result{Err: fmt.Errorf("the script gave a result of %d bytes", len(reply))}
	}
	flags := reply[1]
	return store.Result{
		Status:     store.Status(reply[0]),
		Level:      int64(reply[2]),
		InFlight:   bigEndian(reply[3:5]),
		Count:      bigEndian(reply[5:11]),
		Wait:       bigEndian(reply[11:17]),
		Reset:      bigEndian(reply[17:23]),
		BanStarted: flags&flagBanStarted != 0,
		ShadowBan:  flags&flagShadowBan != 0,
		Found:      flags&flagFound != 0,
		JustFreed:  flags&flagJustFreed != 0,
		Repaired:   flags&flagRepaired != 0,
	}
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func appendUint48(b []byte, n int64) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(b, uint16(n>>32)), uint32(n))
}

func bigEndian(digits string) (n int64) {
	for i := range len(digits) {
		n = n<<8 | int64(digits[i])
	}
	return n
}
