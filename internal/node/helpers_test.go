package node

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/policy"
)

func TestAHelperThatFallsSilentIsMissedUntilItsSuccessorStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, err := Start(policy.Default(), Config{Logger: slog.New(slog.DiscardHandler)})
		expect.NoError(t, err)
		defer n.Close()
		stopped := func() int {
			id, report := n.Report()
			return strings.Count(fmt.Sprint(nodes.Diagnose(map[string]nodes.Report{id: report})), "has stopped")
		}
		n.NoteHelper(nodes.Helper{Kind: nodes.Watch, Host: "a", Source: "old.log"})
		n.NoteHelper(nodes.Helper{Kind: nodes.Firewall, Host: "a"})
		time.Sleep(10 * time.Second)
		expect.Equal(t, "after a pause", stopped(), 0)
		time.Sleep(10 * time.Second)
		expect.Equal(t, "after a silence", stopped(), 2)
		n.NoteHelper(nodes.Helper{Kind: nodes.Watch, Host: "b", Source: "old.log"})
		expect.Equal(t, "with a watch on another machine", stopped(), 2)
		n.NoteHelper(nodes.Helper{Kind: nodes.Watch, Host: "a", Source: "new.log"})
		expect.Equal(t, "with a successor", stopped(), 1)
	})
}
