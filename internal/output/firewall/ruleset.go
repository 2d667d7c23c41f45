package firewall

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gaissmai/bart"

	"github.com/iplock/iplock/internal/base/portrange"
	"github.com/iplock/iplock/internal/base/subject"
)

// keep adds the earlier ranges that have not ended, but for those that overlap one of the set's own.
func (s *Set) keep(before Set, now time.Time) {
	var own bart.Lite
	for prefix := range s.Ranges {
		own.Insert(prefix)
	}
	for prefix, until := range before.Ranges {
		if !hasEnded(until, now) && !own.OverlapsPrefix(prefix) {
			s.Ranges[prefix] = until
		}
	}
}

// family is IPv4 or IPv6, which need a set each.
type family struct {
	is4                   bool
	suffix, keyword, kind string
}

var families = []family{{true, "4", "ip", "ipv4_addr"}, {false, "6", "ip6", "ipv6_addr"}}

// letInName is the set of the addresses that an operator has let in on this machine, whatever the daemon says.
const letInName = "let_in"

// firstClientPort is where Linux's ports for its own questions start. A UDP packet to one of those is taken for an
// answer, as from a name server. Telling for certain would switch connection tracking on for the whole machine.
const firstClientPort = 32768

func (s Set) hasClientPorts() bool {
	return slices.ContainsFunc(s.Ports, func(port int) bool { return port >= firstClientPort })
}

// Print writes the ruleset as nft -f reads it. It has the same rules as the table that is made over netlink.
func (r Ruleset) Print(w io.Writer, table string, now time.Time) {
	fmt.Fprintf(w, "table inet %s {\n", table)
	for _, set := range append(Ruleset{{Name: letInName}}, r...) {
		for _, f := range families {
			fmt.Fprintf(w, "\tset %s_%s {\n\t\ttype %s\n\t\tflags interval,timeout\n", set.Name, f.suffix, f.kind)
			set.printElements(w, f, now)
			fmt.Fprint(w, "\t}\n")
		}
	}
	fmt.Fprint(w, "\tchain block {\n\t\ttype filter hook prerouting priority mangle; policy accept;\n")
	fmt.Fprint(w, "\t\ttcp flags & (syn | ack) == syn jump opening\n")
	fmt.Fprintf(w, "\t\tudp dport < %d jump opening\n", firstClientPort)
	for _, set := range r {
		if set.Cuts {
			fmt.Fprintf(w, "\t\t%sjump opening\n", set.portMatch())
		} else if set.hasClientPorts() {
			fmt.Fprintf(w, "\t\tmeta l4proto udp %sjump opening\n", set.portMatch())
		}
	}
	fmt.Fprint(w, "\t}\n\tchain opening {\n\t\tiif \"lo\" return\n\t\tfib daddr type != local return\n")
	for _, f := range families {
		fmt.Fprintf(w, "\t\t%s saddr @%s_%s return\n", f.keyword, letInName, f.suffix)
	}
	for _, set := range r {
		for _, f := range families {
			fmt.Fprintf(w, "\t\t%s%s saddr @%s_%s counter drop\n", set.portMatch(), f.keyword, set.Name, f.suffix)
		}
	}
	fmt.Fprint(w, "\t}\n}\n")
}

func (s Set) portMatch() string {
	if len(s.Ports) == 0 {
		return ""
	}
	return "th dport { " + portrange.Format(s.Ports) + " } "
}

func (s Set) printElements(w io.Writer, f family, now time.Time) {
	ranges := s.sorted(f.is4, now)
	if len(ranges) == 0 {
		return
	}
	fmt.Fprint(w, "\t\telements = {\n")
	for _, prefix := range ranges {
		timeout := ""
		if until := s.Ranges[prefix]; !until.IsZero() {
			left := until.Sub(now) + time.Second - 1
			timeout = fmt.Sprintf(" timeout %dh%ds", left/time.Hour, left%time.Hour/time.Second) // nft takes no large number of seconds
		}
		fmt.Fprintf(w, "\t\t\t%s%s,\n", subject.FormatRange(prefix), timeout)
	}
	fmt.Fprint(w, "\t\t}\n")
}
