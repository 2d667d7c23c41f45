package webhook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/policy"
)

const (
	maxGroups   = 15
	maxExamples = 3
)

// digest is events that wait for one message, in a fixed size.
type digest struct {
	total  int
	groups []*group
}

// group is the events of one kind and cause.
type group struct {
	first    audit.Record
	count    int
	examples []string
}

// add reports whether the event is news that should not wait behind a flood.
func (d *digest) add(r audit.Record) (isNews bool) {
	d.total++
	isFlood := r.Operator == "" && (r.Action == string(events.Ban) || r.Action == string(events.WouldBan) || r.Action == string(events.Error))
	i := slices.IndexFunc(d.groups, func(g *group) bool {
		return g.first.Action == r.Action && g.first.Scene == r.Scene && g.first.Rule == r.Rule && g.first.Operator == r.Operator && g.first.Percent == r.Percent
	})
	room := 2 * maxGroups
	if isFlood {
		room = maxGroups
	}
	if i < 0 && len(d.groups) >= room {
		return false
	}
	if i < 0 {
		i = len(d.groups)
		d.groups = append(d.groups, &group{first: r})
	}
	g := d.groups[i]
	g.count++
	if r.Subject != "" && len(g.examples) < maxExamples {
		g.examples = append(g.examples, inert(subject.Readable(r.Subject)))
	}
	return !isFlood && !slices.Contains([]events.Kind{events.Suspect, events.ManyFailures, events.Quota}, events.Kind(r.Action))
}

func (d *digest) text(node string) string {
	lines := []string{"iplock on " + inert(node) + ":"}
	rest := d.total
	for _, g := range d.groups {
		lines = append(lines, "• "+g.text())
		rest -= g.count
	}
	if rest > 0 {
		lines = append(lines, fmt.Sprintf("• and %d more events", rest))
	}
	return strings.Join(lines, "\n")
}

var headlines = map[events.Kind]string{
	events.Ban: "Banned", events.WouldBan: "Shadow mode would have banned", events.Suspect: "Suspected takeover",
	events.ManyFailures: "Many failures without a login",
	events.AttackStart:  "An attack has started", events.AttackEnd: "The attack has ended",
	events.Degraded: "Redis is unreachable", events.Recovered: "Redis is back", events.Error: "A script has failed",
}

func (g *group) text() string {
	r := &g.first
	text := headlines[events.Kind(r.Action)]
	if r.Percent > 0 {
		text = fmt.Sprintf("Used %d%% of the quota", r.Percent)
	}
	if r.Operator != "" || text == "" {
		text = inert(cmp.Or(r.Operator, "iplock")) + " did " + strings.ReplaceAll(r.Action, "_", " ")
	}
	if r.Scene != "" {
		text += " (" + strings.TrimSuffix(r.Scene+"/"+r.Rule, "/") + ")"
	}
	if g.count > 1 {
		text += fmt.Sprintf(", %d times", g.count)
	}
	if len(g.examples) > 0 {
		text += ": " + strings.Join(g.examples, ", ")
	}
	if len(g.examples) > 0 && g.count > len(g.examples) {
		text += " and others"
	}
	if g.count > 1 {
		return text
	}
	if !r.Until.IsZero() && r.Percent == 0 {
		text += " for " + policy.FormatDuration(r.Until.Sub(r.Time).Round(time.Second))
	}
	detail, _, _ := strings.Cut(r.Detail, "\n")
	if why := cmp.Or(r.Reason, detail); why != "" {
		text += " – " + inert(why)
	}
	return text
}

// lookalikes replace what some chat takes for a mention, a link or markup, whatever it is told.
var lookalikes = strings.NewReplacer(
	"@", "＠", "<", "‹", ">", "›", "&", "＆", "[", "［", "]", "］", "*", "∗", "`", "ˋ", "~", "∼", "#", "＃", "://", ":∕∕", "www.", "www․",
)

// inert makes someone's text into one short line that is only text.
func inert(text string) string {
	printable := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, fmt.Sprintf("%.120s", text))
	return lookalikes.Replace(printable)
}
