package cli

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/iplock/iplock/internal/store/redis"
)

// redisFlags are the flags that say how to reach Redis.
type redisFlags struct {
	redis.Config
	passwordFile, caFile string
}

func (f *redisFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.URL, "redis", "", "`URL` of Redis: standalone, Sentinel or Cluster")
	flags.DurationVar(&f.Timeout, "redis-timeout", redis.DefaultTimeout, "how long a decision waits for Redis")
	flags.StringVar(&f.passwordFile, "redis-password-file", "", "`file` that holds the Redis password, in place of IPLOCK_REDIS_PASSWORD")
	flags.StringVar(&f.caFile, "redis-ca", "", "PEM `file` of the CA that a rediss:// server is verified against")
	flags.StringVar(&f.Namespace, "namespace", redis.DefaultNamespace, "`name` at the start of every Redis key")
}

func (f *redisFlags) config(password string) (redis.Config, error) {
	f.Password = password
	if f.passwordFile != "" {
		text, err := os.ReadFile(f.passwordFile)
		if err != nil {
			return f.Config, fmt.Errorf("--redis-password-file: %w", err)
		}
		f.Password = strings.Trim(string(text), "\ufeff\r\n")
		if f.Password == "" {
			return f.Config, fmt.Errorf("--redis-password-file: %s is empty", f.passwordFile)
		}
	}
	if f.caFile != "" {
		text, err := os.ReadFile(f.caFile)
		if err != nil {
			return f.Config, fmt.Errorf("--redis-ca: %w", err)
		}
		f.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		if !f.TLS.RootCAs.AppendCertsFromPEM(text) {
			return f.Config, fmt.Errorf("--redis-ca: %s holds no PEM certificate", f.caFile)
		}
	}
	return f.Config, nil
}
