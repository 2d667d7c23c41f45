package adminapi

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/policy"
)

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}

// unreached names the nodes on which a change just made is not known to hold, or returns nothing.
func (s *Service) unreached(ctx context.Context, isPolicy bool) string {
	reports, err := s.reports(ctx)
	if err != nil {
		return "Whether the other nodes have it is unknown."
	}
	var where []string
	for _, r := range reports {
		switch {
		case r.Stopped:
		case r.IsLate():
			where = append(where, fmt.Sprintf("%s (not heard from for %s)", r.Name, policy.FormatDuration(r.Age.Round(time.Second))))
		case isPolicy && r.Policy.Pinned != "":
			where = append(where, fmt.Sprintf("%s (pinned to %s)", r.Name, r.Policy.Pinned))
		}
	}
	if where == nil {
		return ""
	}
	slices.Sort(where)
	return "It is not in force on " + strings.Join(where, ", ") + "."
}

// reports returns every node's report, with this node's made afresh. A node that was lost long ago, or has restarted, is marked as stopped.
func (s *Service) reports(ctx context.Context) (map[string]nodes.Report, error) {
	reports, err := map[string]nodes.Report{}, s.node.Outage()
	if err == nil {
		reports, err = nodes.Read(ctx, s.node.Store)
	}
	id, own := s.node.Report()
	reports[id] = own
	nodes.DismissLost(reports)
	return reports, err
}
