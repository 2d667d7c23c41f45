package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/iplock/iplock/internal/daemon"
	"github.com/iplock/iplock/internal/front/api"
	"github.com/iplock/iplock/internal/logs/feed"
)

// watcher is the flags of iplock watch.
type watcher struct {
	feed.Config
	daemon     client
	formats    formatFlags
	units      []string
	header     string
	journalDir string
	dataDir    string
	fromStart  bool
	// patterns are those of the files that have been opened.
	patterns []string
}

func watchCommand() *cobra.Command {
	w := watcher{daemon: client{flag: "--daemon", signInAdvice: "set IPLOCK_API_TOKEN as it is set for the daemon"}}
	cmd := &cobra.Command{
		Use: "watch [FILE...]", Short: "Follow live logs and feed a daemon on another machine",
		Long: `Follow logs through rotation, and tell a running daemon of each response or login in them.
FILE may be a glob in quotes, or - for standard input. After a restart it goes on where it stopped.
The token is IPLOCK_API_TOKEN. A daemon follows its own machine's logs itself: see sources in serve --config.`,
		Example: "  iplock watch --journal ssh '/var/log/nginx/*access.log' /var/log/mail.log",
		RunE:    w.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&w.daemon.url, "daemon", cmp.Or(os.Getenv("IPLOCK_LISTEN"), "http://127.0.0.1:8470"), "`URL` of the daemon's --listen")
	flags.StringArrayVar(&w.units, "journal", nil, "a systemd `unit` whose journal to follow; can be repeated")
	flags.StringVar(&w.journalDir, "journal-dir", "", "`folder` of the journal's files (default: this machine's journal)")
	flags.StringVar(&w.Scene, "scene", "login", "the failures `scene` that takes logins; unless it is given, ssh and mail take theirs if the policy has them")
	flags.StringVar(&w.header, "header", "X-Forwarded-For", "the policy's client_ip.header, as which the log's X-Forwarded-For is sent")
	flags.BoolVar(&w.fromStart, "from-start", false, "in a log that was never watched, and in a pipe, also feed the old lines, as if they happened now")
	flags.DurationVar(&w.MaxAge, "max-age", feed.DefaultMaxAge, "how old a line may be and still count")
	flags.StringVar(&w.dataDir, "data", os.Getenv("IPLOCK_DATA"), "`folder` in which to keep the positions (default: iplock in the user's state folder)")
	w.formats.register(cmd)
	return cmd
}

func (w *watcher) run(cmd *cobra.Command, paths []string) (err error) {
	if len(paths)+len(w.units) == 0 {
		return usagef("name a file, - for standard input, or --journal UNIT")
	}
	if w.MaxAge <= 0 {
		return usagef("--max-age must be above zero")
	}
	if w.Formats, err = w.formats.load(); err != nil {
		return err
	}
	w.Header = func() string { return w.header }
	w.PreferUsual = !cmd.Flags().Changed("scene")
	w.Host, _ = os.Hostname() // it only tells one machine's logs from another's
	w.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	w.daemon.token = os.Getenv("IPLOCK_API_TOKEN")
	w.Send = func(ctx context.Context, batch api.Logged) (api.Counted, error) {
		return post[api.Counted](ctx, &w.daemon, "logged", batch)
	}
	if w.dataDir == "" {
		if w.dataDir, err = daemon.DefaultDataDir(); err != nil {
			w.Log.Warn("positions are not kept", "error", err)
		}
	}
	if err := checkNamedOnce(paths, w.units); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	for i, name := range slices.Concat(paths, w.units) {
		feeder, err := w.open(cmd, name, i >= len(paths))
		if err != nil {
			stop()
			return cmp.Or(err, group.Wait())
		}
		w.Log.Info("watching", "source", name, "daemon", w.daemon.url)
		group.Go(func() error { return feeder.Run(ctx) })
	}
	return group.Wait()
}

// checkNamedOnce keeps a log's lines from counting twice.
func checkNamedOnce(paths, units []string) error {
	named := map[string]bool{}
	for _, path := range paths {
		matches, _ := doublestar.FilepathGlob(path) // opening it reports a bad pattern
		if len(matches) == 0 {
			matches = []string{path}
		}
		for _, match := range matches {
			match, _ = filepath.Abs(match)
			if target, err := filepath.EvalSymlinks(match); err == nil && len(matches) == 1 {
				match = target
			}
			if named[match] {
				return usagef("%s is named twice", match)
			}
			named[match] = true
		}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(units)))) < len(units) {
		return usagef("a unit is named twice")
	}
	return nil
}

func (w *watcher) open(cmd *cobra.Command, name string, isUnit bool) (_ *feed.Feeder, err error) {
	log := feed.Log{JournalDir: w.journalDir, FromStart: w.fromStart, DataDir: w.dataDir, Reader: w.daemon.base()}
	switch {
	case isUnit:
		log.Unit = name
	case name == "-":
		name = "standard input"
		log.Stream = cmd.InOrStdin()
	default:
		if name, err = filepath.Abs(name); err != nil {
			return nil, err
		}
		log.Path = name
		log.Except = slices.Clone(w.patterns)
		w.patterns = append(w.patterns, name)
	}
	return feed.Open(w.Config, name, log)
}
