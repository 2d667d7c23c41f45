package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/logs"
)

const retryPause = time.Second

// feeder tells a daemon of a log's events.
type feeder struct {
	client
	scene, header string
	log           *slog.Logger
	fed, skipped  int
	skipWarning   rate.Sometimes
}

func watchCommand() *cobra.Command {
	f := feeder{
		client:      client{flag: "--daemon", signInAdvice: "set IPLOCK_API_TOKEN as it is set for the daemon"},
		skipWarning: rate.Sometimes{Interval: time.Minute},
	}
	var options logs.Options
	var fromStart bool
	cmd := &cobra.Command{
		Use: "watch FILE", Short: "Follow a live log and feed a running daemon",
		Args: cobra.MatchAll(cobra.ExactArgs(1), func(*cobra.Command, []string) error { return options.Check() }),
		Long: `Follow a live access or sshd log through rotation, and tell a running daemon of each response or login.
This makes scanner bans work behind forward auth, which never sees responses. The token is IPLOCK_API_TOKEN.`,
		Example: "  iplock watch /var/log/nginx/access.log",
		RunE: func(cmd *cobra.Command, args []string) error {
			f.token, f.log = os.Getenv("IPLOCK_API_TOKEN"), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			isNew := f.awaitFile(cmd.Context(), args[0])
			follower, err := logs.Follow(args[0], options, fromStart || isNew)
			if err != nil {
				return err
			}
			f.log.Info("watching", "file", args[0], "daemon", f.url)
			err = follower.Run(cmd.Context(), func(event *logs.Event) error { return f.feed(cmd.Context(), event) }, f.skip)
			f.log.Info("stopped", "events", f.fed, "skipped", f.skipped)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.url, "daemon", cmp.Or(os.Getenv("IPLOCK_LISTEN"), "http://127.0.0.1:8470"), "`URL` of the daemon's --listen")
	flags.StringVar(&f.scene, "scene", "login", "the failures `scene` that takes logins")
	flags.StringVar(&f.header, "header", "X-Forwarded-For", "the policy's client_ip.header, as which the log's X-Forwarded-For is sent")
	flags.StringVar(&options.Format, "format", "", "nginx, apache, caddy, traefik or sshd (default: told from the content)")
	flags.BoolVar(&fromStart, "from-start", false, "also feed what is in the file already, as if it happened now")
	return cmd
}

// awaitFile waits for a log that its server has yet to create, as Caddy does at the first request.
func (f *feeder) awaitFile(ctx context.Context, path string) (waited bool) {
	for ; isMissing(path) && !isMissing(filepath.Dir(path)) && ctx.Err() == nil; waited = true {
		if !waited {
			f.log.Warn("the file does not exist; waiting for it", "file", path)
		}
		time.Sleep(retryPause)
	}
	return waited
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (f *feeder) skip(err error) {
	f.skipped++
	f.skipWarning.Do(func() { f.log.Warn("a line was skipped", "reason", err, "skipped_so_far", f.skipped) })
}

// feed returns an error only if no later line could fare better.
func (f *feeder) feed(ctx context.Context, event *logs.Event) error {
	// iplock's own 403s are known to the daemon; its 429s must not come back as the application's.
	if !event.IsLogin() && (event.Status == http.StatusTooManyRequests || event.Status == 0) {
		return nil
	}
	err := f.tell(ctx, event)
	problem, _ := errors.AsType[*rest.Problem](err)
	switch {
	case err == nil:
		f.fed++
	case problem != nil && (problem.Status == http.StatusUnauthorized || problem.Field == "scene"):
		return err
	case ctx.Err() == nil:
		f.skip(err)
	}
	return nil
}

type fedEvent struct {
	Scene   string            `json:"scene,omitempty"`
	Peer    string            `json:"peer"`
	Headers map[string]string `json:"headers,omitempty"`
	Account string            `json:"account,omitempty"`
	Method  string            `json:"method,omitempty"`
	Host    string            `json:"host,omitempty"`
	Path    string            `json:"path,omitempty"`
	Status  int               `json:"status,omitempty"`
	// The guess has been made, so a challenge must not keep it from being counted.
	ChallengePassed bool `json:"challenge_passed,omitempty"`
}

func (f *feeder) tell(ctx context.Context, event *logs.Event) error {
	body := fedEvent{Peer: event.Peer.String(), Account: event.Account, Method: event.Method, Host: event.Host, Path: event.Path, Status: event.Status}
	body.Headers = map[string]string{}
	if event.Forwarded != "" {
		body.Headers[f.header] = event.Forwarded
	}
	if event.Prompted {
		body.Headers["Referer"] = "logged" // that there was one is all that matters
	}
	if !event.IsLogin() {
		_, err := deliver(ctx, f, "observe", body)
		return err
	}
	body.Scene, body.ChallengePassed = cmp.Or(event.Scene, f.scene), true
	attempt, err := deliver(ctx, f, "attempts", body)
	if attempt != "" {
		_, err = deliver(ctx, f, "attempts/settle", map[string]string{"attempt": attempt, "outcome": string(event.Outcome)})
	}
	return err
}

// deliver waits for a daemon that is down. It never resends a call that may have arrived, which could count twice.
func deliver[T any](ctx context.Context, f *feeder, path string, body T) (attempt string, err error) {
	for waited := false; ; waited = true {
		answer, err := post[struct{ Attempt string }](ctx, &f.client, path, body)
		if failed, _ := errors.AsType[*net.OpError](err); failed == nil || failed.Op != "dial" || ctx.Err() != nil {
			return answer.Attempt, err
		}
		if !waited {
			f.log.Warn("waiting for the daemon", "error", err)
		}
		time.Sleep(retryPause)
	}
}
