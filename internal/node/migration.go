package node

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/migrate"
)

const (
	// migrationWait is how long a start or a new policy waits, which is enough for all but a large store.
	migrationWait = 3 * time.Second
	// A pass that leaves something is followed by a pause this many times as long, and at least migrationPause.
	migrationRest  = 5
	migrationPause = 2 * time.Second
	// Once nothing is left, passes go on at growing intervals, in case a node of an earlier release is started again.
	longestMigrationPause = 10 * time.Minute
)

// migration brings over what an earlier release has stored, for each policy that the node gets.
type migration struct {
	// asked takes a channel, which is closed after the next pass. It is nil for a store that starts empty.
	asked   chan chan struct{}
	problem atomic.Pointer[error]
}

func (n *Node) startMigration(ctx context.Context) {
	stored, outlivesProcess := n.Store.(migrate.Store)
	if !outlivesProcess {
		return
	}
	n.Engine.Ledger.Migrating.Store(true)
	n.migration.asked = make(chan chan struct{}, 1)
	m := migrate.Migration{Store: stored, Ledger: n.Engine.Ledger, Entries: n.Entries, Now: n.Now}
	n.workers.Go(func() { n.keepMigrating(ctx, m) })
	n.AwaitMigration()
}

func (n *Node) keepMigrating(ctx context.Context, m migrate.Migration) {
	for pause := migrationPause; ; {
		passed := make(chan struct{})
		select {
		case <-ctx.Done():
			return
		case passed = <-n.migration.asked:
		case <-time.After(pause):
		}
		// Under the wrong policy, counts would be moved to the wrong rules.
		if !n.PolicyOrigin().Unknown && n.Outage() == nil {
			start := time.Now()
			done, err := m.Run(ctx, n.Plan())
			n.migration.problem.Store(&err)
			if wasMigrating := m.Ledger.Migrating.Swap(!done); wasMigrating {
				n.Counters.ForgetRefusals()
			}
			if done {
				pause = min(2*pause, longestMigrationPause)
			} else {
				pause = max(migrationPause, migrationRest*time.Since(start))
			}
		}
		close(passed)
	}
}

// AwaitMigration gives the migration a few seconds for the policy in force. What is left goes on in the background.
func (n *Node) AwaitMigration() {
	passed := make(chan struct{})
	select {
	case n.migration.asked <- passed:
	default: // there is nothing to migrate, or a pass has been asked for already
		return
	}
	select {
	case <-passed:
	case <-n.stopped:
	case <-time.After(migrationWait):
	}
}
