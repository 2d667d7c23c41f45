package cli

import (
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/daemon"
	"github.com/iplock/iplock/internal/front/proxy"
	"github.com/iplock/iplock/internal/store/memory"
)

func serveCommand() *cobra.Command {
	var (
		config                daemon.Config
		store                 redisFlags
		logFormat, configPath string
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Long: `Run the daemon. It needs no other service; with --redis, any number of nodes enforce one count.

Each flag is also an environment variable: --redis-timeout is IPLOCK_REDIS_TIMEOUT, and redis_timeout in --config.
IPLOCK_API_TOKEN guards --listen, and is required unless that is loopback or a unix socket.
IPLOCK_API_TOKENS=name:token[:scene+scene],... gives each caller its own, perhaps held to some scenes.
IPLOCK_ADMIN_TOKENS=name:token[:role[:scene+scene]],... names operators, as viewer, support or admin (the default).
Without it a token is made, shown once and kept in --data.`,
		Args: cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			if configPath != "" {
				config.File, err = openConfig(configPath, cmd.Flags())
			}
			return err
		},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			hasSites := config.File != nil && len(config.File.Sites) > 0
			if flags := cmd.Flags(); flags.Changed("upstream") != flags.Changed("proxy-listen") && !hasSites {
				return usagef("--upstream and --proxy-listen go together")
			}
			if config.MaxSubjects < 1000 {
				return usagef("--max-subjects %d is below 1000", config.MaxSubjects)
			}
			if limits := config.Limits; limits.Connections < 1 || limits.ClientConnections < 1 || min(limits.BodyTimeout, config.Proxy.Timeout) < 0 {
				return usagef("--max-connections and --max-client-connections must be 1 or more, and --body-timeout and --upstream-timeout 0 or more")
			}
			if config.Redis, err = store.config(secretOf(config.File, "redis-password")); err != nil {
				return err
			}
			log, err := newLogger(cmd, logFormat)
			if err != nil {
				return err
			}
			if config.DataDir == "" {
				if config.DataDir, err = daemon.DefaultDataDir(); err != nil {
					return err
				}
			}
			config.APITokens.Single = secretOf(config.File, "api-token")
			config.APITokens.List = secretOf(config.File, "api-tokens")
			config.AdminTokens = secretOf(config.File, "admin-tokens")
			config.SignOn.ClientSecret = secretOf(config.File, "oidc-client-secret")
			config.WebhookSecret = secretOf(config.File, "webhook-secret")
			config.Stdout = cmd.OutOrStdout()
			config.Warnings = append(unknownVariables(cmd.Root()), exposedSecrets(config.File)...)
			return daemon.Run(cmd.Context(), config, log)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&configPath, "config", "", "`file` with this machine's flags, logs, sites and notifications, reloaded on change and on SIGHUP")
	flags.StringVar(&config.PolicyFile, "policy", "", "policy `file`, reloaded on change and on SIGHUP (default: the one in the store, or else the built-in one)")
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:8470", "`address` for decisions, or unix:/path")
	flags.StringVar(&config.AdminListen, "admin-listen", "127.0.0.1:8471", "`address` for the console, the admin API and /metrics")
	flags.StringVar(&config.DataDir, "data", "", "`folder` for the admin token and, without Redis, for bans and the audit trail (default: iplock in the user's state folder)")
	flags.StringVar(&config.Proxy.Upstream, "upstream", "", "`URL` of an application to guard as a reverse proxy, or unix:/path")
	flags.StringVar(&config.Proxy.Listen, "proxy-listen", "", "`address` of the reverse proxy")
	flags.StringVar(&config.Proxy.TLS.Cert, "tls-cert", "", "certificate `file` for the reverse proxy, reloaded on change")
	flags.StringVar(&config.Proxy.TLS.Key, "tls-key", "", "key `file` of that certificate")
	flags.StringVar(&config.RefusalPage, "refusal-page", "", "HTML template `file` for the page that a refused browser is shown")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	registerAccess(cmd, &config)
	store.register(flags)
	flags.IntVar(&config.Limits.Connections, "max-connections", 16_384, "most connections to each listener")
	flags.IntVar(&config.Limits.ClientConnections, "max-client-connections", 1024, "most of them from one client; trusted proxies and the allow list have no cap")
	flags.DurationVar(&config.Proxy.Timeout, "upstream-timeout", proxy.DefaultTimeout, "how long the application behind the reverse proxy has to begin an answer; 0 for ever")
	flags.DurationVar(&config.Limits.BodyTimeout, "body-timeout", time.Minute, "how long a client of the reverse proxy may send none of its body, or take none of the answer; 0 for ever")
	flags.DurationVar(&config.Limits.Drain, "drain", 0, "how long to go on serving after SIGTERM, with /readyz failing, so that balancers can move on")
	flags.IntVar(&config.MaxSubjects, "max-subjects", memory.DefaultCapacity, "most subjects tracked without Redis; at the default, a flood takes the process to about 200 MB")
	flags.StringVar(&config.EventLog, "event-log", "", "`file` to append settled attempts to, for iplock tune")
	flags.BoolVar(&config.EventLogFingerprints, "event-log-fingerprints", false, "also write the short digest of each wrong password there, for replay")
	flags.StringVar(&config.Webhook, "webhook", "", "`URL` to post bans, actions and outages to, signed with IPLOCK_WEBHOOK_SECRET")
	flags.StringVar(&config.WebhookFormat, "webhook-format", "json", "json, or short messages for slack, dingtalk or feishu")
	flags.StringVar(&config.NodeName, "node-name", "", "`name` in the console and the audit trail (default: the host's)")
	flags.StringVar(&logFormat, "log-format", "text", "text or json")
	fromEnvironment(flags)
	return cmd
}

