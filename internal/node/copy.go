package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/natefinch/atomic"

	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/state/mirror"
)

const (
	copyInterval = time.Second
	// An older copy is not written back to an emptied store: it may have entries that were removed since.
	copyTrustedFor = 24 * time.Hour
)

// entryCopy keeps the operators' entries in a file, for a start while the shared store is down or empty.
type entryCopy struct {
	path  string
	core  *Core
	saved mirror.Edition
}

func (c *entryCopy) load() {
	var kept mirror.Copy[*entries.Entry]
	text, err := os.ReadFile(c.path)
	if err == nil {
		err = json.Unmarshal(text, &kept)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return
	} else if err != nil {
		c.core.Log.Warn("the copy of the operators' entries cannot be read, and will be replaced", "file", c.path, "error", err)
		return
	}
	info, err := os.Stat(c.path)
	c.core.Entries.Adopt(kept, err == nil && time.Since(info.ModTime()) < copyTrustedFor)
}

func (c *entryCopy) save(context.Context) {
	edition := c.core.Entries.Edition()
	if edition == (mirror.Edition{}) {
		return
	}
	if edition == c.saved {
		_ = os.Chtimes(c.path, time.Time{}, time.Now()) // it is still current; if this fails, it is only trusted for less long
		return
	}
	text, _ := json.Marshal(c.core.Entries.Copy()) // plain data always encodes
	if err := atomic.WriteFile(c.path, bytes.NewReader(text)); err != nil {
		c.core.Log.Warn("the operators' entries cannot be copied to the data folder", "error", err)
	}
	c.saved = edition
}
