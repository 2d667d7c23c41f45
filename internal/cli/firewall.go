package cli

import (
	"context"
	"log/slog"
	"os"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/output/firewall"
	"github.com/iplock/iplock/policy"
)

var tableName = regexp.MustCompile(`^[A-Za-z][\w-]{0,31}$`)

func firewallCommand() *cobra.Command {
	var name, letIn string
	var letInFor time.Duration
	var dryRun, remove bool
	cmd := adminCommand(&cobra.Command{
		Use: "firewall", Short: "Keep banned addresses from connecting, with nftables", Args: cobra.NoArgs,
		Long: `Keep an nftables table in step with a daemon. The deny list and operators' bans block every port, web bans the web's ports,
and a scene's bans its firewall.ports. Allowed addresses, trusted proxies and loopback are never blocked, and no ssh session is cut.
It needs CAP_NET_ADMIN, and a viewer's token. When it stops the table stays, and its bans end by themselves.`,
		Example: "  sudo IPLOCK_DATA=/var/lib/iplock iplock firewall\n  sudo iplock firewall --let-in 198.51.100.9",
	}, func(cmd *cobra.Command, daemon *adminClient, _ []string) error {
		if !tableName.MatchString(name) {
			return usagef("--table %q is not a name of up to 32 letters, digits, - and _", name)
		}
		fetch := func(ctx context.Context, q adminapi.BlockQuery) (adminapi.Blocks, error) {
			if daemon.token == "" { // a daemon that starts at the same time has yet to make it
				daemon.withToken()
			}
			return get[adminapi.Blocks](ctx, &daemon.client, "blocks", q)
		}
		if dryRun {
			answer, err := fetch(cmd.Context(), adminapi.BlockQuery{})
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
		if cmd.Flags().Changed("let-in") {
			return letAddressIn(cmd, table, letIn, letInFor)
		}
		// A wrong token is final: sent again and again, it would lock every operator on this machine out.
		follower := firewall.Follower{Kernel: table, Fetch: fetch, IsFinal: rest.IsUnauthorized, Log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))}
		follower.Host, _ = os.Hostname() // without one, doctor does not know of it
		return follower.Run(cmd.Context())
	})
	cmd.Flags().StringVar(&name, "table", "iplock", "`name` of the table, in the family inet")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the ruleset, and change nothing")
	cmd.Flags().BoolVar(&remove, "remove", false, "delete the table, and so let everyone back in")
	cmd.Flags().StringVar(&letIn, "let-in", "", "let this `address` connect to this machine, even while the daemon or Redis is down")
	cmd.Flags().DurationVar(&letInFor, "for", 24*time.Hour, "how long --let-in lasts; give it again with 1s to end it")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "remove", "let-in")
	return cmd
}

func letAddressIn(cmd *cobra.Command, table *firewall.Table, typed string, length time.Duration) error {
	addr, ok := subject.ParseAddr(typed)
	if !ok || length <= 0 {
		return usagef("--let-in takes one address, and --for a time above zero")
	}
	if err := table.LetIn(addr, time.Now().Add(length)); err != nil {
		return err
	}
	cmd.Printf("%s can connect to this machine for %s. Its bans stay in force elsewhere: lift them with iplock unban.\n", addr, policy.FormatDuration(length))
	return nil
}
