package follow

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Bookmark is the file in which one source's position is kept.
type Bookmark string

// BookmarkFor names a file in a data folder. The key tells a source and its daemon from others.
func BookmarkFor(dataDir, key string) Bookmark {
	sum := sha256.Sum256([]byte(key))
	return Bookmark(filepath.Join(dataDir, "watch", fmt.Sprintf("%x.json", sum[:8])))
}

// Load returns nil if no position has been saved.
func (b Bookmark) Load() (*Position, error) {
	text, err := os.ReadFile(string(b))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	position := new(Position)
	if err == nil {
		err = json.Unmarshal(text, position)
	}
	for _, mark := range position.Files {
		if mark.HeadSize < 0 || mark.HeadSize > headSize || mark.Offset < 0 {
			err = errors.New("a mark is out of range")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b, err)
	}
	return position, nil
}

// Save does not wait for the disk, since it is called before each batch of events.
func (b Bookmark) Save(position Position) error {
	text, _ := json.Marshal(position) // plain data always encodes
	draft := string(b) + ".new"
	if err := os.MkdirAll(filepath.Dir(draft), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(draft, text, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, string(b))
}
