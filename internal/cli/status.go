package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/base/geo"
	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/state/entries"
)

const subjectHelp = "\n\nSUBJECT is an address, a CIDR range, account:NAME or ATTRIBUTE:VALUE."

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status SUBJECT", Short: "Show why a subject is refused, and for how long", Args: cobra.ExactArgs(1),
		Long:    "Show every rule's count for a subject, its entries and its recent events." + subjectHelp + "\nIt may also be the reference that a refused user was shown.",
		Example: "  iplock status account:ann@example.org\n  iplock status 203.0.113.7",
	}
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		status, err := get[adminapi.Status](cmd.Context(), &c.client, "status", map[string]string{"subject": args[0]})
		return show(cmd, c.asJSON, status, err, func() { printStatus(cmd, status) })
	})
}

func printStatus(cmd *cobra.Command, status adminapi.Status) {
	cmd.Printf("%s is %s\n", plain(readable(status.Subject)), map[bool]string{true: "refused", false: "not refused"}[status.Refused])
	for _, refusal := range status.Refusals {
		if refusal.Entry == nil || refusal.Entry.Reach != string(entries.Embedded) { // which is among the causes below
			cmd.Println(plain(refusalInWords(refusal)))
		}
	}
	for _, cause := range status.Causes {
		if cause.Related {
			cmd.Printf("A login or request may also fail because %s.\n", plain(cause.String()))
		}
	}
	if status.State == adminapi.StateUnknown {
		cmd.Println(plain(status.Summary))
	}
	if place := (geo.Place{ASN: status.ASN, Owner: status.Owner, Country: status.Country}).String(); place != "" {
		cmd.Println("From:", plain(place))
	}
	if status.Class != "" {
		cmd.Println("Class:", status.Class)
	}
	if len(status.Lists) > 0 {
		cmd.Println("In the policy's lists:", strings.Join(status.Lists, ", "))
	}
	var rows [][]string
	for _, c := range status.Rules {
		state := c.State
		if c.Shadow {
			state += " (shadow)"
		}
		count, window := fmt.Sprintf("%d of %d", c.Count, c.Limit), strings.TrimPrefix(c.Per, "in ")
		if c.LimitBy != "" {
			count = fmt.Sprintf("%d of up to %d", c.Count, c.Limit)
		}
		if c.Limit == 0 {
			count = "a trap"
			window = "-"
		} else if c.State == "banned" {
			count = fmt.Sprint("reached ", c.Reached)
		}
		rows = append(rows, []string{c.Scene, c.Rule, readable(c.Subject), state, count, window, orDash(c.Level), timeLeft(c.Until, "-")})
	}
	printTable(cmd, "\nSCENE|RULE|SUBJECT|STATE|COUNT|WINDOW|LEVEL|TIME LEFT", rows)
	printRelated(cmd, status.Related)
	if status.RelatedTotal > len(status.Related) {
		cmd.Printf("These are %d of %d. The console has them all.\n", len(status.Related), status.RelatedTotal)
	}
	printNetworks(cmd, "\n", status.Familiar)
	printEntries(cmd, "\n", status.Entries)
	printRecords(cmd, "\n", status.Events)
}

func printRelated(cmd *cobra.Command, related []adminapi.Related) {
	var rows [][]string
	for _, r := range related {
		rows = append(rows, []string{readable(r.Subject), yesOrDash(r.Refused), orDash(r.Successes), orDash(r.Failures), orDash(r.Stopped), r.Last.Format(time.DateTime)})
	}
	printTable(cmd, "\nUSED WITH|REFUSED NOW|GOT IN|FAILED|STOPPED|LAST (UTC)", rows)
}

func refusalInWords(r adminapi.Refusal) string {
	var cause string
	switch {
	case r.Reason == iplock.ReasonAllowOnly:
		cause = fmt.Sprintf("Scene %s admits only other networks (allow_only)", r.Scene)
	case r.Entry == nil:
		cause = "It is on the policy's deny list"
	case r.Reason == iplock.ReasonDenylist:
		cause = r.Entry.Subject + " is on the deny list"
	case r.Entry.Effect == adminapi.EffectBan && r.Entry.Scene != "":
		cause = fmt.Sprintf("%s is banned in %s by %s", readable(r.Entry.Subject), r.Entry.Scene, r.Entry.Operator)
	default:
		cause = fmt.Sprintf("%s is banned %s by %s", readable(r.Entry.Subject), entries.Reach(r.Entry.Reach).InWords(), cmp.Or(r.Entry.Operator, r.Entry.Scene+"/"+r.Entry.Rule))
	}
	if r.Shadow {
		return cause + ", but shadow mode sets that aside."
	}
	return cause + "."
}

