package plan

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
)

func TestCheckingAPolicyLeavesTheListsInUseAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list")
	expect.NoError(t, os.WriteFile(path, []byte("192.0.2.1\n"), 0o600))
	denying, allowing := policy.Default(), policy.Default()
	denying.Lists.DenyFiles = []string{path}
	allowing.Lists.AllowFiles = []string{path}
	loader := NewLoader(slog.New(slog.DiscardHandler), new(events.Stats))
	expect.NoError(t, loader.Load(denying))
	expect.NoError(t, loader.Check(allowing))

	expect.NoError(t, os.WriteFile(path, []byte("deny 192.0.2.2;\n"), 0o600))
	_, err := loader.Current().files.lists[path].Load()
	expect.NoError(t, err)
}