// registerAccess adds the flags for who may reach the daemon, and how.
func registerAccess(cmd *cobra.Command, config *daemon.Config) {
	flags := cmd.Flags()
	flags.StringVar(&config.RLSListen, "rls-listen", "", "`address` for Envoy's rate limit service, with the API's tokens and TLS")
	flags.StringVar(&config.MetricsListen, "metrics-listen", "", "`address` for /metrics, /healthz and /readyz, which takes /metrics off --admin-listen")
	flags.StringVar(&config.APITokens.File, "api-tokens-file", "", "`file` with a name:token[:scene+scene] on each line, reloaded on change")
	for _, listener := range []struct {
		prefix, flag string
		files        *daemon.TLSFiles
	}{{"api-", "--listen", &config.APITLS}, {"admin-", "--admin-listen", &config.AdminTLS}} {
		flags.StringVar(&listener.files.Cert, listener.prefix+"tls-cert", "", "certificate `file` for "+listener.flag+", reloaded on change")
		flags.StringVar(&listener.files.Key, listener.prefix+"tls-key", "", "key `file` of that certificate")
		flags.StringVar(&listener.files.ClientCA, listener.prefix+"tls-client-ca", "", "`file` of the authorities that must have signed each client's certificate there")
		cmd.MarkFlagsRequiredTogether(listener.prefix+"tls-cert", listener.prefix+"tls-key")
	}
	flags.StringVar(&config.SignOn.Issuer, "oidc-issuer", "", "`URL` of an OpenID provider to sign in to the console with; the secret is IPLOCK_OIDC_CLIENT_SECRET")
	flags.StringVar(&config.SignOn.ClientID, "oidc-client-id", "", "the console's `id` there")
	flags.StringVar(&config.SignOn.Roles, "oidc-roles", "", "which groups have which roles: `group=role[:scene+scene],...`")
	flags.StringVar(&config.SignOn.GroupsClaim, "oidc-groups-claim", "groups", "the `claim` that has a person's groups")
	flags.StringVar(&config.SignOn.Scopes, "oidc-scopes", "profile email", "the `scopes` to ask for beside openid; some providers need groups too")
	flags.StringVar(&config.SignOn.ConsoleURL, "console-url", "", "`URL` at which browsers reach the console; the provider redirects to sso/callback under it")
	cmd.MarkFlagsRequiredTogether("oidc-issuer", "oidc-client-id", "oidc-roles")
}

func newLogger(cmd *cobra.Command, format string) (*slog.Logger, error) {
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil)), nil
	}
	return nil, usagef("--log-format %q is neither text nor json", format)
}
