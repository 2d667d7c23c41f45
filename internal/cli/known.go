package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

func printNetworks(cmd *cobra.Command, before string, networks []adminapi.FamiliarNetwork) {
	var rows [][]string
	for _, n := range networks {
		rows = append(rows, []string{n.Network, n.Scene, n.LastLogin.Format(time.DateTime), timeLeft(n.Until, "-")})
	}
	printTable(cmd, before+"FAMILIAR NETWORK|SCENE|LAST LOGIN (UTC)|TIME LEFT", rows)
}

func forgetCommand() *cobra.Command {
	var f adminapi.Forget
	cmd := &cobra.Command{
		Use: "forget account:NAME [NETWORK]", Short: "Forget an account's familiar networks", Args: cobra.RangeArgs(1, 2),
		Long:    "Forget all of an account's familiar networks, or one. A client there is a stranger again, unless it has a device token.",
		Example: "  iplock forget account:ann@example.org 203.0.113.7",
	}
	cmd.Flags().StringVar(&f.Reason, "reason", "", "`text` for the audit trail")
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		f.Subject = args[0]
		f.Network = strings.Join(args[1:], "")
		done, err := post[adminapi.Forgotten](cmd.Context(), &c.client, "forget", f)
		return show(cmd, c.asJSON, done, err, func() {
			cmd.Printf("Forgot %s of %s.\n", plural.Of(len(done.Networks), "network"), plain(readable(done.Subject)))
		})
	})
}

func inviteCommand() *cobra.Command {
	var in adminapi.Invitation
	cmd := &cobra.Command{
		Use: "invite account:NAME", Short: "Print a link that lets a locked-out owner in", Args: cobra.ExactArgs(1),
		Long: "Print a link that works once, within a day. Behind the proxy or the middleware, it makes the browser that opens it a known device " +
			"of the account, while strangers stay locked out. Write the name as its owner types it, and send the link only to them.",
		Example: "  iplock invite account:ann@example.org --site https://example.org",
	}
	cmd.Flags().StringVar(&in.Site, "site", "", "the `URL` at which visitors reach the application (default: where the daemon's proxy listens)")
	cmd.Flags().StringVar(&in.Reason, "reason", "", "`text` for the audit trail")
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		in.Subject = args[0]
		invited, err := post[adminapi.Invited](cmd.Context(), &c.client, "invite", in)
		return show(cmd, c.asJSON, invited, err, func() {
			cmd.Println(invited.Link)
			if strings.HasPrefix(invited.Link, "/") {
				cmd.PrintErrln("Put the site's address before it, or give that with --site.")
			}
		})
	})
}

func suspectsCommand() *cobra.Command {
	var q adminapi.SuspectQuery
	cmd := &cobra.Command{
		Use: "suspects", Short: "List logins that may be takeovers", Args: cobra.NoArgs,
		Long: "List strangers' successful logins from addresses that failed on many accounts. Reset those accounts' passwords.",
	}
	cmd.Flags().IntVar(&q.Limit, "limit", 100, "how many to list, up to 1000")
	cmd.Flags().StringVar(&q.Cursor, "cursor", "", "go on from an earlier page")
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, _ []string) error {
		page, err := get[adminapi.SuspectPage](cmd.Context(), &c.client, "suspects", q)
		return show(cmd, c.asJSON, page, err, func() {
			var rows [][]string
			for _, s := range page.Suspects {
				rows = append(rows, []string{s.At.Format(time.DateTime), readable(s.Account), s.IP, s.Why})
			}
			printTable(cmd, "LOGGED IN (UTC)|ACCOUNT|ADDRESS|WHY", rows)
			if len(rows) == 0 {
				cmd.Println("No suspects.")
			}
			if page.Next != "" {
				cmd.Printf("There may be more: add --cursor %s\n", page.Next)
			}
		})
	})
}
