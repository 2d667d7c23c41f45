// Package feed tells a daemon of the events in a live log.
package feed

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"io"
	"log/slog"
	"net"
	"time"

	"golang.org/x/time/rate"

	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/api"
	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/logs/follow"
	"github.com/iplock/iplock/internal/logs/format"
	"github.com/iplock/iplock/internal/state/nodes"
)

const (
	retryPause = 500 * time.Millisecond
	maxCounted = 10_000
	// zoneGap is the most by which a line that was just written can seem old, if its time is in another zone and does not say so.
	zoneGap = 26 * time.Hour
)

// DefaultMaxAge is a usual window of a rule.
const DefaultMaxAge = 10 * time.Minute

// Config says how a source's lines are read, and where they go.
type Config struct {
	Formats format.Set
	// Scene takes the logins that name none. With PreferUsual, that of their format does if the policy has it.
	Scene       string
	PreferUsual bool
	// Header returns the one that the policy believes, as which X-Forwarded-For is sent.
	Header func() string
	// Host names this machine, for doctor.
	Host string
	// MaxAge is how old a line may be and still count.
	MaxAge time.Duration
	Send   func(context.Context, api.Logged) (api.Counted, error)
	Log    *slog.Logger
}

// Feeder carries one source's events to the daemon.
type Feeder struct {
	Config
	name   string
	source follow.Source
	// bookmark is empty for a source without a position.
	bookmark follow.Bookmark

	readers     map[string]*reader
	connections logs.Connections
	// counted has the time at which each of the latest events' lines was read, by its hash.
	counted *recent.Map[uint64, time.Time]
	seed    maphash.Seed
	// sourceProblem is why some of the source cannot be read just now.
	sourceProblem   string
	sourceProblemAt time.Time
	// told is the last that the daemon was told of the source's problems.
	told      string
	toldAt    time.Time
	delivered follow.Position

	fed, skipped, old        int
	skipWarning, saveWarning rate.Sometimes
}

// New returns a feeder that owns the source.
func New(config Config, name string, source follow.Source, bookmark follow.Bookmark) *Feeder {
	config.Log = config.Log.With("source", name)
	return &Feeder{
		Config: config, name: name, source: source, bookmark: bookmark, delivered: source.Position(),
		readers: map[string]*reader{}, connections: logs.NewConnections(),
		counted: recent.New[uint64, time.Time](maxCounted), seed: maphash.MakeSeed(),
		skipWarning: rate.Sometimes{Interval: time.Minute}, saveWarning: rate.Sometimes{Interval: time.Hour},
	}
}

