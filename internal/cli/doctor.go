package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/store/redis"
)

func doctorCommand() *cobra.Command {
	var (
		store  redisFlags
		asJSON bool
	)
	cmd := &cobra.Command{
		Use: "doctor", Short: "Say what is wrong with the set-up, and how to mend it", Args: cobra.NoArgs,
		Long:    "Say what is wrong with the set-up, and how to mend it. It exits with 1 for a problem, but not for a warning.",
		Example: "  iplock doctor --redis redis://localhost:6379",
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings, err := diagnoseRedis(cmd.Context(), &store)
			if err != nil {
				return err
			}
			return reportFindings(cmd, findings, asJSON)
		},
	}
	store.register(cmd.Flags())
	fromEnvironment(cmd.Flags())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func diagnoseRedis(ctx context.Context, flags *redisFlags) ([]redis.Finding, error) {
	config, err := flags.config()
	if err != nil {
		return nil, err
	}
	if config.URL == "" {
		return []redis.Finding{{Severity: redis.Fine, Topic: "store", Message: "without --redis, state is in the process and there is no store to check"}}, nil
	}
	shared, err := redis.Open(config)
	if err != nil {
		return nil, err
	}
	defer shared.Close()
	return shared.Diagnose(ctx), nil
}

func reportFindings(cmd *cobra.Command, findings []redis.Finding, asJSON bool) (err error) {
	problems := 0
	for _, f := range findings {
		if f.Severity == redis.Problem {
			problems++
		}
		if asJSON {
			continue
		}
		if cmd.Printf("%-8s %-12s %s\n", f.Severity, f.Topic, plain(f.Message)); f.Fix != "" {
			cmd.Printf("%21s fix: %s\n", "", plain(f.Fix))
		}
	}
	if asJSON {
		err = printJSON(cmd, findings)
	}
	if problems > 0 {
		return fmt.Errorf("%s found", counted(problems, "problem"))
	}
	return err
}
