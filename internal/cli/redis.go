package cli

import (
	"github.com/spf13/pflag"

	"github.com/iplock/iplock/internal/store/redis"
)

// redisFlags are the flags that say how to reach Redis.
type redisFlags struct {
	redis.Config
}

func (f *redisFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.URL, "redis", "", "`URL` of Redis: standalone, Sentinel or Cluster")
	flags.DurationVar(&f.Timeout, "redis-timeout", redis.DefaultTimeout, "how long a decision waits for Redis")
	flags.StringVar(&f.Namespace, "namespace", redis.DefaultNamespace, "`name` at the start of every Redis key")
}

func (f *redisFlags) config() (redis.Config, error) { return f.Config, nil }
