package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/logs/replay"
)

const shownCases = 10

func replayCommand() *cobra.Command {
	var f logFlags
	var against, htmlFile string
	cmd := &cobra.Command{
		Use: "replay LOG...", Short: "Show whom a policy would have refused in your logs",
		Long:    "Run logs through the engine on log time, and show whom a policy would have refused. No live store is touched." + logsHelp,
		Example: "  iplock replay --policy policy.yaml --html report.html /var/log/nginx/access.log*",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			config := replay.Config{Distributions: htmlFile != ""}
			if config.Policy, err = loadPolicy(f.policyFile); err == nil && against != "" {
				config.Against = new(replay.Named)
				*config.Against, err = loadPolicy(against)
			}
			if err = cmp.Or(err, checkNotLog("--html", htmlFile), f.checkScenes(config.Policy)); err != nil {
				return err
			}
			report, err := replay.Run(config, f.input(cmd, args, 1))
			if err == nil && htmlFile != "" {
				var page bytes.Buffer
				if err = report.WriteHTML(&page); err == nil {
					err = os.WriteFile(htmlFile, page.Bytes(), 0o600)
				}
			}
			return show(cmd, f.asJSON, report, err, func() { printReport(cmd, report) })
		},
	}
	f.register(cmd)
	cmd.Flags().StringVar(&against, "against", "", "another policy `file` to compare with")
	cmd.Flags().StringVar(&htmlFile, "html", "", "also write a page with a timeline and the distributions to this `file`")
	return cmd
}

func printReport(cmd *cobra.Command, r *replay.Report) {
	printFiles(cmd, r.Files)
	cmd.Printf("%s from %s to %s UTC; of the logins, %d failed and %d succeeded.\n",
		plural.Of(r.Events, "event"), r.From.Format(time.DateTime), r.To.Format(time.DateTime), r.Failures, r.Successes)
	printOutcome(cmd, r)
	printClients(cmd, "TOP OFFENDERS", r.Offenders)
	var rows [][]string
	for _, c := range r.FalsePositives[:min(shownCases, len(r.FalsePositives))] {
		rows = append(rows, []string{c.At.Format(time.DateTime), c.IP.String(), fmt.Sprintf("%.60s", c.Account), c.Scene + "/" + c.Rule, c.Why})
	}
	printTable(cmd, "\nLIKELY FALSE POSITIVE|ADDRESS|ACCOUNT|RULE|WHY", rows)
	printFindings(cmd, r)
	if other := r.Against; other != nil {
		printOutcome(cmd, other.Report)
		cmd.Printf("\n%d events are refused only by %s, and %d only by %s.\n", other.OnlyHere, plain(r.Policy), other.OnlyThere, plain(other.Policy))
		printClients(cmd, "ONLY BY THE FIRST", other.ClientsOnlyHere)
		printClients(cmd, "ONLY BY THE SECOND", other.ClientsOnlyThere)
	}
	for _, warning := range r.Warnings {
		cmd.Println("\nWarning:", plain(warning))
	}
}

func printFindings(cmd *cobra.Command, r *replay.Report) {
	var attacks, suspects [][]string
	for _, a := range r.Attacks[:min(shownCases, len(r.Attacks))] {
		to := "past the logs"
		if !a.To.IsZero() {
			to = a.To.Format(time.DateTime)
		}
		attacks = append(attacks, []string{a.From.Format(time.DateTime), to, a.Scene + "/" + a.Rule, a.Why})
	}
	for _, s := range r.Suspects[:min(shownCases, len(r.Suspects))] {
		suspects = append(suspects, []string{s.At.Format(time.DateTime), s.IP.String(), fmt.Sprintf("%.60s", s.Account), s.Why})
	}
	printTable(cmd, "\nATTACK FROM|TO|RULE|WHY", attacks)
	printTable(cmd, "\nSUSPECTED TAKEOVER|ADDRESS|ACCOUNT|WHY", suspects)
	if r.Flagged+len(r.Suspects) > 0 {
		cmd.Printf("\nIn all: %d flagged, %s.\n", r.Flagged, plural.Of(len(r.Suspects), "suspected takeover"))
	}
}

func printOutcome(cmd *cobra.Command, r *replay.Report) {
	cmd.Printf("\nUnder %s: %d refused (%.1f%%), %d challenged, %s, %s.\n", plain(r.Policy), r.Refused, 100*float64(r.Refused)/float64(r.Events),
		r.Challenged, plural.Of(r.BanCount, "ban"), plural.Of(r.FalsePositiveCount, "likely false positive"))
	var rows [][]string
	for _, rule := range r.Rules {
		rows = append(rows, []string{strings.TrimPrefix(rule.Scene+"/"+rule.Rule, "/"), orDash(rule.Refused), orDash(rule.Bans), orDash(rule.Shadowed), orDash(rule.ShadowBans), orDash(rule.Challenged)})
	}
	printTable(cmd, "\nRULE|REFUSED|BANS|SHADOWED|SHADOW BANS|CHALLENGED", rows)
}

func printClients(cmd *cobra.Command, title string, clients []replay.Tallied) {
	var rows [][]string
	for _, client := range clients {
		rows = append(rows, []string{strings.TrimSpace(client.Subject + "  " + client.String()), strconv.Itoa(client.Count)})
	}
	printTable(cmd, "\n"+title+"|REFUSED", rows)
}
