package bolt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// lockPatience is longer than a daemon that is stopping keeps the file.
const lockPatience = 3 * time.Second

var errDamaged = errors.New("it is damaged")

// openChecked reads the whole file before it opens it for writing, so that a damaged one is left as it is.
func openChecked(path string) (*bbolt.DB, error) {
	if info, err := os.Stat(path); err == nil {
		if err := check(path, info.Size()); err != nil {
			return nil, err
		}
	}
	return bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockPatience, FreelistType: bbolt.FreelistMapType})
}

func check(path string, size int64) error {
	if size == 0 { // bbolt would take it for a new one, and the deny list would be gone in silence
		return fmt.Errorf("%w: it is empty", errDamaged)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// Opening reads only the header, and waits for a daemon that is writing.
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockPatience, ReadOnly: true})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return err
	}
	if err == nil {
		defer db.Close()
		err = checkPages(file)
	}
	if err == nil {
		err = db.View(checkTrees)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}

// checkTrees must follow checkPages, since bbolt's own check trusts the pages.
func checkTrees(tx *bbolt.Tx) (first error) {
	for err := range tx.Check() {
		first = cmp.Or(first, err)
	}
	if first != nil {
		return fmt.Errorf("%w (%.200s)", errBadPage, first.Error())
	}
	return checkContent(tx)
}

// checkRecords finds, in a file that has no checksum yet, an entry that is no longer JSON, which nodes would ignore in silence.
func checkRecords(bucket *bbolt.Bucket) (damage error) {
	err := each(bucket, func(name string, r storedRecord) {
		if strings.HasPrefix(name, "entries ") && !json.Valid([]byte(r.Value)) {
			damage = fmt.Errorf("%w: the value of %.100q", errDamaged, name)
		}
	})
	return cmp.Or(err, damage)
}

func withRemedy(path string, err error) error {
	switch {
	case errors.Is(err, errDamaged):
		return fmt.Errorf("%s: %w. Nothing was written to it. Move it away to start empty, and then run iplock restore if you have a backup", path, err)
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("%s: %w. Free the disk, or give --data another", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}
