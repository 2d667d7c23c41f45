package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

// baseLine heads what `policy show` prints, so that applying an edited copy cannot undo someone else's edit.
const baseLine = "# iplock policy version %d\n"

var basePattern = regexp.MustCompile(`^# iplock policy version (\d{1,9})\r?\n`)

func getVersion(cmd *cobra.Command, c *adminClient, number string) (adminapi.Version, error) {
	if number == "" {
		return get[adminapi.Version](cmd.Context(), &c.client, "policy", struct{}{})
	}
	return get[adminapi.Version](cmd.Context(), &c.client, "policy/version", map[string]string{"version": number})
}

func policyShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show [VERSION]", Short: "Print the policy in force, or an earlier one", Args: cobra.MaximumNArgs(1)}
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		v, err := getVersion(cmd, c, strings.Join(args, ""))
		return show(cmd, c.asJSON, v, err, func() {
			if v.Pinned != "" {
				cmd.PrintErrf("This node is pinned to %s.\n", plain(v.Pinned))
			} else if v.Problem != "" {
				cmd.PrintErrf("This node enforces an earlier version: %s\n", plain(v.Problem))
			}
			cmd.Printf(baseLine+"%s", v.Version, plainLines(v.Text))
		})
	})
}

func policyApplyCommand() *cobra.Command {
	var edit adminapi.Edit
	cmd := &cobra.Command{
		Use: "apply FILE", Short: "Make a file the policy of every node that is not pinned", Args: cobra.ExactArgs(1),
		Long:    "Make a file the policy of every node that is not pinned. A file from `policy show` is refused if someone else has applied one since.",
		Example: "  iplock policy show > policy.yaml\n  iplock policy apply policy.yaml --reason \"lower the API limit\"",
	}
	cmd.Flags().StringVar(&edit.Reason, "reason", "", "`text` kept with the version")
	cmd.Flags().IntVar(&edit.Base, "base", 0, "the `version` that this replaces (default: the file's first line, or else the latest)")
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		text, err := readText(cmd, args[0])
		if err != nil {
			return err
		}
		_, err = policyfile.Parse([]byte(text))
		if problems, bad := errors.AsType[policy.Problems](err); bad {
			for i := range problems {
				problems[i].File = args[0]
			}
			return problems
		}
		current, err := getVersion(cmd, c, "")
		if err != nil {
			return err
		}
		if found := basePattern.FindStringSubmatch(text); !cmd.Flags().Changed("base") && found != nil {
			edit.Base, _ = strconv.Atoi(found[1])
		} else if !cmd.Flags().Changed("base") {
			edit.Base = current.Version
		}
		edit.Text = basePattern.ReplaceAllString(text, "")
		applied, err := post[adminapi.Version](cmd.Context(), &c.client, "policy", edit)
		if problem, _ := errors.AsType[*rest.Problem](err); problem != nil && problem.Status == http.StatusConflict {
			return fmt.Errorf("%w\nSee `iplock policy diff %s`; to replace it all the same, add --base %d", err, args[0], current.Version)
		}
		return show(cmd, c.asJSON, applied, err, func() { printApplied(cmd, applied) })
	})
}

func printApplied(cmd *cobra.Command, v adminapi.Version) {
	cmd.Printf("%s%s\n", plainLines(v.Diff), plain(v.Message))
}

func getHistory(cmd *cobra.Command, c *adminClient) (map[string][]adminapi.Version, error) {
	return get[map[string][]adminapi.Version](cmd.Context(), &c.client, "policy/history", struct{}{})
}

func policyHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history", Short: "List the stored versions", Args: cobra.NoArgs}
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, _ []string) error {
		history, err := getHistory(cmd, c)
		return show(cmd, c.asJSON, history, err, func() {
			var rows [][]string
			for _, v := range history["versions"] {
				rows = append(rows, []string{strconv.Itoa(v.Version), v.Time.Local().Format(time.DateTime), v.Author, v.Reason})
			}
			printTable(cmd, "VERSION|TIME|AUTHOR|REASON", rows)
			if len(rows) == 0 {
				cmd.Println("No policy has been applied yet.")
			}
		})
	})
}

func policyDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "diff [VERSION|FILE] [VERSION|FILE]", Short: "Compare policies", Args: cobra.MaximumNArgs(2),
		Long: "Compare two policies. Alone, a version shows what it changed, and a file what it would change. Without either, show the last change.",
	}
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		args = append(args, "")
		if _, err := strconv.Atoi(cmp.Or(args[0], "0")); err == nil && len(args) < 3 {
			v, err := getVersion(cmd, c, args[0])
			return show(cmd, c.asJSON, map[string]string{"diff": v.Diff}, err, func() { cmd.Print(plainLines(v.Diff)) })
		} else if len(args) < 3 {
			args = []string{"", args[0]}
		}
		oldName, oldText, err := policyNamed(cmd, c, args[0])
		newName, newText, alsoErr := policyNamed(cmd, c, args[1])
		diff := udiff.Unified(oldName, newName, oldText, newText)
		return show(cmd, c.asJSON, map[string]string{"diff": diff}, cmp.Or(err, alsoErr), func() { cmd.Print(plainLines(diff)) })
	})
}

// policyNamed takes a file, a version, or nothing for the one in force.
func policyNamed(cmd *cobra.Command, c *adminClient, arg string) (name, text string, err error) {
	if _, notNumber := strconv.Atoi(cmp.Or(arg, "0")); notNumber != nil {
		text, err = readText(cmd, arg)
		return arg, strings.ReplaceAll(basePattern.ReplaceAllString(text, ""), "\r\n", "\n"), err
	}
	v, err := getVersion(cmd, c, arg)
	return fmt.Sprint("version ", v.Version), v.Text, err
}

func policyRollbackCommand() *cobra.Command {
	var r adminapi.Rollback
	cmd := &cobra.Command{Use: "rollback [VERSION]", Short: "Apply an earlier version again (default: the one before)", Args: cobra.MaximumNArgs(1)}
	cmd.Flags().StringVar(&r.Reason, "reason", "", "`text` kept with the version")
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		current, err := getVersion(cmd, c, "")
		if err != nil {
			return err
		}
		r.Base = current.Version
		r.To = current.Version - 1
		if len(args) > 0 {
			if r.To, err = strconv.Atoi(args[0]); err != nil {
				return usagef("%q is not a version's number", args[0])
			}
		}
		applied, err := post[adminapi.Version](cmd.Context(), &c.client, "policy/rollback", r)
		return show(cmd, c.asJSON, applied, err, func() { printApplied(cmd, applied) })
	})
}
