package cli

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

func policyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "policy", Short: "Write, check and apply policies", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(policyDefaultCommand(), policyCheckCommand(),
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

func policyCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check FILE", Short: "Check a policy file and the list files that it names", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := policyfile.Load(args[0])
			if err != nil {
				return err
			}
			e, err := engine.New(p, engine.Config{Logger: plainLogger(cmd), Manual: true})
			if err != nil {
				return err
			}
			e.Close()
			rules := 0
			for _, scene := range p.Scenes {
				rules += len(scene.Rules)
			}
			cmd.Printf("%s is valid: %s, %s\n", args[0], counted(len(p.Scenes), "scene"), counted(rules, "rule"))
			return nil
		},
	}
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
