// Package feed tells a daemon of the events in a live log.
package feed

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/iplock/iplock/internal/front/api"
	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/logs/follow"
	"github.com/iplock/iplock/internal/logs/format"
)

const (
	retryPause = 500 * time.Millisecond
	// The daemon hears from a quiet source this often, and its position is saved.
	quietInterval = 30 * time.Second
)

// Config is the same for all the sources of one command.
type Config struct {
	Formats format.Set
	// Scene takes the logins that name none. With PreferUsual, that of their format does if the policy has it.
	Scene       string
	PreferUsual bool
	// Header is the one that the policy believes, as which X-Forwarded-For is sent.
	Header string
	// MaxAge is how long a line may have waited and still count.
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
	for ctx.Err() == nil {
		lines, err := f.source.Read(ctx)
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			break
		}
		if errors.Is(err, follow.ErrStopped) {
			return err
		}
		f.noteSourceProblem(err)
		if err := f.feed(ctx, lines); err != nil {
			return err
		}
	}
	return nil
}

func (f *Feeder) feed(ctx context.Context, lines []follow.Line) error {
	batch := api.Logged{Source: f.name}
	for _, line := range lines {
		if event, ok := f.eventOf(line); ok {
			batch.Events = append(batch.Events, event)
		}
	}
	batch.Problem = f.problem()
	if batch.Problem != f.told && batch.Problem != "" {
		f.Log.Warn(batch.Problem)
	}
	if len(batch.Events) == 0 && batch.Problem == f.told && time.Since(f.toldAt) < quietInterval {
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
	times := f.connections.Times(&event)
	if line.Preamble { // its connection is now known, so later lines do not count its failure again
		return logged, false
	}
	if !line.Since.IsZero() && time.Since(cmp.Or(event.Time, line.Since)) > f.MaxAge {
		f.old += times
		return logged, false
	}
	// iplock's own 403s are known to the daemon; its 429s must not come back as the application's.
	if times == 0 || !event.IsLogin() && (event.Status == http.StatusTooManyRequests || event.Status == 0) {
		return logged, false
	}
	return f.describe(&event, times), true
}

func (f *Feeder) describe(event *logs.Event, times int) api.LoggedEvent {
	logged := api.LoggedEvent{Status: event.Status, Outcome: string(event.Outcome), PasswordFingerprint: event.Fingerprint, Times: times}
	logged.Peer = event.Peer.String()
	logged.Account = event.Account
	logged.Method = event.Method
	logged.Host = event.Host
	logged.Path = event.Path
	if event.Forwarded != "" {
		logged.SetHeader(f.Header, event.Forwarded)
	}
	if event.Prompted {
		logged.SetHeader("Referer", "logged") // that there was one is all that matters
	}
	if !event.IsLogin() {
		return logged
	}
	logged.Scenes = []string{cmp.Or(event.Scene, f.Scene)}
	if f.PreferUsual && event.Scene == "" && event.UsualScene != "" {
		logged.Scenes = []string{event.UsualScene, f.Scene}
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
	if rest.IsUnauthorized(err) {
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
