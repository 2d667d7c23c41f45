// Package tune recommends limits from what legitimate clients did in some logs.
package tune

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/logs/replay"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/policy"
)

const (
	minSubjects = 20
	// maxClients that a limit would refuse are counted.
	maxClients = 500_000
	// A rule by scene has one subject, so its events are counted instead.
	minSceneEvents = 200
	// The recommendation is the lowest multiple of the normal peak, in this range, that refuses no real client.
	leastMultiple, mostMultiple = 3, 5
)

// Result is the advice for every rule, and the policy that follows it.
type Result struct {
	Files          []logs.FileReport `json:"files"`
	Clients        int               `json:"clients"`
	HostileClients int               `json:"hostile_clients"`
	Rules          []*Advice         `json:"rules"`
	Policy         policy.Policy     `json:"-"`
}

// Advice is for one rule.
type Advice struct {
	Scene  string `json:"scene"`
	Rule   string `json:"rule"`
	Limit  int    `json:"limit"`
	Window string `json:"window"`
	// Subjects look legitimate, and Histogram is of their busiest windows.
	Subjects   int          `json:"subjects"`
	Histogram  []replay.Bin `json:"histogram"`
	NormalPeak int          `json:"normal_peak"`
	Candidates []*Candidate `json:"candidates"`
	// Recommended is 0 if there is too little data, and TooLittle then says what is lacking.
	Recommended int    `json:"recommended"`
	TooLittle   string `json:"too_little_data,omitempty"`

	source policy.Rule
}

// Candidate is what the rule alone would have done under another limit.
type Candidate struct {
	Limit           int `json:"limit"`
	ClientsRefused  int `json:"real_clients_refused"`
	HostileAdmitted int `json:"hostile_events_admitted"`

	trial   *replay.Trial
	refused map[netip.Prefix]bool
}

type tuner struct {
	Result
	read     replay.Input
	resolver *replay.Player
	judge    replay.Judge
	span     time.Duration
}

// Passes is how often [Run] reads the logs.
const Passes = 3

// Run reads the logs three times: to judge the clients, to measure the legitimate ones, and to try limits.
func Run(p policy.Policy, read replay.Input) (*Result, error) {
	t := &tuner{Result: Result{Policy: plan.Clone(p)}, read: read, judge: replay.Judge{}}
	for _, pass := range []func() error{t.judgeClients, t.measure, t.tryCandidates} {
		if err := pass(); err != nil {
			return nil, err
		}
	}
	for client := range t.judge {
		t.Clients++
		if t.judge.IsHostile(client) {
			t.HostileClients++
		}
	}
	for _, advice := range t.Rules {
		t.recommend(advice)
	}
	return &t.Result, t.Policy.Validate()
}

func (t *tuner) clientOf(event *logs.Event) netip.Prefix {
	return t.resolver.Plan().ClientOf(t.resolver.Client(event))
}

func (t *tuner) judgeClients() (err error) {
	if t.resolver, err = replay.NewPlayer(t.Policy, nil); err != nil {
		return err
	}
	var first time.Time
	t.Files, err = t.read(func(event *logs.Event) {
		if first.IsZero() {
			first = event.Time
		}
		t.span = max(t.span, event.Time.Sub(first))
		t.judge.Note(t.clientOf(event), event, t.resolver.Outcome(event))
	})
	return err
}

func (t *tuner) measure() error {
	gauge, err := replay.NewGauge(t.Policy)
	if err != nil {
		return err
	}
	_, err = t.read(func(event *logs.Event) {
		if !t.judge.IsHostile(t.clientOf(event)) {
			gauge.Play(event)
		}
	})
	for _, d := range gauge.Distributions() {
		peaks := d.Sorted()
		normal := standApart(peaks)
		for _, peak := range peaks[normal:] {
			t.judge.Mark(t.resolver.Plan().ClientOf(peak.Client))
		}
		t.Rules = append(t.Rules, t.advise(d, peaks[:normal]))
	}
	return err
}

