package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/presets"
	"github.com/iplock/iplock/internal/operator/review"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

func policyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "policy", Short: "Write, check and apply policies", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(policyDefaultCommand(), policyPresetCommand(), policyCheckCommand(),
		policyShowCommand(), policyApplyCommand(), policyHistoryCommand(), policyDiffCommand(), policyRollbackCommand())
	return cmd
}

func policyDefaultCommand() *cobra.Command {
	return &cobra.Command{
		Use: "default", Short: "Print the built-in policy", Args: cobra.NoArgs,
		Example: "  iplock policy default > policy.yaml",
		RunE: func(cmd *cobra.Command, _ []string) error {
			text, err := policyfile.Marshal(policy.Default())
			cmd.Print(string(text))
			return err
		},
	}
}

func policyPresetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "preset " + strings.Join(presets.Names(), "|"), Short: "Print a policy for the reverse proxy in front of an application",
		Args: cobra.ExactArgs(1), ValidArgs: presets.Names(),
		Example: "  iplock policy preset wordpress > policy.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			text, found := presets.Text(args[0])
			if !found {
				return usagef("there is no preset %q: use one of %s, or work the login out with iplock learn", args[0], strings.Join(presets.Names(), ", "))
			}
			cmd.Print(text)
			return nil
		},
	}
}

func policyCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check FILE", Short: "Check a policy file, and say how many guesses it allows", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := policyfile.Load(args[0])
			if err != nil {
				return err
			}
			if _, err := node.NewCore(p, node.Config{Logger: plainLogger(cmd)}); err != nil {
				return err
			}
			rules := 0
			for _, scene := range p.Scenes {
				rules += len(scene.Rules)
			}
			cmd.Printf("%s is valid: %s, %s\n", args[0], plural.Of(len(p.Scenes), "scene"), plural.Of(rules, "rule"))
			printReview(cmd, p)
			return nil
		},
	}
}

func printReview(cmd *cobra.Command, p policy.Policy) {
	var rows [][]string
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(p.Scenes)) {
		scene := p.Scenes[name]
		for _, r := range scene.Rules {
			switch g := review.GuessesOf; {
			case scene.Count != policy.Failures:
			case r.Shadow || scene.Shadow || p.Shadow:
				notes = append(notes, fmt.Sprintf("%s/%s is in shadow mode, and caps nothing.", name, r.Name))
			case r.Share > 0:
				notes = append(notes, fmt.Sprintf("%s/%s watches for an attack on the whole scene, and caps nothing before that.", name, r.Name))
			case r.Action == policy.ActionFlag:
				notes = append(notes, fmt.Sprintf("%s/%s only flags, and caps nothing.", name, r.Name))
			case r.Distinct != "":
				notes = append(notes, fmt.Sprintf("%s/%s caps the different values of %s, not the guesses.", name, r.Name, r.Distinct))
			default:
				rows = append(rows, []string{
					name + "/" + r.Name, strings.Join(r.By, " and "), strconv.Itoa(g(r).IntoBans), strconv.Itoa(g(r).Patient),
					strconv.FormatFloat(min(100, float64(g(r).Worst())/1e4), 'f', -1, 64) + "%",
				})
				for _, network := range slices.Sorted(maps.Keys(r.LimitFor)) {
					notes = append(notes, fmt.Sprintf("%s/%s has a limit of %d for the network %s.", name, r.Name, r.LimitFor[network], network))
				}
				for _, attribute := range slices.Sorted(maps.Keys(r.LimitBy)) {
					notes = append(notes, fmt.Sprintf("%s/%s has other limits for some values of %s.", name, r.Name, attribute))
				}
				if r.Action == policy.ActionChallenge {
					notes = append(notes, fmt.Sprintf("%s/%s caps only the guesses that come without a solved challenge.", name, r.Name))
				}
			}
		}
		if scene.Count == policy.Failures && !scene.Shadow && !p.Shadow {
			scene.Devices = cmp.Or(scene.Devices, p.Scenes[scene.Completes].Devices)
			notes = append(notes, worstCaseInWords(name, scene)...)
			notes = append(notes, networksInWords(name, scene)...)
		}
	}
	if len(rows) > 0 {
		cmd.Println("\nThe most guesses a day, by each rule alone:")
		printTable(cmd, "RULE|FOR EACH|RUNNING INTO BANS|STAYING UNDER THE LIMIT|CHANCE AGAINST A 6-DIGIT CODE", rows)
	}
	for _, w := range review.Warnings(p) {
		notes = append(notes, fmt.Sprintf("warning: %s/%s: %s.", w.Scene, w.Rule, w.Message))
	}
	if len(notes) > 0 {
		cmd.Println("\n" + strings.Join(notes, "\n"))
	}
}

func worstCaseInWords(name string, scene policy.Scene) (notes []string) {
	w := review.WorstCaseOf(scene)
	if w.Strangers < 0 {
		return nil
	}
	notes = append(notes, fmt.Sprintf("At worst, %s checks %d different passwords on one account in any 24 hours: %d from strangers, %d from its familiar networks, %d with stolen device tokens.",
		name, w.Strangers+w.Networks+w.Devices, w.Strangers, w.Networks, w.Devices))
	if w.Unanswered > 0 {
		notes = append(notes, fmt.Sprintf("Whoever can make the application answer 5xx after it has checked a password gets %d more, so %d in all.",
			w.Unanswered, w.Strangers+w.Networks+w.Devices+w.Unanswered))
	}
	if w.Renewed {
		notes = append(notes, "Each login by the owner renews an account's budget, since it clears the account's failures. A rule with keep_on_success ends that.")
	}
	if w.Networks+w.Devices > 0 {
		notes = append(notes, "Each Trust renews the budgets of familiar networks and devices; a reset or an unban renews them all.")
	}
	if scene.Familiar != nil {
		notes = append(notes, fmt.Sprintf("The price: %d wrong guesses a day keep the owner out of %s from any new place, until Trust or an unban.", w.Lockout, name))
	}
	return notes
}

func networksInWords(name string, scene policy.Scene) (notes []string) {
	if subnet, isAdded := plan.SubnetBudget(scene); isAdded {
		most := review.GuessesOf(subnet).Worst()
		if subnet.Ban == nil {
			most += int((24 * time.Hour).Milliseconds() / attempt.SubnetPause)
		}
		notes = append(notes, fmt.Sprintf("In %s, strangers in one IPv4 /24 or IPv6 /48 get %d guesses a day together, beside what its logins earn.", name, most))
	}
	byNetwork := func(r policy.Rule) bool {
		return slices.Contains(r.By, policy.ByIP) || slices.Contains(r.By, policy.BySubnet)
	}
	if slices.ContainsFunc(scene.Rules, byNetwork) {
		notes = append(notes, fmt.Sprintf("Each account that an attacker owns buys him %d more guesses a day under the rules of %s by network or by password.", attempt.DailyFavours, name))
	}
	return notes
}

// plainLogger is for commands that end: their lines need no time.
func plainLogger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if attr.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return attr
		},
	}))
}
