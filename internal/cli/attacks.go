package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

func attacksCommand() *cobra.Command {
	var asCSV bool
	cmd := &cobra.Command{Use: "attacks", Short: "List the attacks of the last 30 days", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print their counts, top subjects and suspects as CSV")
	cmd.AddCommand(attackLoginsCommand(), attackRevokeCommand())
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, _ []string) error {
		all, err := get[adminapi.Attacks](cmd.Context(), &c.client, "attacks", struct{}{})
		return show(cmd, c.asJSON, all, err, func() {
			if asCSV {
				cmd.Print(all.CSV())
			} else {
				printAttacks(cmd, all)
			}
		})
	})
}

func printAttacks(cmd *cobra.Command, all adminapi.Attacks) {
	var rows [][]string
	for _, a := range all.Attacks {
		end := "running"
		if !a.End.IsZero() {
			end = a.End.Format(time.DateTime)
		}
		rows = append(rows, []string{a.Scene, a.Start.Format(time.DateTime), end, fmt.Sprint(a.Failures), fmt.Sprint(a.Refused + a.Challenged), strconv.Itoa(len(a.Suspects)), fmt.Sprint(a.StrangerLogins), a.ID})
	}
	printTable(cmd, "SCENE|START (UTC)|END|FAILED|STOPPED|SUSPECTS|STRANGERS IN|ID", rows)
	switch {
	case !all.Watched:
		cmd.Println("The policy has no rule with a share, and so finds no attack.")
	case len(rows) == 0:
		cmd.Println("No attacks.")
	}
}

func attackLoginsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "logins [ID]", Short: "List the strangers' logins during an attack, by default the latest", Args: cobra.MaximumNArgs(1)}
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		found, err := get[adminapi.StrangerLogins](cmd.Context(), &c.client, "attacks/logins", adminapi.OfAttack{ID: strings.Join(args, "")})
		return show(cmd, c.asJSON, found, err, func() {
			var rows [][]string
			for _, login := range found.Logins {
				rows = append(rows, []string{login.At.Format(time.DateTime), readable(login.Account), login.IP})
			}
			printTable(cmd, "LOGGED IN (UTC)|ACCOUNT|ADDRESS", rows)
			if found.Unlisted > 0 {
				cmd.Printf("%d more are not listed.\n", found.Unlisted)
			} else if len(rows) == 0 {
				cmd.Println("No stranger has logged in.")
			}
		})
	})
}

func attackRevokeCommand() *cobra.Command {
	var of adminapi.OfAttack
	cmd := &cobra.Command{
		Use: "revoke ID", Short: "Revoke the clients of the accounts that strangers logged in to during an attack", Args: cobra.ExactArgs(1),
		Long: "Make strangers of every device and familiar network of the accounts that iplock attacks logins lists. Their passwords and sessions stay as they are.",
	}
	cmd.Flags().StringVar(&of.Reason, "reason", "", "`text` for the audit trail")
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		of.ID = args[0]
		done, err := post[adminapi.Done](cmd.Context(), &c.client, "attacks/revoke", of)
		return show(cmd, c.asJSON, done, err, func() { cmd.Println(plain(done.Message)) })
	})
}

func shadowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "shadow", Short: "List whom shadow mode would have refused", Args: cobra.NoArgs}
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, _ []string) error {
		report, err := get[adminapi.ShadowReport](cmd.Context(), &c.client, "shadow", struct{}{})
		return show(cmd, c.asJSON, report, err, func() {
			printTrials(cmd, report.Trials)
			var rows [][]string
			for _, s := range report.Subjects {
				rows = append(rows, []string{readable(s.Subject), s.Scene + "/" + s.Rule, fmt.Sprint(s.Times), yesOrDash(s.LoggedIn)})
			}
			printTable(cmd, "SUBJECT|RULE|AT LEAST|HAS LOGGED IN", rows)
			if len(rows) == 0 {
				cmd.Printf("Nobody, with %s in shadow mode.\n", plural.Of(len(report.Rules), "rule"))
			}
		})
	})
}

func printTrials(cmd *cobra.Command, trials []adminapi.Trial) {
	var rows [][]string
	for _, t := range trials {
		subjects, honest := fmt.Sprint(t.Subjects), fmt.Sprint(t.Honest)
		if t.IsSample {
			subjects = "over " + subjects
			honest += fmt.Sprint(" of a sample of ", t.Subjects)
		}
		rows = append(rows, []string{t.Scene + "/" + t.Rule, fmt.Sprint(t.Times), subjects, honest})
	}
	printTable(cmd, "RULE|WOULD HAVE REFUSED|SUBJECTS|HAVE LOGGED IN", rows)
}

func reviewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "review", Short: "List the long bans that await a look", Args: cobra.NoArgs,
		Long: "List the bans of rules with the key review. Extend one with iplock ban, or let it go with iplock unban; otherwise it ends as usual.",
	}
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, _ []string) error {
		queue, err := get[adminapi.ReviewQueue](cmd.Context(), &c.client, "review", struct{}{})
		return show(cmd, c.asJSON, queue, err, func() { printBans(cmd, adminapi.BanPage{Bans: queue.Bans}) })
	})
}

func eraseCommand() *cobra.Command {
	var e adminapi.Erasure
	cmd := &cobra.Command{
		Use: "erase account:NAME", Short: "Erase what is kept about an account", Args: cobra.ExactArgs(1),
		Long: "Erase an account's attempts, counts, bans, entries, networks and audit records. That cannot be undone: iplock status shows them first.",
	}
	cmd.Flags().StringVar(&e.Reason, "reason", "", "`text` for the audit trail, which does not name the account")
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		e.Subject = args[0]
		done, err := post[adminapi.Done](cmd.Context(), &c.client, "erase", e)
		return show(cmd, c.asJSON, done, err, func() { cmd.Println(plain(done.Message)) })
	})
}
