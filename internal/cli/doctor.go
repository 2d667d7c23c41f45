package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/admin"
	"github.com/iplock/iplock/internal/base/plural"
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
		Long:    "Say what is wrong with the set-up, and how to mend it: Redis, with --redis, and the warnings of running nodes.\nIt exits with 1 for a problem, but not for a warning.",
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

func diagnoseRedis(ctx context.Context, flags *redisFlags) ([]redis.Finding, error) {
	config, err := flags.config()
	if err != nil {
		return nil, err
	}
	if config.URL == "" {
		return []redis.Finding{{Severity: redis.Fine, Topic: "store", Message: "without --redis, no Redis is checked"}}, nil
	}
	shared, err := redis.Open(config)
	if err != nil {
		return nil, err
	}
	defer shared.Close()
	findings := shared.Diagnose(ctx)
	reports, _ := nodes.Read(ctx, shared) // the findings say why this would fail
	for _, report := range reports {
		if report.Running() {
			findings = append(findings, nodeFindings(report.Name, report.Problems())...)
		}
	}
	return findings, nil
}

// diagnoseNodes asks a daemon, unless the nodes' reports were read from Redis.
func diagnoseNodes(cmd *cobra.Command, c *adminClient) (findings []redis.Finding) {
	named := cmd.Flags().Changed("admin")
	if cmd.Flags().Changed("redis") && !named {
		return nil
	}
	overview, err := get[admin.Overview](cmd.Context(), &c.client, "overview", struct{}{})
	if err != nil {
		severity := map[bool]redis.Severity{true: redis.Problem, false: redis.Warning}[named]
		return []redis.Finding{{Severity: severity, Topic: "daemon", Message: err.Error()}}
	}
	if overview.Outage != "" {
		findings = append(findings, redis.Finding{Severity: redis.Problem, Topic: "daemon", Message: overview.Outage, Fix: "run iplock doctor --redis URL"})
	}
	for _, node := range overview.Lost {
		findings = append(findings, nodeFindings(node.Name, []string{"it is lost: last heard from at " + node.LastHeard.Format(time.RFC3339)})...)
	}
	for _, node := range overview.Nodes {
		if overview.Outage == "" || len(node.Warnings) > 0 {
			findings = append(findings, nodeFindings(node.Name, node.Warnings)...)
		}
	}
	return findings
}

func nodeFindings(name string, warnings []string) (findings []redis.Finding) {
	for _, warning := range warnings {
		findings = append(findings, redis.Finding{Severity: redis.Warning, Topic: "node", Message: name + ": " + warning})
	}
	if findings == nil {
		return []redis.Finding{{Severity: redis.Fine, Topic: "node", Message: name + " reports nothing wrong"}}
	}
	return findings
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
		return fmt.Errorf("%s found", plural.Of(problems, "problem"))
	}
	return err
}
