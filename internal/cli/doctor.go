package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/base/finding"
	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/internal/store/redis"
)

func doctorCommand() *cobra.Command {
	var (
		store  redisFlags
		daemon adminClient
	)
	cmd := &cobra.Command{
		Use: "doctor", Short: "Say what is wrong with the set-up, and how to mend it", Args: cobra.NoArgs,
		Long:    "Say what is wrong with the set-up, and how to mend it: Redis, with --redis, and the nodes with their logs, scenes, rules and firewalls.\nIt exits with 1 for a problem, but not for a warning.",
		Example: "  iplock doctor --redis redis://localhost:6379",
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings, err := diagnoseRedis(cmd.Context(), &store)
			if err != nil {
				return err
			}
			return reportFindings(cmd, append(findings, diagnoseNodes(cmd, daemon.withToken())...), daemon.asJSON)
		},
	}
	store.register(cmd.Flags())
	fromEnvironment(cmd.Flags())
	daemon.register(cmd)
	return cmd
}

func diagnoseRedis(ctx context.Context, flags *redisFlags) ([]finding.Finding, error) {
	config, err := flags.config(os.Getenv("IPLOCK_REDIS_PASSWORD"))
	if err != nil {
		return nil, err
	}
	if config.URL == "" {
		return []finding.Finding{{Severity: finding.Fine, Topic: "store", Message: "without --redis, no Redis is checked"}}, nil
	}
	shared, err := redis.Open(config)
	if err != nil {
		return nil, err
	}
	defer shared.Close()
	findings := shared.Diagnose(ctx)
	reports, _ := nodes.Read(ctx, shared) // the findings say why this would fail
	nodes.DismissLost(reports)
	return append(findings, nodes.Diagnose(reports)...), nil
}

// diagnoseNodes asks a daemon, unless the nodes' reports were read from Redis.
func diagnoseNodes(cmd *cobra.Command, c *adminClient) (findings []finding.Finding) {
	if cmd.Flags().Changed("redis") && !cmd.Flags().Changed("admin") {
		return nil
	}
	overview, err := get[adminapi.Overview](cmd.Context(), &c.client, "overview", struct{}{})
	if err != nil {
		return []finding.Finding{{Severity: finding.Problem, Topic: "daemon", Message: err.Error()}}
	}
	if overview.Outage != "" {
		findings = append(findings, finding.Finding{Severity: finding.Problem, Topic: "daemon", Message: overview.Outage, Fix: "run iplock doctor --redis URL"})
	}
	for _, f := range overview.Findings {
		findings = append(findings, finding.Finding{Severity: finding.Severity(f.Severity), Topic: f.Topic, Message: f.Message, Fix: f.Fix})
	}
	return findings
}

func reportFindings(cmd *cobra.Command, findings []finding.Finding, asJSON bool) (err error) {
	problems := 0
	for _, f := range findings {
		if f.Severity == finding.Problem {
			problems++
		}
		if asJSON {
			continue
		}
		cmd.Printf("%-8s %-12s %s\n", f.Severity, f.Topic, plain(f.Message))
		if f.Fix != "" {
			cmd.Printf("%21s fix: %s\n", "", plain(f.Fix))
		}
	}
	if asJSON {
		err = printJSON(cmd, findings)
	}
	if problems > 0 {
		return fmt.Errorf("%s found", plural.Of(problems, "problem"))
	}
	return err
}
