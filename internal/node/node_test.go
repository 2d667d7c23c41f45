package node_test

import (
	"fmt"
	"log/slog"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/store/storetest"
	"github.com/iplock/iplock/policy"
)

func start(t *testing.T, shared store.Store) *node.Node {
	p := policy.Policy{Scenes: map[string]policy.Scene{"login": {Count: policy.Failures, Rules: []policy.Rule{
		{Name: "ip", By: []string{policy.ByIP}, Limit: 1, Window: time.Hour, Ban: []time.Duration{time.Hour}, BanScope: policy.BanAll},
	}}}}
	n, err := node.Start(p, node.Config{Shared: shared, Name: "one", Logger: slog.New(slog.DiscardHandler)})
	expect.NoError(t, err)
	t.Cleanup(n.Close)
	return n
}

func TestABanThatARetriedSettleStartsIsAnnouncedLikeAnyOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := storetest.NewScripted()
		n := start(t, shared)
		_, ticket, err := n.Engine.Begin(t.Context(), "login", &decision.Request{IP: netip.MustParseAddr("203.0.113.7")})
		expect.NoError(t, err)
		shared.Err = storetest.ErrDown
		_, err = n.Engine.Settle(ticket, decision.Failure)
		expect.NoError(t, err)
		shared.Err = nil
		n.Close() // which makes the last try

		records, _, _, err := audit.Read(t.Context(), shared, audit.Query{Limit: 10})
		expect.NoError(t, err)
		expect.Equal(t, "records", len(records), 1)
		expect.Contains(t, fmt.Sprint(records), "ban", "203.0.113.7", "site-wide", "one")
		expect.Equal(t, "site-wide bans on another node", len(start(t, shared).Entries.All()), 1)
	})
}

func TestANodeReportsWhileItRunsAndSaysWhenItStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := storetest.NewScripted()
		n := start(t, shared)
		id, _ := n.Report()
		running := func() bool {
			reports, err := nodes.Read(t.Context(), shared)
			expect.NoError(t, err)
			report, found := reports[id]
			return found && report.Running()
		}
		time.Sleep(nodes.Interval + time.Second)
		expect.Equal(t, "running", running(), true)
		n.Close()
		expect.Equal(t, "running after Close", running(), false)
	})
}

func TestAFullTableOfBansIsReportedAndLeavesRoomForResets(t *testing.T) {
	core, err := node.NewCore(policy.Default(), node.Config{})
	expect.NoError(t, err)
	n := &node.Node{Core: core} // without the workers, which would write all this to the store
	for i := range entries.MaxPerEffect {
		n.Entries.Publish(entries.Entry{Effect: entries.SiteBan, Subject: fmt.Sprintf("3fff:%x:%x::/64", i>>16, i&0xffff)})
		n.Entries.Publish(entries.Entry{Effect: entries.Revoked, Subject: fmt.Sprint("account:user", i), Scene: "login"})
	}
	_, report := n.Report()
	expect.Contains(t, fmt.Sprint(report.Warnings), "The table of site-wide bans is full")
	expect.NoError(t, n.Engine.Reset(t.Context(), "login", &decision.Request{Account: "ann"}))
}
