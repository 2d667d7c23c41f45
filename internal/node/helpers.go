package node

import (
	"maps"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/state/nodes"
)

const (
	// helperLife is how long a helper that has fallen silent stays in the node's report.
	helperLife = 24 * time.Hour
	maxHelpers = 200
)

// helpers are the processes that feed this node or enforce its bans.
type helpers struct {
	mu   sync.Mutex
	byID map[string]heardHelper
}

type heardHelper struct {
	nodes.Helper
	heard time.Time
}

// NoteHelper records a helper's heartbeat, or that it has stopped.
func (n *Node) NoteHelper(helper nodes.Helper) {
	h := &n.helpers
	h.mu.Lock()
	defer h.mu.Unlock()
	now := n.Now()
	earlier, known := h.byID[helper.ID()]
	if justStarted := !known || earlier.at(now).IsGone(); justStarted && !helper.Stopped {
		// It may have been restarted with other logs, and its old self must not be reported as gone.
		maps.DeleteFunc(h.byID, func(_ string, other heardHelper) bool {
			return other.Kind == helper.Kind && other.Host == helper.Host && other.at(now).IsGone()
		})
	}
	if h.byID == nil {
		h.byID = map[string]heardHelper{}
	}
	if known || len(h.byID) < maxHelpers {
		h.byID[helper.ID()] = heardHelper{helper, now}
	}
}

// ForgetHelper drops a helper that has finished its work, so that it is not reported as gone.
func (n *Node) ForgetHelper(helper nodes.Helper) {
	n.helpers.mu.Lock()
	defer n.helpers.mu.Unlock()
	delete(n.helpers.byID, helper.ID())
}

func (h heardHelper) at(now time.Time) nodes.Helper {
	h.Silence = now.Sub(h.heard)
	return h.Helper
}

func (h *helpers) all(now time.Time) (all []nodes.Helper) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.byID, func(_ string, helper heardHelper) bool { return now.Sub(helper.heard) > helperLife })
	for _, helper := range h.byID {
		all = append(all, helper.at(now))
	}
	return all
}
