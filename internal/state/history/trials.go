package history

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/base/frequent"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/store"
)

const (
	trialTable store.Table = "trials"
	// trialLife is how long a node's part of a trial is kept after it last grew.
	trialLife = 30 * 24 * time.Hour
	// SampleSize subjects of a trial are counted exactly.
	SampleSize   = 1000
	mostFrequent = 100
)

// TrialID names a rule as it is written. Its JSON is a stored format.
type TrialID struct {
	Scene string `json:"scene"`
	// Rule is the reason, if a list would have refused.
	Rule    string `json:"rule"`
	Edition uint32 `json:"edition"`
}

// Trial is what a rule in shadow mode would have refused, on one node or on all. Its JSON is a stored format.
type Trial struct {
	TrialID
	Since time.Time `json:"since"`
	Times int64     `json:"times"`
	// Sample has each subject's times. Past [SampleSize] it keeps those with the lowest
	// hashes, so that it is a fair sample, and the same one on every node.
	Sample   map[string]int64 `json:"sample"`
	IsSample bool             `json:"is_sample,omitempty"`
	// Frequent has the most refused subjects, also those outside the sample. Their counts are lower bounds.
	Frequent []frequent.Count `json:"frequent"`
}

func hashOf(who string) uint64 { return subject.Hash([]byte(who)) }

// shrink cuts the sample down to its size, and returns the highest hash that it still takes.
func (t *Trial) shrink() (highest uint64) {
	if len(t.Sample) <= SampleSize {
		return math.MaxUint64
	}
	var hashes []uint64
	for who := range t.Sample {
		hashes = append(hashes, hashOf(who))
	}
	slices.Sort(hashes)
	highest = hashes[SampleSize-1]
	maps.DeleteFunc(t.Sample, func(who string, _ int64) bool { return hashOf(who) > highest })
	t.IsSample = true
	return highest
}

func (t *Trial) add(other *Trial) {
	if other.Since.Before(t.Since) {
		t.Since = other.Since
	}
	t.Times += other.Times
	for who, times := range other.Sample {
		t.Sample[who] += times
	}
	t.IsSample = t.IsSample || other.IsSample
	t.shrink()
	t.Frequent = frequent.Top(append(t.Frequent, other.Frequent...), mostFrequent)
}

// forget removes a subject, such as account:ann, and reports whether it was there.
func (t *Trial) forget(who string) bool {
	before := len(t.Sample) + len(t.Frequent)
	maps.DeleteFunc(t.Sample, func(other string, _ int64) bool { return isPartOf(who, other) })
	t.Frequent = slices.DeleteFunc(t.Frequent, func(count frequent.Count) bool { return isPartOf(who, count.Subject) })
	return len(t.Sample)+len(t.Frequent) < before
}

// Trials are this node's. They are safe for concurrent use.
type Trials struct {
	mu      sync.Mutex
	running map[TrialID]*runningTrial
}

type runningTrial struct {
	Trial
	counter frequent.Counter[string]
	// highest is the hash above which no subject enters the sample.
	highest uint64
	saved   int64 // Times at the last save
}

// Note counts one event that only shadow mode let in.
func (t *Trials) Note(id TrialID, who string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	trial := t.running[id]
	if trial == nil {
		trial = &runningTrial{Trial: Trial{TrialID: id, Since: now.UTC(), Sample: map[string]int64{}}, highest: math.MaxUint64}
		if t.running == nil {
			t.running = map[TrialID]*runningTrial{}
		}
		t.running[id] = trial
	}
	trial.Times++
	trial.counter.Add(who)
	if hashOf(who) <= trial.highest {
		trial.Sample[who]++
		trial.highest = min(trial.highest, trial.shrink())
	}
}

// Save writes the trials that have grown, as this node's part of each.
func (t *Trials) Save(ctx context.Context, records store.Records, node uint64) error {
	items, times := t.unsaved(node)
	if len(items) == 0 {
		return nil
	}
	if err := records.SwapAll(ctx, trialTable, items); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, saved := range times {
		t.running[id].saved = saved
	}
	return nil
}

func (t *Trials) unsaved(node uint64) (items []store.Item, times map[TrialID]int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	times = map[TrialID]int64{}
	for id, trial := range t.running {
		if trial.saved == trial.Times {
			continue
		}
		times[id] = trial.Times
		trial.Frequent = frequent.Top(frequent.Counts(func(who string) string { return who }, trial.counter), mostFrequent)
		text, _ := json.Marshal(trial.Trial) // plain data always encodes
		key := fmt.Sprintf("%s %s %x %x", id.Scene, id.Rule, id.Edition, node)
		items = append(items, store.Item{Key: key, Value: string(text), TTL: trialLife, Revision: store.AnyRevision, IsExpendable: true})
	}
	return items, times
}

// ReadTrials joins the parts of all nodes, also of those that have stopped.
func ReadTrials(ctx context.Context, records store.Records) (map[TrialID]*Trial, error) {
	table, err := records.Changes(ctx, trialTable, store.Cursor{})
	joined := map[TrialID]*Trial{}
	for _, item := range table.Items {
		part := new(Trial)
		if json.Unmarshal([]byte(item.Value), part) != nil || part.Sample == nil {
			continue
		}
		if earlier := joined[part.TrialID]; earlier != nil {
			part.add(earlier)
		}
		joined[part.TrialID] = part
	}
	return joined, err
}

// Erase takes a subject out of this node's trials, and out of the saved ones.
func (t *Trials) Erase(ctx context.Context, records store.Records, who string) error {
	t.mu.Lock()
	for _, trial := range t.running {
		trial.forget(who)
		maps.DeleteFunc(trial.counter, func(other string, _ int64) bool { return isPartOf(who, other) })
	}
	t.mu.Unlock()
	return editSaved(ctx, records, trialTable, func(trial *Trial) bool { return trial.forget(who) })
}

func isPartOf(part, whole string) bool {
	return slices.Contains(strings.Split(whole, string(subject.Separator)), part)
}
