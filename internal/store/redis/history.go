package redis

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"time"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/store"
)

// The parts of a stored record. words.lua has the same numbers.
const (
	recordMagic     = 177
	headerSize      = 56
	reservationSize = 32
	memberSize      = 14
)

// Members implements [store.History].
func (s *Store) Members(ctx context.Context, key string) ([]store.Member, error) {
	record, err := control(ctx, s, func(ctx context.Context, client rueidis.Client) ([]byte, error) {
		record, err := client.Do(ctx, client.B().Get().Key(s.prefix+key).Build()).AsBytes()
		if rueidis.IsRedisNil(err) {
			return nil, nil
		}
		return record, err
	})
	return membersOf(record), err
}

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

// AddMemo implements [store.History].
func (s *Store) AddMemo(ctx context.Context, key, text string, life time.Duration) error {
	key = s.prefix + key
	_, err := control(ctx, s, func(ctx context.Context, client rueidis.Client) (_ struct{}, err error) {
		for _, reply := range client.DoMulti(ctx,
			client.B().Zadd().Key(key).ScoreMember().ScoreMember(float64(time.Now().UnixMicro()), text).Build(),
			client.B().Pexpire().Key(key).Milliseconds(life.Milliseconds()).Build(),
			client.B().Zremrangebyrank().Key(key).Start(0).Stop(-store.MaxMemos-1).Build(),
		) {
			err = cmp.Or(err, reply.Error())
		}
		return struct{}{}, err
	})
	return err
}

// TakeMemos implements [store.History].
func (s *Store) TakeMemos(ctx context.Context, key string) ([]string, error) {
	key = s.prefix + key
	return control(ctx, s, func(ctx context.Context, client rueidis.Client) (taken []string, err error) {
		texts, err := client.Do(ctx, client.B().Zrange().Key(key).Min("0").Max("-1").Build()).AsStrSlice()
		if err != nil || len(texts) == 0 {
			return nil, err
		}
		var removals rueidis.Commands
		for _, text := range texts {
			removals = append(removals, client.B().Zrem().Key(key).Member(text).Build())
		}
		for i, reply := range client.DoMulti(ctx, removals...) {
			removed, removeErr := reply.AsBool()
			err = cmp.Or(err, removeErr)
			if removed {
				taken = append(taken, texts[i])
			}
		}
		return taken, err
	})
}
