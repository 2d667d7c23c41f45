// Package nodes lets every node leave a report in the store, so that any of them can show the whole.
package nodes

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/store"
)

const (
	// Interval is how often a node reports.
	Interval = 5 * time.Second
	// reportLife keeps the traffic of a node that has gone in the day's chart.
	reportLife = 25 * time.Hour

	table store.Table = "nodes"
)

// Report is what a node says of itself.
type Report struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Format is the version of the format in which it stores logins. It is absent for format 1.
	Format  int    `json:"format,omitempty"`
	Policy  Policy `json:"policy"`
	Stopped bool   `json:"stopped,omitempty"`
	// Uptime is in seconds.
	Uptime int64 `json:"uptime,omitempty"`

	Outage    string     `json:"outage,omitempty"`
	Warnings  []string   `json:"warnings,omitempty"`
	Helpers   []Helper   `json:"helpers,omitempty"`
	Scenes    []SceneUse `json:"scenes,omitempty"`
	Minutes   []Bucket   `json:"minutes"`
	Hours     []Bucket   `json:"hours"`
	Offenders []Offender `json:"offenders"`

	Age time.Duration `json:"-"`
}

// IsLate reports whether the node has missed a report.
func (r *Report) IsLate() bool { return r.Age > Interval+2*time.Second }

// Running reports whether the node is still reporting.
func (r *Report) Running() bool { return !r.Stopped && r.Age < 2*Interval+2*time.Second }

// lostFor is how long a node that went silent is shown as lost.
const lostFor = time.Hour

// DismissLost marks a silent node as stopped if it has been lost for long, or one of its name has started since.
func DismissLost(reports map[string]Report) {
	for id, silent := range reports {
		silent.Stopped = silent.Stopped || silent.Age > lostFor
		for _, other := range reports {
			startedAgo := other.Age + time.Duration(other.Uptime)*time.Second
			startedSince := other.Uptime > 0 && startedAgo < silent.Age+time.Second
			isSuccessor := other.Name == silent.Name && other.Age < silent.Age && startedSince
			if isSuccessor && silent.IsLate() {
				silent.Stopped = true
			}
		}
		reports[id] = silent
	}
}

// Problems returns the node's warnings and why its policy is stale.
func (r *Report) Problems() []string {
	problems := append([]string{r.Policy.Problem, r.Policy.Flaw}, r.Warnings...)
	if r.Policy.Unknown {
		problems = append(problems, UnknownPolicy)
	}
	return slices.DeleteFunc(problems, func(text string) bool { return text == "" })
}

// Policy says where a node's policy is from.
type Policy struct {
	// Pinned names the file, or the program, that the node takes it from instead of the store.
	Pinned  string `json:"pinned,omitempty"`
	Version int    `json:"version"`
	// Problem is why a newer policy is not in force.
	Problem string `json:"problem,omitempty"`
	// Flaw is a mistake in the policy that is in force.
	Flaw string `json:"flaw,omitempty"`
	// Unknown means that the node follows the store, but has neither seen it nor a copy of its policy.
	Unknown bool `json:"unknown,omitempty"`
}

// UnknownPolicy says what [Policy.Unknown] means for an operator.
const UnknownPolicy = "the node has not seen its store yet, so it may lack the site's policy: until it has, /readyz answers 503"

// Write replaces a node's report.
func Write(ctx context.Context, records store.Records, id string, report Report) error {
	text, err := json.Marshal(report)
	if err == nil {
		_, err = records.Swap(ctx, table, store.Item{Key: id, Value: string(text), TTL: reportLife, Revision: store.AnyRevision})
	}
	return err
}

// Read returns the reports by node id.
func Read(ctx context.Context, records store.Records) (map[string]Report, error) {
	all, err := records.Changes(ctx, table, store.Cursor{})
	reports := map[string]Report{}
	for _, item := range all.Items {
		if report := (Report{Age: reportLife - item.TTL}); json.Unmarshal([]byte(item.Value), &report) == nil {
			reports[item.Key] = report
		}
	}
	return reports, err
}
