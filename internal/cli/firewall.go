package cli

import (
	"context"
	"log/slog"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/admin"
	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/output/firewall"
)

var tableName = regexp.MustCompile(`^[A-Za-z][\w-]{0,31}$`)

func firewallCommand() *cobra.Command {
	var name string
	var dryRun, remove bool
	cmd := adminCommand(&cobra.Command{
		Use: "firewall", Short: "Keep banned addresses from connecting, with nftables", Args: cobra.NoArgs,
		Long: `Keep an nftables table in step with a daemon. The deny list and site-wide bans block every port, and a scene's
bans its firewall.ports. Open connections, allowed addresses, trusted proxies and loopback are never blocked.
It needs CAP_NET_ADMIN, and a viewer's token. When it stops the table stays, and its bans end by themselves.`,
		Example: "  sudo IPLOCK_DATA=/var/lib/iplock iplock firewall",
	}, func(cmd *cobra.Command, daemon *adminClient, _ []string) error {
		if !tableName.MatchString(name) {
			return usagef("--table %q is not a name of up to 32 letters, digits, - and _", name)
		}
		fetch := func(ctx context.Context, q admin.BlockQuery) (admin.Blocks, error) {
			if daemon.token == "" { // a daemon that starts at the same time has yet to make it
				daemon.withToken()
			}
			return get[admin.Blocks](ctx, &daemon.client, "blocks", q)
		}
		if dryRun {
			answer, err := fetch(cmd.Context(), admin.BlockQuery{})
			now := time.Now()
			return show(cmd, daemon.asJSON, answer, err, func() { firewall.Ruleset(nil).After(answer, now).Print(cmd.OutOrStdout(), name, now) })
		}
		table, err := firewall.OpenTable(name)
		if err != nil {
			return err
		}
		if remove {
			return table.Remove()
		}
		// A wrong token is final: sent again and again, it would lock every operator on this machine out.
		follower := firewall.Follower{Kernel: table, Fetch: fetch, IsFinal: rest.IsUnauthorized, Log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))}
		return follower.Run(cmd.Context())
	})
	cmd.Flags().StringVar(&name, "table", "iplock", "`name` of the table, in the family inet")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the ruleset, and change nothing")
	cmd.Flags().BoolVar(&remove, "remove", false, "delete the table, and so let everyone back in")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "remove")
	return cmd
}
