package follow

import (
	"context"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/iplock/iplock/internal/base/pace"
)

const (
	// Files that have been quiet for idleAfter are no longer polled briskly: the system is asked to tell of a change.
	idleAfter = time.Second
	// idlePoll finds what it does not tell of: a new file, or a write on a network mount.
	idlePoll = 2 * time.Second
)

// newWatcher is replaced in tests on a fake clock, which a real one would hold still.
var newWatcher = fsnotify.NewWatcher

// idler waits for quiet files without using the processor. Busy ones are polled, which reads their lines in batches.
type idler struct {
	lastActive time.Time
	// notices is nil unless the files are idle.
	notices *fsnotify.Watcher
}

// noteActivity goes back to polling.
func (i *idler) noteActivity() {
	i.lastActive = time.Now()
	if i.notices != nil {
		_ = i.notices.Close() // it has nothing to lose
		i.notices = nil
	}
}

// wait returns when the files should be looked at again.
func (i *idler) wait(ctx context.Context, tails []*tail) {
	if i.notices == nil {
		if time.Since(i.lastActive) > idleAfter {
			i.ask(tails)
		}
		select { // briefly even if it has just asked, since a write may have come before that
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
		return
	}
	select {
	case <-ctx.Done():
	case <-i.notices.Events:
		i.noteActivity()
	case <-i.notices.Errors: //nolint:errcheck // notices may be lost, so the files are looked at
		i.noteActivity()
	case <-pace.Next(idlePoll):
	}
}

// ask leaves the files to polling if the system refuses, as it does past a user's limit of watches.
func (i *idler) ask(tails []*tail) {
	var err error
	i.notices, err = newWatcher()
	for _, t := range tails {
		if err == nil {
			err = i.notices.Add(t.Path)
		}
	}
	if err != nil {
		i.noteActivity()
	}
}
