package node

import (
	"context"
	"time"

	"github.com/iplock/iplock/internal/state/history"
)

// WriteHistory puts the latest attempts, and a summary of each running attack, into the store.
func (n *Node) WriteHistory(ctx context.Context) {
	p := n.Plan()
	windows := map[string]time.Duration{}
	running := map[string]*history.Attack{}
	for _, rule := range p.ShareRules {
		scene := rule.Scene.Name
		windows[scene] = max(windows[scene], time.Duration(rule.Window)*time.Millisecond)
		if found := n.Engine.Attack(rule); found != nil && running[scene] == nil {
			running[scene] = &history.Attack{Scene: scene, Rule: rule.Name, Start: found.Created.UTC(), End: found.Expires.UTC(), Why: found.Note}
		}
	}
	healthy := n.Outage() == nil
	for scene, window := range windows {
		if due := n.Engine.Recorder.Follow(scene, window, running[scene], n.Now().UTC()); due != nil && healthy {
			_ = history.SaveAttack(ctx, n.Store, n.Engine.ID, due) // the next one replaces it
		}
	}
	if healthy {
		_ = n.Engine.Recorder.Flush(ctx, n.Store, p.Retention) // the history may have gaps
	}
}

// SaveTrials puts what shadow mode has let in on this node into the store.
func (n *Node) SaveTrials(ctx context.Context) {
	if n.Outage() == nil {
		_ = n.Engine.Recorder.Trials.Save(ctx, n.Store, n.Engine.ID) // what fails is saved the next time
	}
}
