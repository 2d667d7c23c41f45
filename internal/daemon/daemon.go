// Package daemon wires the engine to its listeners and runs them until told to stop.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"

	"github.com/iplock/iplock/internal/api"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/internal/store/redis"
	"github.com/iplock/iplock/internal/version"
)

// Config is what `iplock serve` is told.
type Config struct {
	PolicyFile  string
	Redis       redis.Config // without a URL, state is in the process
	MaxSubjects int

	Listen   string
	APIToken string
	Proxy    ProxyConfig
}

// Run serves until ctx ends, and then lets the requests in flight finish.
func Run(ctx context.Context, config Config, log *slog.Logger) error {
	if config.APIToken == "" && isPublic(config.Listen) {
		return fmt.Errorf("--listen %s can be reached from other machines: set IPLOCK_API_TOKEN, or listen on 127.0.0.1", config.Listen)
	}
	source := newPolicySource(config.PolicyFile, log)
	defer source.close()
	p, err := source.load()
	if err != nil {
		return err
	}

	settings := engine.Config{Logger: log, Memory: memory.Config{Capacity: config.MaxSubjects}}
	storeName := "memory"
	if config.Redis.URL != "" {
		shared, err := redis.Open(config.Redis)
		if err != nil {
			return err
		}
		defer shared.Close()
		settings.Shared, storeName = shared, "redis"
	}
	e, err := engine.New(p, settings)
	if err != nil {
		return err
	}
	defer e.Close()
	e.Hook(logBans(log), engine.EventBan, engine.EventWouldBan)

	servers := &servers{log: log, serving: map[net.Listener]*http.Server{}}
	defer servers.close()
	servers.background = append(servers.background, func(ctx context.Context) { source.follow(ctx, e) })
	if err := errors.Join(servers.add("listen", config.Listen, apiServer(api.New(e, config.APIToken))), servers.addProxy(config.Proxy, e)); err != nil {
		return err
	}
	log.Info("iplock is ready", append(servers.addresses, "store", storeName, "policy", source.name(), "version", version.String())...)
	return servers.run(ctx)
}

func logBans(log *slog.Logger) func(engine.Event) {
	return func(event engine.Event) {
		log.Info(string(event.Kind), "scene", event.Scene, "rule", event.Rule, "subject", event.Subject,
			"step", event.Level, "until", event.Until, "site_wide", event.SiteWide)
	}
}
