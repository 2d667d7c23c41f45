package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/logs/tune"
	"github.com/iplock/iplock/policyfile"
)

const histogramWidth = 40

func tuneCommand() *cobra.Command {
	var f logFlags
	var out string
	cmd := &cobra.Command{
		Use: "tune LOG...", Short: "Recommend limits from what legitimate clients did in your logs",
		Long:    "Recommend a limit for each rule, from what legitimate clients did in your logs.\n\n" + tune.Method + logsHelp,
		Example: "  iplock tune --policy policy.yaml --out tuned.yaml /var/log/nginx/access.log*",
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := loadPolicy(f.policyFile)
			if err = cmp.Or(err, checkNotLog("--out", out), f.checkScenes(p)); err != nil {
				return err
			}
			spool, err := os.MkdirTemp("", "iplock-tune")
			if err != nil {
				return err
			}
			defer os.RemoveAll(spool)
			paths, err := rereadable(cmd, args, spool)
			if err != nil {
				return err
			}
			result, err := tune.Run(p.Policy, f.input(cmd, paths, tune.Passes))
			if err != nil {
				return err
			}
			text, err := policyfile.Marshal(result.Policy)
			if err == nil && out != "" {
				err = os.WriteFile(out, text, 0o600)
			}
			return show(cmd, f.asJSON, tuned{result, string(text)}, err, func() { printTuning(cmd, result, string(text), out) })
		},
	}
	f.register(cmd)
	cmd.Flags().StringVar(&out, "out", "", "write the resulting policy to this `file` instead of printing it")
	return cmd
}

type tuned struct {
	*tune.Result
	Policy string `json:"policy"`
}

// rereadable copies standard input and pipes into a folder, since tuning reads the logs three times.
func rereadable(cmd *cobra.Command, paths []string, dir string) ([]string, error) {
	paths = slices.Clone(paths)
	for i, path := range paths {
		if info, err := os.Stat(path); path != "-" && (err != nil || info.Mode().IsRegular()) {
			continue
		}
		source, err := openInput(cmd, path)
		if err != nil {
			return nil, err
		}
		defer source.Close()
		copied, err := os.CreateTemp(dir, "piped-")
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(copied, source)
		paths[i] = copied.Name()
		if cmp.Or(err, copied.Close()) != nil {
			return nil, fmt.Errorf("%s cannot be copied: %w", path, err)
		}
	}
	return paths, nil
}

func printTuning(cmd *cobra.Command, result *tune.Result, text, out string) {
	printFiles(cmd, result.Files)
	cmd.Printf("\n%s\n\nOf %s, %d look hostile.\n", tune.Method, plural.Of(result.Clients, "client"), result.HostileClients)
	for _, advice := range result.Rules {
		cmd.Printf("\n%s/%s, now %d in %s", advice.Scene, advice.Rule, advice.Limit, advice.Window)
		if advice.TooLittle != "" {
			cmd.Printf(": too little data; %s.\n", advice.TooLittle)
		} else {
			printAdvice(cmd, advice)
		}
	}
	switch {
	case !slices.ContainsFunc(result.Rules, func(a *tune.Advice) bool { return a.Recommended > 0 }):
		cmd.Println("\nThere is too little data to recommend anything: the policy is unchanged.")
	case out != "":
		cmd.Printf("\nThe resulting policy is in %s.\n", plain(out))
	default:
		cmd.Printf("\n# The resulting policy\n%s", text)
	}
}

func printAdvice(cmd *cobra.Command, a *tune.Advice) {
	cmd.Printf(": the normal peak is %d, and %d is recommended.\n", a.NormalPeak, a.Recommended)
	var bins, candidates [][]string
	for _, bin := range a.Histogram {
		bins = append(bins, []string{"  " + bin.String(), strconv.Itoa(bin.Subjects), strings.Repeat("#", (histogramWidth*bin.Subjects+a.Subjects-1)/a.Subjects)})
	}
	for _, c := range a.Candidates {
		mark := map[int]string{a.Limit: "now", a.Recommended: "recommended"}[c.Limit]
		candidates = append(candidates, []string{"  " + strconv.Itoa(c.Limit), strconv.Itoa(c.ClientsRefused), strconv.Itoa(c.HostileAdmitted), mark})
	}
	printTable(cmd, "\n  BUSIEST WINDOW|SUBJECTS|", bins)
	printTable(cmd, "\n  LIMIT|REAL CLIENTS REFUSED|HOSTILE EVENTS ADMITTED|", candidates)
}
