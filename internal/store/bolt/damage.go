package bolt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

var errDamaged = errors.New("it is damaged")

// openChecked reads the whole file before it opens it for writing, so that a damaged one is left as it is.
func openChecked(path string) (*bbolt.DB, error) {
	if info, err := os.Stat(path); err == nil {
		if err := check(path, info.Size()); err != nil {
			return nil, err
		}
	}
	return bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType})
}

// check turns bbolt's panics, and faults of its mapped memory, into an error.
func check(path string, size int64) (err error) {
	if size == 0 { // bbolt would take it for a new one, and the deny list would be gone in silence
		return fmt.Errorf("%w: it is empty", errDamaged)
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: a page is missing or wrong (%v)", errDamaged, cause)
		}
	}()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, ReadOnly: true, PreLoadFreelist: true})
	if errors.Is(err, bolterrors.ErrTimeout) || errors.Is(err, os.ErrPermission) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > size {
			return fmt.Errorf("%w: it is cut off after %d of %d bytes", errDamaged, size, tx.Size())
		}
		return tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error {
			bucket.Stats() // visits every page
			return nil
		})
	})
}

// checkRecords finds an entry that is no longer JSON, which nodes would ignore in silence.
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
