package redis

import (
	"cmp"
	"context"
	"time"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/store"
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

// AddMemo implements [store.History].
func (s *Store) AddMemo(ctx context.Context, key, text string, life time.Duration) error {
	key = s.prefix + key
	return s.doAll(ctx, func(b rueidis.Builder) rueidis.Commands {
		return rueidis.Commands{
			b.Zadd().Key(key).ScoreMember().ScoreMember(float64(time.Now().UnixMicro()), text).Build(),
			b.Pexpire().Key(key).Milliseconds(life.Milliseconds()).Build(),
			b.Zremrangebyrank().Key(key).Start(0).Stop(-store.MaxMemos - 1).Build(),
		}
	})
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
