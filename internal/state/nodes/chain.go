package nodes

import "time"

// HelperKind is the command that a helper runs.
type HelperKind string

// The kinds of helper.
const (
	Watch    HelperKind = "watch"
	Firewall HelperKind = "firewall"
	// Router is whatever fetches the plain list of blocks, at a pace of its own.
	Router HelperKind = "router"
)

// maxSilence is three missed calls: a helper calls at least once in each [Interval].
const maxSilence = 3 * Interval

// Helper is a process that feeds a node, or enforces its bans.
type Helper struct {
	Kind HelperKind `json:"kind"`
	Host string     `json:"host,omitempty"`
	// Source is the log that a watch reads, or the scene whose list a router fetches.
	Source  string `json:"source,omitempty"`
	Problem string `json:"problem,omitempty"`
	Stopped bool   `json:"stopped,omitempty"`
	// IsOwn means that the daemon reads the log itself.
	IsOwn bool `json:"own,omitempty"`
	// Silence is how long before the report it last called.
	Silence time.Duration `json:"silence"`
}

// ID is the same on every node that the helper calls.
func (h Helper) ID() string { return string(h.Kind) + " " + h.Host + " " + h.Source }

// Name is what an operator knows it as.
func (h Helper) Name() string {
	if h.IsOwn {
		return "iplock serve"
	}
	return "iplock " + string(h.Kind)
}

// IsGone reports whether the helper has stopped, whether or not it said so.
func (h Helper) IsGone() bool { return h.Kind != Router && (h.Stopped || h.Silence > maxSilence) }

// SceneUse is what a node has seen of one of its scenes.
type SceneUse struct {
	Name string `json:"name"`
	// Fed means that it has had an event within a day.
	Fed      bool      `json:"fed,omitempty"`
	HasPorts bool      `json:"has_ports,omitempty"`
	Rules    []RuleUse `json:"rules,omitempty"`
}

// RuleUse is what became of the events that a rule was to count.
type RuleUse struct {
	Name string `json:"name"`
	// Needs names the values without which it is skipped.
	Needs   []string `json:"needs,omitempty"`
	Skipped int64    `json:"skipped,omitempty"`
	Applied bool     `json:"applied,omitempty"`
}
