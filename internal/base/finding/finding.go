// Package finding holds what doctor and the console say of a set-up.
package finding

// Severity is how much a finding matters.
type Severity string

// The severities. Only a problem makes doctor fail.
const (
	Fine    Severity = "ok"
	Warning Severity = "warning"
	Problem Severity = "problem"
)

// Finding is one thing that was checked.
type Finding struct {
	Severity Severity `json:"severity"`
	Topic    string   `json:"topic"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix,omitempty"`
}
