package redis

import (
	"context"
	"crypto/sha1" //nolint:gosec // Redis names a script by its SHA-1
	_ "embed"
	"encoding/hex"
	"strings"

	"github.com/redis/rueidis"
)

var (
	//go:embed lua/clock.lua
	clockLua string
	//go:embed lua/words.lua
	wordsLua string
	//go:embed lua/plain.lua
	plainLua string
	//go:embed lua/window.lua
	windowLua string
	//go:embed lua/counter.lua
	counterLua string
	//go:embed lua/stored.lua
	storedLua string
	//go:embed lua/bucket.lua
	bucketLua string
	//go:embed lua/batch.lua
	batchLua string
	//go:embed lua/log.lua
	logLua string
	//go:embed lua/records.lua
	recordsLua string
	//go:embed lua/index.lua
	indexLua string
	//go:embed lua/force.lua
	forceLua string
)

// script has no "#!lua" line on purpose: with one, a full Redis would refuse even to read a ban.
type script struct{ source, sha string }

func newScript(parts ...string) script {
	source := strings.Join(parts, "\n")
	sum := sha1.Sum([]byte(source)) //nolint:gosec // as above
	return script{source: source, sha: hex.EncodeToString(sum[:])}
}

// useClock assembles the scripts. Tests pass a clock of their own.
func (s *Store) useClock(clock string) {
	// Lua defines its functions anew at each call. So most are inside define_edit, which the fast paths never run.
	s.counters = newScript(clock, wordsLua, plainLua, "local function define_edit()", windowLua, counterLua, storedLua, "return edit end", bucketLua, batchLua)
	s.logs = newScript(clock, logLua)
	s.records = newScript(clock, recordsLua)
	s.index = newScript(clock, indexLua)
	s.force = newScript(clock, forceLua)
}

func (s script) bySHA(client rueidis.Client, keys, args []string) rueidis.Completed {
	return client.B().Evalsha().Sha1(s.sha).Numkeys(int64(len(keys))).Key(keys...).Arg(args...).Build()
}

// run is never resent, except after NOSCRIPT, which means that nothing ran.
func (s script) run(ctx context.Context, client rueidis.Client, keys, args []string) ([]string, error) {
	return s.finish(ctx, client, client.Do(ctx, s.bySHA(client, keys, args)), keys, args)
}

func (s script) finish(ctx context.Context, client rueidis.Client, reply rueidis.RedisResult, keys, args []string) ([]string, error) {
	if refusal, ok := rueidis.IsRedisErr(reply.Error()); ok && refusal.IsNoScript() {
		reply = client.Do(ctx, client.B().Eval().Script(s.source).Numkeys(int64(len(keys))).Key(keys...).Arg(args...).Build())
	}
	return reply.AsStrSlice()
}