func (t *tuner) advise(d *replay.Distribution, peaks []replay.Peak) *Advice {
	r := d.Rule
	a := &Advice{
		Scene: d.Scene, Rule: r.Name, Limit: r.Limit, Window: policy.FormatDuration(r.Window), source: r,
		Subjects: len(peaks), Histogram: replay.Histogram(peaks),
	}
	switch everyone := r.By[0] == policy.ByScene; {
	case !everyone && len(peaks) < minSubjects:
		a.TooLittle = fmt.Sprintf("it counted %d subjects that look legitimate, and %d are needed", len(peaks), minSubjects)
	case everyone && d.Events < minSceneEvents:
		a.TooLittle = fmt.Sprintf("it counted %d events, and %d are needed", d.Events, minSceneEvents)
	case t.span < r.Window/2:
		a.TooLittle = fmt.Sprintf("the logs cover %s, under half of its window", policy.FormatDuration(t.span.Round(time.Second)))
	default:
		a.NormalPeak = max(1, peaks[(len(peaks)*99+99)/100-1].Count)
		limits := []int{r.Limit}
		for _, multiple := range []int{1, 2, 3, 4, 5, 10} {
			limits = append(limits, a.limitAt(multiple))
		}
		for _, limit := range slices.Compact(slices.Sorted(slices.Values(limits))) {
			a.Candidates = append(a.Candidates, &Candidate{Limit: limit, refused: map[netip.Prefix]bool{}})
		}
	}
	return a
}

func (a *Advice) limitAt(multiple int) int { return min(multiple*a.NormalPeak, a.source.MaxLimit()) }

// withLimit scales a bucket's burst along.
func withLimit(r policy.Rule, limit int) policy.Rule {
	if r.Burst > 0 {
		r.Burst = max(1, r.Burst*limit/r.Limit)
	}
	r.Limit = limit
	return r
}

func (t *tuner) tryCandidates() error {
	trials, err := replay.NewTrials(t.Policy)
	if err != nil {
		return err
	}
	var all []*Candidate
	for _, a := range t.Rules {
		for _, c := range a.Candidates {
			c.trial = trials.Add(a.Scene, withLimit(a.source, c.Limit))
			all = append(all, c)
		}
	}
	_, err = t.read(func(event *logs.Event) {
		client := t.clientOf(event)
		hostile := t.judge.IsHostile(client)
		trials.Play(event)
		for _, c := range all {
			c.note(client, hostile)
		}
	})
	return err
}

// note takes what the trial made of the last event.
func (c *Candidate) note(client netip.Prefix, hostile bool) {
	switch {
	case hostile && c.trial.Counted && !c.trial.Refused:
		c.HostileAdmitted++
	case !hostile && (c.trial.Refused || c.trial.BannedEverywhere) && len(c.refused) < maxClients:
		c.refused[client] = true
		c.ClientsRefused = len(c.refused)
	}
}

func (t *tuner) recommend(a *Advice) {
	for multiple := leastMultiple; multiple <= mostMultiple && a.TooLittle == ""; multiple++ {
		a.Recommended = a.limitAt(multiple)
		if slices.ContainsFunc(a.Candidates, func(c *Candidate) bool { return c.Limit == a.Recommended && c.ClientsRefused == 0 }) {
			break
		}
	}
	if a.source.KeepOnSuccess && a.Recommended > 0 { // a day's budget must outlast a bad day, which the logs may not have
		a.Recommended = max(a.Recommended, a.source.Limit)
	}
	rules := t.Policy.Scenes[a.Scene].Rules
	if i := slices.IndexFunc(rules, func(r policy.Rule) bool { return r.Name == a.Rule }); a.Recommended > 0 {
		rules[i] = withLimit(rules[i], a.Recommended)
	}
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

// Method says how clients are judged, for the report.
const Method = `A client is taken for hostile if it
  - failed to log in three times or more, and four times as often as it succeeded;
  - was answered 400 to 499 on most of five or more requests (the first 400 that a page led to, or a
    user who had logged in made, are forgiven), or on a path that scanners try, such as /.env;
  - posted to xmlrpc.php five times or more; or
  - stands apart: among the busiest tenth, above a gap of five times, and at 20 or more in a window.
The normal peak is the 99th percentile of the other subjects' busiest windows.`