// Run feeds until ctx or the source ends. It returns an error only if no later line could fare better.
func (f *Feeder) Run(ctx context.Context) error {
	defer f.source.Close()
	defer func() {
		f.save(f.delivered)
		f.Log.Info("stopped", "events", f.fed, "skipped", f.skipped, "too_old", f.old)
	}()
	f.save(f.delivered)
	err := f.follow(ctx)
	last := api.Logged{Source: f.name, Host: f.Host, State: api.SourceStopped}
	if errors.Is(err, io.EOF) {
		last.State = api.SourceEnded
		err = nil
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = f.Send(grace, last) // or else the daemon notices the silence
	return err
}

func (f *Feeder) follow(ctx context.Context) error {
	// The first call has no events. It finds a wrong token or scene before any line is lost to that.
	if err := f.deliver(ctx, api.Logged{Source: f.name, Host: f.Host, Scenes: f.neededScenes()}); err != nil {
		return err
	}
	for ctx.Err() == nil {
		lines, err := f.source.Read(ctx)
		if ctx.Err() != nil {
			break
		}
		if errors.Is(err, io.EOF) || errors.Is(err, follow.ErrStopped) {
			return err
		}
		f.noteSourceProblem(err)
		if err := f.feed(ctx, lines); err != nil {
			return err
		}
	}
	return nil
}

// neededScenes are those that the operator has named: by a flag, or else in formats.
func (f *Feeder) neededScenes() []string {
	if !f.PreferUsual {
		return []string{f.Scene}
	}
	return f.Formats.OwnScenes()
}

func (f *Feeder) feed(ctx context.Context, lines []follow.Line) error {
	batch := api.Logged{Source: f.name, Host: f.Host}
	for _, line := range lines {
		if event, ok := f.eventOf(line); ok {
			batch.Events = append(batch.Events, event)
		}
	}
	batch.Problem = f.problem()
	if batch.Problem != f.told && batch.Problem != "" {
		f.Log.Warn(batch.Problem)
	}
	if len(batch.Events) == 0 && batch.Problem == f.told && time.Since(f.toldAt) < nodes.Interval {
		f.delivered = f.source.Position()
		return nil
	}
	f.told = batch.Problem
	f.toldAt = time.Now()
	return f.deliver(ctx, batch)
}

func (f *Feeder) eventOf(line follow.Line) (logged api.LoggedEvent, ok bool) {
	var event logs.Event
	err := f.readerOf(line.Log).parse(line, &event)
	if errors.Is(err, logs.ErrNoEvent) || err != nil && line.Preamble {
		return logged, false
	}
	if err != nil {
		f.skip(err)
		return logged, false
	}
	if f.isRepeat(line) {
		return logged, false
	}
	times := f.connections.Times(&event)
	if line.Preamble { // its connection is now known, so later lines do not count its failure again
		return logged, false
	}
	if f.isOld(line, &event) {
		f.old += times
		return logged, false
	}
	if times == 0 || event.IsOwnRefusal() || event.Call != "" { // a call was answered when it was made
		return logged, false
	}
	return f.describe(&event, times), true
}

// isRepeat finds an event again in a log that has lost the very lines by which its place was known.
func (f *Feeder) isRepeat(line follow.Line) bool {
	firstRead := f.counted.Keep(maphash.String(f.seed, line.Text), time.Now())
	return firstRead.Before(line.Replaced)
}

// isOld keeps a week's typos from arriving as one attack.
func (f *Feeder) isOld(line follow.Line, event *logs.Event) bool {
	written := cmp.Or(event.Time, line.Since)
	maxAge := f.MaxAge
	if line.Since.IsZero() && !event.HasZone {
		maxAge += zoneGap
	}
	if line.AsNew || written.IsZero() || time.Since(written) <= maxAge {
		return false
	}
	if justCame := line.Since.IsZero() || time.Since(line.Since) < f.MaxAge; justCame {
		f.noteSourceProblem(errors.New("lines that are older than --max-age have come, and do not count: if they are new, check their clock and TZ"))
	}
	return true
}

func (f *Feeder) describe(event *logs.Event, times int) api.LoggedEvent {
	logged := api.LoggedEvent{Status: event.Status, Outcome: string(event.Outcome), PasswordFingerprint: event.Fingerprint, Times: times}
	logged.Peer = event.Peer.String()
	logged.Account = event.Account
	logged.Attrs = event.Attrs
	logged.Method = event.Method
	logged.Host = event.Host
	logged.Path = event.Path
	if event.Forwarded != "" {
		logged.SetHeader(f.Header(), event.Forwarded)
	}
	if event.Prompted {
		logged.SetHeader("Referer", "logged") // that there was one is all that matters
	}
	if !event.IsLogin() {
		return logged
	}
	logged.Scenes = []string{cmp.Or(event.Scene, f.Scene)}
	if f.PreferUsual {
		logged.Scenes = event.Scenes(f.Scene)
	}
	return logged
}

// deliver waits for a daemon that is down. So that nothing counts twice, it saves the position
// before it sends, and never resends a call that may have arrived.
func (f *Feeder) deliver(ctx context.Context, batch api.Logged) error {
	began := time.Now()
	for waited := false; ; waited = true {
		f.save(f.source.Position())
		counted, err := f.Send(context.WithoutCancel(ctx), batch)
		if failed, _ := errors.AsType[*net.OpError](err); failed == nil || failed.Op != "dial" {
			f.delivered = f.source.Position()
			return f.noteAnswer(batch, counted, err)
		}
		f.save(f.delivered)
		if !waited {
			f.Log.Warn("waiting for the daemon", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retryPause):
		}
		if time.Since(began) > f.MaxAge {
			f.old += len(batch.Events)
			batch.Events = nil
		}
	}
}

func (f *Feeder) noteAnswer(batch api.Logged, counted api.Counted, err error) error {
	if rest.IsUnauthorized(err) || lacksScene(err) {
		return err
	}
	if err != nil {
		f.skipped += len(batch.Events)
		f.Log.Warn("the daemon did not confirm some events, and they are not sent again", "events", len(batch.Events), "error", err)
		return nil
	}
	f.fed += counted.Events
	for _, rejected := range counted.Rejected {
		if rejected.Field == "scene" {
			f.noteSourceProblem(errors.New("its logins are not counted: " + rejected.Detail))
		}
		f.skip(errors.New(rejected.Detail))
	}
	return nil
}

// lacksScene takes the error of a daemon that was called, or of one in this process.
func lacksScene(err error) bool {
	problem, _ := errors.AsType[*rest.Problem](err)
	invalid, _ := errors.AsType[*decision.InputError](err)
	return problem != nil && problem.Field == "scenes" || invalid != nil && invalid.Field == "scenes"
}

func (f *Feeder) skip(err error) {
	f.skipped++
	f.skipWarning.Do(func() { f.Log.Warn("a line was skipped", "reason", err, "skipped_so_far", f.skipped) })
}

func (f *Feeder) save(position follow.Position) {
	if f.bookmark == "" {
		return
	}
	if err := f.bookmark.Save(position); err != nil {
		f.saveWarning.Do(func() {
			f.Log.Warn("the position cannot be saved, so a restart will not go on from it: give a writable --data", "error", err)
		})
	}
}
