package daemon

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/aymanbagabas/go-udiff"

	"github.com/iplock/iplock/internal/base/filewatch"
	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/base/pace"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

// policySource is the file of --policy, or without one the built-in policy.
type policySource struct {
	path   string
	watch  *filewatch.File
	hangup chan os.Signal
	log    *slog.Logger
}

func newPolicySource(path string, log *slog.Logger) *policySource {
	s := &policySource{path: path, watch: filewatch.New(path), hangup: make(chan os.Signal, 1), log: log}
	signal.Notify(s.hangup, syscall.SIGHUP)
	return s
}

func (s *policySource) close() { signal.Stop(s.hangup) }

func (s *policySource) name(n *node.Node) string {
	if version := n.PolicyOrigin().Version; version > 0 {
		return fmt.Sprint("version ", version)
	}
	return cmp.Or(s.path, "built-in")
}

func (s *policySource) describe(n *node.Node, problem string) {
	n.DescribePolicy(nodes.Policy{Pinned: s.path, Problem: problem})
}

func (s *policySource) load() (policy.Policy, error) {
	if s.path == "" {
		return policy.Default(), nil
	}
	return policyfile.Load(s.path)
}

// follow reloads the file when it changes, and on SIGHUP.
func (s *policySource) follow(ctx context.Context, n *node.Node) {
	if s.path == "" {
		return
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.hangup:
			s.reload(ctx, n)
		case <-pace.Next(filewatch.Interval):
			if s.watch.Changed() {
				s.reload(ctx, n)
			}
		}
	}
}

func (s *policySource) reload(ctx context.Context, n *node.Node) {
	before, _ := policyfile.Marshal(n.Policy()) // a valid policy always encodes
	p, err := s.load()
	if err == nil {
		err = n.SetPolicy(p)
	}
	if err != nil {
		s.log.Error("the policy file cannot be used; the old policy stays in force", "error", err)
		s.describe(n, fmt.Sprintf("the policy file cannot be used: %.500v", err))
		return
	}
	s.describe(n, "")
	s.log.Info("policy reloaded", "file", s.path, "scenes", strings.Join(slices.Sorted(maps.Keys(p.Scenes)), ","))
	after, _ := policyfile.Marshal(p)
	detail := fmt.Sprintf("%s\n%.8000s", s.path, netlist.HideSecrets(udiff.Unified("before", "after", string(before), string(after))))
	if err := n.Audit(ctx, audit.Record{Action: "policy_reload", Detail: detail}); err != nil {
		s.log.Warn("the reload could not be recorded", "error", err)
	}
}
