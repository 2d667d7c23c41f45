// Package daemon wires the engine to its listeners and runs them until told to stop.
package daemon

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/front/page"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/operator/sso"
	"github.com/iplock/iplock/internal/output/webhook"
	"github.com/iplock/iplock/internal/store/bolt"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/internal/store/redis"
	"github.com/iplock/iplock/internal/version"
)

// Config is what `iplock serve` is told.
type Config struct {
	// File is nil without --config.
	File        *ConfigFile
	PolicyFile  string
	Redis       redis.Config // without a URL, state is in the process and in DataDir
	DataDir     string
	MaxSubjects int
	NodeName    string

	Listen, RLSListen, MetricsListen string
	APITokens                        APITokens
	AdminListen, AdminTokens         string
	APITLS, AdminTLS                 TLSFiles
	SignOn                           sso.Config
	Proxy                            ProxyConfig
	Limits                           Limits

	RefusalPage string

	EventLog                              string
	EventLogFingerprints                  bool
	Webhook, WebhookFormat, WebhookSecret string

	// Warnings are about the settings themselves.
	Warnings []string

	// Stdout shows a new admin token, which must stay out of the log.
	Stdout io.Writer
}

// Run serves until ctx ends, and then lets the requests in flight finish.
func Run(ctx context.Context, config Config, log *slog.Logger) (err error) {
	registry, followTokens, err := config.APITokens.newRegistry(log)
	if err != nil {
		return err
	}
	for flag, address := range map[string]string{"listen": config.Listen, "rls-listen": config.RLSListen} {
		needsNoToken := config.APITLS.ClientCA != "" || address == "" || !isPublic(address)
		if registry.IsOpen() && !needsNoToken {
			return fmt.Errorf("--%s %s can be reached from other machines: set IPLOCK_API_TOKEN, or listen on 127.0.0.1", flag, address)
		}
	}
	source := newPolicySource(config.PolicyFile, log)
	defer source.close()
	p, err := source.load()
	if err != nil {
		return err
	}
	settings := node.Config{Logger: log, Name: config.NodeName, Warnings: config.Warnings, Memory: memory.Config{Capacity: config.MaxSubjects}}
	settings.AwaitsPolicy = config.PolicyFile == ""
	settings.Downloads = filepath.Join(config.DataDir, "lists")
	state, stateName, err := config.openStore(&settings)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, state.Close()) }()
	n, err := node.Start(p, settings)
	if err != nil {
		return err
	}
	defer n.Close()
	if !settings.AwaitsPolicy {
		source.describe(n, "")
	}
	if err := config.startHooks(n); err != nil {
		return err
	}

	gate, err := config.newGate(n)
	if err != nil {
		return err
	}

	servers := &servers{log: log, node: n, limits: config.Limits, serving: map[net.Listener]server{}}
	defer servers.close()
	servers.background = append(servers.background, followTokens, func(ctx context.Context) { source.follow(ctx, n) }, func(ctx context.Context) { tightenHeap(ctx, n) })
	if shared, isRedis := state.(*redis.Store); isRedis {
		servers.background = append(servers.background, func(ctx context.Context) { warnOfEviction(ctx, shared, log) })
	}
	machine := newMachine(config, gate)
	operators := http.NewServeMux()
	if err := errors.Join(servers.addAPI(config, gate, registry), servers.addOperators(config, operators), servers.addProxy(config.Proxy, machine.sites)); err != nil {
		return err
	}
	service, err := config.newService(n, operators) // last, since a new admin token is shown only once, and a start that fails must not be that once
	if err != nil {
		return err
	}
	defer service.Close()
	n.AwaitMigration()
	if config.File != nil {
		machine.apply(config.File.File)
		servers.background = append(servers.background, machine.follow, machine.mail.Run, machine.command.Run)
	}
	debug.FreeOSMemory() // what starting has left would otherwise stay for minutes
	log.Info("iplock is ready", append(servers.addresses, "store", stateName, "policy", source.name(n), "version", version.String())...)
	ctx, stop := servers.afterDrain(ctx)
	defer stop()
	if local, isLocal := state.(*bolt.Store); isLocal {
		defer handOver(ctx, local, log)()
	}
	return servers.run(ctx)
}

