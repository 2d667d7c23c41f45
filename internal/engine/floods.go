package engine

import (
	"fmt"
	"net/netip"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/state/entries"
)

// A subnet is banned as a whole once one rule has banned this many clients in it: half of an IPv4 one.
const (
	floodIPv4 = 128
	floodIPv6 = 256
)

// mergeBans turns a flood of site-wide bans into one of their subnet, so that endless addresses fill no table.
func (e *Engine) mergeBans(c *call, latest entries.Entry) {
	client := latest.Range()
	bits, flood := 48, floodIPv6
	if client.Addr().Is4() {
		bits = 24
		flood = floodIPv4
	}
	if client.Bits() <= bits {
		return
	}
	subnet := netip.PrefixFrom(client.Addr(), bits).Masked()
	banned := 0
	e.Entries.Within(subnet, func(entry *entries.Entry) {
		if entry.Effect == entries.SiteBan && entry.Scene == latest.Scene && entry.Rule == latest.Rule {
			banned++
		}
	})
	merged := latest
	merged.Subject = subject.FormatRange(subnet)
	if banned < flood || e.Entries.Get(merged.Key()) != nil {
		return
	}
	merged.Merged = true
	merged.Clearable = false
	merged.OfBrowser = false
	merged.Note = fmt.Sprintf("%d clients in this range were banned", banned)
	if e.Entries.Publish(merged) {
		e.Events.Publish(events.Event{
			Kind: events.Ban, Time: merged.Created, Scene: merged.Scene, Rule: merged.Rule, Subject: merged.Subject, IP: c.req.IP,
			Count: banned, Until: merged.Expires, SiteWide: true,
		})
	}
}
