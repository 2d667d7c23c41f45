package tune

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/logs/replay"
)

// Method says how clients are judged, for the report.
const Method = `A client is taken for hostile if it
  - failed to log in three times or more, and four times as often as it succeeded;
  - was answered 400 to 499 on most of five or more requests, or on a path that scanners try, such as /.env;
  - posted to xmlrpc.php five times or more; or
  - stands apart: among the busiest tenth, above a gap of five times, and at 20 or more in a window.
The normal peak is the 99th percentile of the other subjects' busiest windows.`

// Past maxClients, further ones are judged only by standing apart.
const maxClients = 500_000

var scannedPaths = []string{"/.env", "/.git/", "/.aws/", "/phpmyadmin", "/cgi-bin/", "/wp-config", "/vendor/phpunit", "/actuator/", "/etc/passwd"}

// conduct is what one client did.
type conduct struct {
	failures, successes        int32
	requests, rejected, xmlrpc int32
	marked                     bool
}

type judge map[netip.Prefix]conduct

func (j judge) note(client netip.Prefix, event *logs.Event, outcome decision.Outcome) {
	c, known := j[client]
	if !known && len(j) >= maxClients {
		return
	}
	switch outcome {
	case decision.Failure:
		c.failures++
	case decision.Success:
		c.successes++
	}
	if !event.IsLogin() {
		c.requests++
		path := match.ParsePath(event.Path).Clean
		if event.Status/100 == 4 {
			c.rejected++
			c.marked = c.marked || slices.ContainsFunc(scannedPaths, func(scanned string) bool { return strings.Contains(path, scanned) })
		}
		if event.Method == http.MethodPost && strings.HasSuffix(path, "/xmlrpc.php") {
			c.xmlrpc++
		}
	}
	j[client] = c
}

func (j judge) hostile(client netip.Prefix) bool {
	c := j[client]
	return c.marked || c.failures >= 3 && c.failures > 4*c.successes || c.requests >= 5 && 2*c.rejected > c.requests || c.xmlrpc >= 5
}

// standApart returns the index of the first of the sorted peaks that is above the gap, or their number.
func standApart(peaks []replay.Peak) int {
	for i := max(1, len(peaks)*9/10); i < len(peaks); i++ {
		if peaks[i].Count >= 20 && peaks[i].Count > 5*peaks[i-1].Count {
			return i
		}
	}
	return len(peaks)
}