// handOver frees the data folder for a successor soon after ctx ends, though streams may drain for much longer.
// What is counted after that is not saved.
func handOver(ctx context.Context, local *bolt.Store, log *slog.Logger) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		time.Sleep(handOverAfter)
		if err := local.Close(); err != nil {
			log.Error("the last changes could not be saved", "error", err)
		}
	})
}

func (c Config) openStore(settings *node.Config) (_ io.Closer, name string, err error) {
	if c.Redis.URL != "" {
		for _, name := range c.Redis.UnknownOptions() {
			settings.Logger.Warn("an option of the Redis URL is ignored", "option", name)
		}
		if bolt.Exists(c.DataDir) {
			settings.Logger.Warn("the data folder has bans, entries and an audit trail that are not used with --redis. To move them, "+
				"run iplock backup FILE on a daemon without --redis, and iplock restore FILE on this one; then remove iplock.db", "data", c.DataDir)
		}
		shared, err := redis.Open(c.Redis)
		settings.Shared = shared
		settings.EntryCopy = c.copyFile("entries")
		return shared, "redis", err
	}
	local, err := bolt.Open(c.DataDir, settings.Memory, settings.Logger)
	settings.Local = local
	return local, c.DataDir, err
}

func warnOfEviction(ctx context.Context, shared *redis.Store, log *slog.Logger) {
	for _, found := range shared.Evicting(ctx) {
		log.Warn(found.Message, "fix", found.Fix)
	}
}

func (c Config) startHooks(n *node.Node) (err error) {
	n.Events.Subscribe(func(event events.Event) {
		n.Log.Info(string(event.Kind), "scene", event.Scene, "rule", event.Rule, "subject", event.Subject,
			"step", event.Level, "until", event.Until, "site_wide", event.SiteWide)
	}, events.Ban, events.WouldBan)
	n.Events.Subscribe(func(event events.Event) {
		n.Log.Warn(string(event.Kind), "scene", event.Scene, "subject", event.Subject, "why", event.Why)
	}, events.Suspect, events.ManyFailures, events.AttackStart, events.AttackEnd)
	if c.EventLog != "" {
		err = startEventLog(n, c.EventLog, c.EventLogFingerprints)
	}
	if c.Webhook != "" && err == nil {
		err = webhook.Start(n, c.Webhook, c.WebhookFormat, c.WebhookSecret)
	}
	return err
}

func (c Config) newGate(n *node.Node) (*httpgate.Gate, error) {
	gate := httpgate.New(n)
	if c.RefusalPage == "" {
		return gate, nil
	}
	text, err := os.ReadFile(c.RefusalPage)
	if err == nil {
		gate.Page, err = page.Parse(string(text))
	}
	if err != nil {
		return nil, fmt.Errorf("--refusal-page: %w", err)
	}
	return gate, nil
}

// newService makes the admin service, and mounts it on mux.
func (c Config) newService(n *node.Node, mux *http.ServeMux) (_ *adminapi.Service, err error) {
	var signOn *sso.SignOn
	if c.SignOn.Issuer != "" {
		if signOn, err = sso.New(c.SignOn, n.Log); err != nil {
			return nil, err
		}
	}
	operators, err := c.operators()
	if err != nil {
		return nil, err
	}
	options := []adminapi.Option{adminapi.WithOperators(operators...)}
	if c.PolicyFile == "" {
		options = append(options, adminapi.WithLivePolicy(c.copyFile("policy")))
	}
	if signOn != nil {
		options = append(options, signOn.Option())
	}
	guard := new(iplock.Guard)
	node.Bind(guard, n)
	service, err := adminapi.New(guard, options...)
	if err != nil {
		return nil, fmt.Errorf("IPLOCK_ADMIN_TOKENS, written as name:token or name:token:role: %w", err)
	}
	mux.Handle("/", service.Handler())
	if signOn != nil {
		signOn.Register(mux, service)
	}
	return service, nil
}

// copyFile names a file for each Redis and namespace, so that what one held is never restored to another.
func (c Config) copyFile(what string) string {
	target, err := url.Parse(c.Redis.URL)
	if c.Redis.URL == "" || err != nil || os.MkdirAll(c.DataDir, 0o700) != nil {
		return ""
	}
	sum := sha256.Sum256([]byte(target.Host + target.Path + " " + target.Query().Get("master_set") + " " + c.Redis.Namespace))
	return filepath.Join(c.DataDir, fmt.Sprintf("%s-%x.json", what, sum[:6]))
}
