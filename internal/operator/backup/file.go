// Package backup copies what is worth keeping out of a store, and into another.
package backup

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/iplock/iplock/internal/migrate"
	"github.com/iplock/iplock/internal/store"
)

const (
	formatName    = "iplock backup"
	formatVersion = 2

	// MaxSize is the most that a file may have, and maxUnpacked the most that it may unpack to.
	MaxSize     = 64 << 20
	maxUnpacked = 1 << 30
	// maxMembers is more than a set of any rule holds.
	maxMembers = 1000
	maxLevel   = 255
)

// File is a backup. It is stored as gzipped JSON; docs/storage.md describes it.
type File struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Made    time.Time `json:"made"`

	Policies []Record                  `json:"policies"`
	Entries  []Record                  `json:"entries"`
	Keys     []Record                  `json:"keys"`
	Bans     []store.SavedCounter      `json:"bans"`
	Networks []Networks                `json:"networks"`
	Audit    map[store.Stream][]string `json:"audit"`
}

// Record is one of a table's.
type Record struct {
	Key     string          `json:"key"`
	Value   json.RawMessage `json:"value"`
	Expires time.Time       `json:"expires,omitzero"`
}

// Encode returns the file's bytes.
func (f *File) Encode() ([]byte, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zip).Encode(f), zip.Close())
	if err == nil && packed.Len() > MaxSize {
		return nil, fmt.Errorf("the backup has %d MiB, and over %d cannot be restored: back up the store by its own means", packed.Len()>>20, MaxSize>>20)
	}
	return packed.Bytes(), err
}

// Decode returns a file only if all of it is sound.
func Decode(packed []byte) (*File, error) {
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errors.New("it is not an iplock backup")
	}
	// A first pass keeps nothing, so that a small file which unpacks to a huge one costs no memory.
	size, err := io.Copy(io.Discard, io.LimitReader(zip, maxUnpacked+1))
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("it is cut off")
	case err != nil:
		return nil, fmt.Errorf("it is damaged: %w", err)
	case size > maxUnpacked:
		return nil, fmt.Errorf("it unpacks to over %d MiB", maxUnpacked>>20)
	}
	var f File
	if err = zip.Reset(bytes.NewReader(packed)); err == nil {
		err = json.NewDecoder(zip).Decode(&f)
	}
	switch {
	case f.Format != formatName:
		return nil, errors.New("it is not an iplock backup")
	case f.Version < 1 || f.Version > formatVersion:
		return nil, fmt.Errorf("its format is version %d, and this iplock reads version %d: upgrade iplock", f.Version, formatVersion)
	case err != nil:
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	if f.Version == 1 {
		f.upgrade()
	}
	return &f, f.check()
}

func (f *File) upgrade() {
	old := f.Networks
	f.Networks = nil
	for _, set := range old {
		var found bool
		if set.Key, set.Spelling, found = migrate.NetworksKey(set.Key); found {
			f.Networks = append(f.Networks, set)
		}
	}
}

func (f *File) check() error {
	for _, ban := range f.Bans {
		if ban.Level < 1 || ban.Level > maxLevel || ban.BannedUntil < 1 || ban.Expires < ban.BannedUntil || len(ban.Marks) > 0 {
			return fmt.Errorf("it is damaged: the ban %.100q is not valid", ban.Key)
		}
	}
	for _, set := range f.Networks {
		if len(set.Members) < 1 || len(set.Members) > maxMembers {
			return fmt.Errorf("it is damaged: the networks %.100q are not valid", set.Key)
		}
	}
	return nil
}
