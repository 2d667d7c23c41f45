package daemon

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	"github.com/iplock/iplock/internal/base/pace"
	"github.com/iplock/iplock/internal/node"
)

// tightenHeap makes Go collect garbage sooner once the store is large: by default the heap would grow to twice its size.
// While the store is small that would save little, and cost speed.
func tightenHeap(ctx context.Context, n *node.Node) {
	const largeStore, growthPercent = 50_000, 20
	for os.Getenv("GOGC") == "" {
		select {
		case <-ctx.Done():
			return
		case <-pace.Next(time.Second):
		}
		if subjects, _ := n.Usage(); subjects > largeStore {
			debug.SetGCPercent(growthPercent)
			return
		}
	}
}