func bansCommand() *cobra.Command {
	var q adminapi.BanQuery
	var all bool
	cmd := &cobra.Command{Use: "bans [SEARCH]", Short: "List running bans", Args: cobra.MaximumNArgs(1), Example: "  iplock bans --scene login\n  iplock bans 203.0.113.0/24"}
	cmd.Flags().StringVar(&q.Scene, "scene", "", "only this `scene`'s")
	cmd.Flags().BoolVar(&q.Shadow, "shadow", false, "the bans that shadow mode would have made")
	cmd.Flags().IntVar(&q.Limit, "limit", 100, "how many to list, up to 1000")
	cmd.Flags().StringVar(&q.Cursor, "cursor", "", "go on from an earlier page")
	cmd.Flags().BoolVar(&all, "all", false, "list every page")
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		q.Search = strings.Join(args, "")
		found := adminapi.BanPage{Bans: []adminapi.Ban{}}
		for more := true; more; more = found.Next != "" && (all || q.Limit > 0) {
			page, err := get[adminapi.BanPage](cmd.Context(), &c.client, "bans", q)
			if err != nil {
				return err
			}
			if q.Cursor == "" {
				found.Total = page.Total
				found.AtLeast = page.AtLeast
			}
			found.Bans = append(found.Bans, page.Bans...)
			found.Next = page.Next
			q.Cursor = page.Next
			if !all {
				q.Limit -= len(page.Bans)
			}
		}
		return show(cmd, c.asJSON, found, nil, func() { printBans(cmd, found) })
	})
}

func printBans(cmd *cobra.Command, page adminapi.BanPage) {
	var rows [][]string
	for _, b := range page.Bans {
		where := b.Scene
		if b.SiteWide {
			where = cmp.Or(b.Reach, "everywhere")
		}
		if b.Shadow {
			where += " (shadow)"
		}
		by := cmp.Or(b.Operator, b.Scene+"/"+b.Rule)
		rows = append(rows, []string{readable(b.Subject), where, by, orDash(b.Level), timeLeft(b.Until, "for good"), b.Reason})
	}
	printTable(cmd, "SUBJECT|WHERE|BY|LEVEL|TIME LEFT|REASON", rows)
	if len(rows) == 0 {
		cmd.Println("No bans.")
	}
	if page.Next != "" {
		cmd.Printf("There are more: add --all, or --cursor %s\n", page.Next)
	}
}

func unbanCommand() *cobra.Command {
	var u adminapi.Unban
	var dryRun bool
	cmd := &cobra.Command{
		Use: "unban SUBJECT", Short: "Lift a subject's bans, and clear its counts and levels", Args: cobra.ExactArgs(1),
		Long: "Lift a subject's bans, and clear its counts and levels. A range lifts every ban within it." + subjectHelp,
	}
	cmd.Flags().StringVar(&u.Scene, "scene", "", "only in this `scene`")
	cmd.Flags().StringVar(&u.Rule, "rule", "", "with --scene, only this `rule`'s ban of just this subject")
	cmd.Flags().BoolVar(&u.OperatorsBan, "operators-ban", false, "only an operator's ban of just this subject")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list what would end, and change nothing")
	cmd.Flags().StringVar(&u.Reason, "reason", "", "`text` for the audit trail")
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		u.Subject = args[0]
		if dryRun {
			lifting, err := post[adminapi.Lifting](cmd.Context(), &c.client, "unban/preview", u)
			return show(cmd, c.asJSON, lifting, err, func() {
				for _, cause := range lifting.Causes {
					cmd.Println(plain(cause.String()))
				}
				cmd.Printf("It would end %s.\n", plural.Of(lifting.Total, "refusal"))
			})
		}
		done, err := post[adminapi.Unbanned](cmd.Context(), &c.client, "unban", u)
		return show(cmd, c.asJSON, done, err, func() { cmd.Println(plain(done.Message)) })
	})
}
