// Package notify tells of bans by mail, and to a command. A flood of bans becomes one digest.
package notify

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/base/pace"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/state/audit"
)

const (
	// maxBans of a digest are kept, and the others only counted.
	maxBans = 2000
	// gathering lets the bans of one burst share the first digest.
	gathering   = 500 * time.Millisecond
	sendTimeout = time.Minute
	lastTry     = 2 * time.Second
)

// Digest is the bans since the last one.
type Digest struct {
	Node string
	Bans []audit.Record
	// Total also counts those that there was no room for.
	Total int
}

func (d *Digest) add(bans []audit.Record, total int) {
	d.Bans = append(d.Bans, bans[:min(len(bans), maxBans-len(d.Bans))]...)
	d.Total += total
}

// Target is where digests go.
type Target struct {
	Send func(context.Context, Digest) error
	// Scenes is empty for all.
	Scenes []string
	// Pause comes after each digest.
	Pause time.Duration
	// Retries means that a digest which failed is sent again.
	Retries bool
}

// Notifier is safe for concurrent use.
type Notifier struct {
	node *node.Node
	name string
	due  chan struct{}

	mu      sync.Mutex
	target  *Target
	pending Digest
}

// New returns a notifier that has no target yet. The name is for messages.
func New(n *node.Node, name string) *Notifier {
	notifier := &Notifier{node: n, name: name, due: make(chan struct{}, 1)}
	n.Events.Subscribe(notifier.take, events.Ban)
	return notifier
}

// SetTarget takes nil for none.
func (n *Notifier) SetTarget(target *Target) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.target = target
	n.node.SetWarning(n.name, "")
}

func (n *Notifier) take(ban events.Event) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.target == nil || len(n.target.Scenes) > 0 && !slices.Contains(n.target.Scenes, ban.Scene) {
		return
	}
	n.pending.add([]audit.Record{ban.Record(n.node.Name)}, 1)
	n.signal()
}

func (n *Notifier) signal() {
	select {
	case n.due <- struct{}{}:
	default:
	}
}

// Run sends until ctx ends, and then has one try at what is left.
func (n *Notifier) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-n.due:
			pace.Sleep(ctx, gathering, nil)
			pause := n.send(ctx, sendTimeout)
			pace.Sleep(ctx, pause, nil)
		}
	}
	n.send(context.WithoutCancel(ctx), lastTry)
}

// send returns the pause before the next digest.
func (n *Notifier) send(ctx context.Context, timeout time.Duration) time.Duration {
	if ctx.Err() != nil {
		return 0
	}
	digest, target := n.takePending()
	if digest.Total == 0 || target == nil {
		return 0
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := target.Send(ctx, digest)
	if err == nil {
		n.node.SetWarning(n.name, "")
		return target.Pause
	}
	n.node.SetWarning(n.name, "The "+n.name+" about bans has failed: "+err.Error())
	if target.Retries {
		n.putBack(digest)
	} else {
		n.node.Stats.DroppedEvents.Add(int64(digest.Total))
	}
	return target.Pause
}

func (n *Notifier) takePending() (Digest, *Target) {
	n.mu.Lock()
	defer n.mu.Unlock()
	digest := n.pending
	digest.Node = n.node.Name
	n.pending = Digest{}
	return digest, n.target
}

func (n *Notifier) putBack(digest Digest) {
	n.mu.Lock()
	defer n.mu.Unlock()
	digest.add(n.pending.Bans, n.pending.Total)
	n.pending = digest
	n.signal()
}
