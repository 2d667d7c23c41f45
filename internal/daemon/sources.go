package daemon

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/config"
	"github.com/iplock/iplock/internal/front/api"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/logs/feed"
	"github.com/iplock/iplock/internal/node"
)

// reopenPause comes after a log could not be followed.
const reopenPause = 5 * time.Second

// sources are the logs that the daemon follows itself.
type sources struct {
	node    *node.Node
	count   func(context.Context, api.Logged) (api.Counted, error)
	dataDir string
	stop    context.CancelFunc
	running sync.WaitGroup
}

func newSources(gate *httpgate.Gate, dataDir string) *sources {
	return &sources{node: gate.Node, count: api.Direct(gate), dataDir: dataDir, stop: func() {}}
}

// replace loses no line, since each source goes on from its saved position.
func (s *sources) replace(file *config.File) {
	s.close()
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	host, _ := os.Hostname() // it only tells one machine's logs from another's
	paths := map[string][]string{}
	for i, source := range file.Sources {
		settings := feed.Config{
			Formats: file.Formats[i], Scene: cmp.Or(source.Scene, "login"), PreferUsual: source.Scene == "",
			Host: host, MaxAge: feed.DefaultMaxAge, Send: s.send, Log: s.node.Log,
			Header: func() string { return s.node.Plan().Resolver.Header() },
		}
		reader := source.Reader()
		log := feed.Log{Path: source.Path, Except: paths[reader], Unit: source.Journal, JournalDir: source.JournalDir, DataDir: s.dataDir, Reader: reader}
		if source.Path != "" {
			paths[reader] = append(paths[reader], source.Path)
		}
		name := source.Path + source.Journal
		if source.Scene != "" {
			name += " (" + source.Scene + ")"
		}
		s.follow(ctx, name, func() (*feed.Feeder, error) { return feed.Open(settings, name, log) })
	}
}

// follow returns once the log is open, so that no later line is missed. If that fails it keeps
// trying, since one log that is missing must not leave the other services unguarded.
func (s *sources) follow(ctx context.Context, name string, open func() (*feed.Feeder, error)) {
	kind := "source " + name
	feeder, err := open()
	s.running.Go(func() {
		defer s.node.SetWarning(kind, "")
		for {
			if err == nil {
				s.node.SetWarning(kind, "")
				err = feeder.Run(ctx)
			}
			if err != nil {
				s.node.SetWarning(kind, "The log "+name+" is not followed: "+err.Error())
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(reopenPause):
			}
			feeder, err = open()
		}
	})
}

// send reports a stopped source as ended, so that doctor does not flag it: it has either left the config, or has its own warning.
func (s *sources) send(ctx context.Context, batch api.Logged) (api.Counted, error) {
	if batch.State == api.SourceStopped {
		batch.State = api.SourceEnded
	}
	return s.count(ctx, batch)
}

func (s *sources) close() {
	s.stop()
	s.running.Wait()
}
