package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/policy"
)

func TestAFloodIsOneDigestAndAFailedOneIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, err := node.Start(policy.Default(), node.Config{Logger: slog.New(slog.DiscardHandler)})
		expect.NoError(t, err)
		defer n.Close()
		sent := make(chan string, 100)
		failures := 0
		notifier := New(n, "mail")
		notifier.SetTarget(&Target{Scenes: []string{"ssh"}, Pause: time.Minute, Retries: true, Send: func(_ context.Context, digest Digest) error {
			if digest.Total == 3000 && failures == 0 {
				failures++
				return errors.New("the server is down")
			}
			sent <- fmt.Sprint(len(digest.Bans), " of ", digest.Total)
			return nil
		}})
		go notifier.Run(t.Context())
		ban := func(times int, scene string) {
			for range times {
				n.Events.Publish(events.Event{Kind: events.Ban, Scene: scene})
			}
			synctest.Wait()
		}
		warnings := func() string {
			_, report := n.Report()
			return strings.Join(report.Warnings, "")
		}

		ban(1, "ssh")
		ban(1, "mail")
		expect.Equal(t, "the first", <-sent, "1 of 1")
		for range 30 {
			ban(100, "ssh")
			time.Sleep(time.Second)
		}
		time.Sleep(40 * time.Second)
		expect.Contains(t, warnings(), "the server is down")
		expect.Equal(t, "the flood", <-sent, "2000 of 3000")
		time.Sleep(time.Hour)
		expect.Equal(t, "further digests", len(sent), 0)
		expect.Equal(t, "warnings", warnings(), "")
	})
}

var typed = audit.Record{Subject: "account:a%0D%0ABcc:%20x@example.org%0D%0A.%0D%0A$(reboot)", Scene: "login", Rule: "account", Reason: "/a\r\nTo: y@example.org"}

func TestAClientsTextStaysTextInAMail(t *testing.T) {
	digest := Digest{Node: "web", Bans: []audit.Record{typed}, Total: 1}
	expect.Equal(t, "the subject", headline(digest), "iplock on web: 1 ban")
	expect.Contains(t, body(digest), `$(reboot)"`, `"/a\r\nTo: y@example.org"`)
	expect.Equal(t, "lines", strings.Count(body(digest), "\n"), 4)
}

func TestACommandGetsTheBansAndNoSecret(t *testing.T) {
	t.Setenv("IPLOCK_API_TOKEN", "hush")
	path := filepath.Join(t.TempDir(), "got")
	target, err := Command([]string{"sh", "-c", `{ env; cat; } > "$0"; echo no disk >&2; exit 3`, path})
	expect.NoError(t, err)
	err = target.Send(t.Context(), Digest{Bans: []audit.Record{{Subject: "203.0.113.7", IP: "203.0.113.7"}, typed, {Subject: "2001:db8::/64", IP: "2001:db8::1"}}, Total: 3})
	expect.Contains(t, fmt.Sprint(err), "exit status 3", "no disk")
	got, _ := os.ReadFile(path)
	expect.Contains(t, string(got), "BAN_ADDRESSES=203.0.113.7 2001:db8::/64\n", "BAN_COUNT=3\n", `"reason":"/a\r\nTo: y@example.org"`)
	expect.Equal(t, "the token is there", strings.Contains(string(got), "hush"), false)
}
