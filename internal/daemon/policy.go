package daemon

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/filewatch"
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

func (s *policySource) name() string { return cmp.Or(s.path, "built-in") }

func (s *policySource) load() (policy.Policy, error) {
	if s.path == "" {
		return policy.Default(), nil
	}
	return policyfile.Load(s.path)
}

// follow reloads the file when it changes, and on SIGHUP.
func (s *policySource) follow(ctx context.Context, e *engine.Engine) {
	if s.path == "" {
		return
	}
	tick := time.NewTicker(filewatch.Interval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.hangup:
			s.reload(e)
		case <-tick.C:
			if s.watch.Changed() {
				s.reload(e)
			}
		}
	}
}

func (s *policySource) reload(e *engine.Engine) {
	p, err := s.load()
	if err == nil {
		err = e.SetPolicy(p)
	}
	if err != nil {
		s.log.Error("the policy file cannot be used; the old policy stays in force", "error", err)
		return
	}
	s.log.Info("policy reloaded", "file", s.path, "scenes", strings.Join(slices.Sorted(maps.Keys(p.Scenes)), ","))
}
