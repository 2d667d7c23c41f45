package replay

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/logs"
)

const (
	// maxJudged clients are followed. Further ones are hostile only if marked.
	maxJudged = 500_000
	// forgivenMisses that a page led to are no sign of a scanner.
	forgivenMisses = 400
)

var scannedPaths = []string{"/.env", "/.git/", "/.aws/", "/phpmyadmin", "/cgi-bin/", "/wp-config", "/vendor/phpunit", "/actuator/", "/etc/passwd"}

// conduct is what one client did.
type conduct struct {
	failures, successes int32
	requests, xmlrpc    int32
	// rejected requests were answered 400 to 499. Those that a page led to are counted apart.
	rejected, rejectedPrompted int32
	marked                     bool
}

// Judge tells hostile clients from honest ones by what the logs say of them, whatever the policy.
type Judge map[netip.Prefix]conduct

// Note takes an event, and its outcome if it was a login.
func (j Judge) Note(client netip.Prefix, event *logs.Event, outcome decision.Outcome) {
	c, known := j[client]
	if !known && len(j) >= maxJudged {
		return
	}
	switch outcome {
	case decision.Failure:
		c.failures++
	case decision.Success:
		c.successes++
	}
	if !event.IsLogin() {
		c.noteRequest(event)
	}
	j[client] = c
}

func (c *conduct) noteRequest(event *logs.Event) {
	c.requests++
	isRejected := event.Status/100 == 4
	if !isRejected && event.Method != http.MethodPost {
		return
	}
	path := match.ParsePath(event.Path).Clean
	if event.Method == http.MethodPost && strings.HasSuffix(path, "/xmlrpc.php") {
		c.xmlrpc++
	}
	if !isRejected {
		return
	}
	c.marked = c.marked || slices.ContainsFunc(scannedPaths, func(scanned string) bool { return strings.Contains(path, scanned) })
	if event.Prompted && c.rejectedPrompted < forgivenMisses {
		c.rejectedPrompted++
	} else {
		c.rejected++
	}
}

// Mark makes a client hostile.
func (j Judge) Mark(client netip.Prefix) { j[client] = conduct{marked: true} }

// IsHostile reports whether the client guessed passwords or scanned.
func (j Judge) IsHostile(client netip.Prefix) bool {
	c := j[client]
	guesses := c.failures >= 3 && c.failures > 4*c.successes || c.xmlrpc >= 5
	scans := c.requests >= 5 && 2*c.rejected > c.requests-c.rejectedPrompted
	return c.marked || guesses || scans
}
