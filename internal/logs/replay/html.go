package replay

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"time"

	"github.com/iplock/iplock/policy"
)

const shownBans = 200

//go:embed report.html
var reportHTML string

var page = template.Must(template.New("report").Funcs(template.FuncMap{
	"duration": policy.FormatDuration,
	"time":     func(t time.Time) string { return t.Format(time.DateTime) },
}).Parse(reportHTML))

// bar has its heights in percent.
type bar struct {
	Label, Title  string
	Plain, Marked float64
}

type chart struct {
	*Distribution
	Bars []bar
}

// WriteHTML writes one page that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	view := struct {
		*Report
		Timeline      []bar
		Step          time.Duration
		Highest       int
		Charts        []chart
		FirstBans     []Ban
		FirstSuspects []Suspect
	}{Report: r, Step: r.timeline.step, FirstBans: r.Bans[:min(shownBans, len(r.Bans))], FirstSuspects: r.Suspects[:min(shownBans, len(r.Suspects))]}
	for _, b := range r.timeline.buckets {
		view.Highest = max(view.Highest, b[0]+b[1])
	}
	for i, b := range r.timeline.buckets {
		at := r.timeline.start.Add(time.Duration(i) * r.timeline.step).Format(time.DateTime)
		view.Timeline = append(view.Timeline, bar{
			Title: fmt.Sprintf("%s: %d allowed, %d refused", at, b[0], b[1]), Plain: percent(b[0], view.Highest), Marked: percent(b[1], view.Highest),
		})
	}
	for _, d := range r.distributions {
		if len(d.Peaks) > 0 {
			view.Charts = append(view.Charts, chartOf(d))
		}
	}
	return page.Execute(w, view)
}

func chartOf(d *Distribution) chart {
	c, peaks, highest := chart{Distribution: d}, d.Sorted(), 0
	bins := Histogram(peaks)
	for _, bin := range bins {
		highest = max(highest, bin.Subjects)
	}
	for _, bin := range bins {
		over := 0
		for _, peak := range peaks[:bin.Subjects] {
			if d.actsOn(peak.Count) {
				over++
			}
		}
		peaks = peaks[bin.Subjects:]
		c.Bars = append(c.Bars, bar{Label: bin.String(), Title: fmt.Sprint(bin.Subjects), Plain: percent(bin.Subjects-over, highest), Marked: percent(over, highest)})
	}
	return c
}

// percent keeps a small part visible.
func percent(part, whole int) float64 {
	if part == 0 {
		return 0
	}
	return max(1, float64(1000*part/whole)/10)
}
