package bolt

import (
	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// releasePages unmaps the pages that have been read. Otherwise the whole file comes to count as the process's memory.
func releasePages(db *bbolt.DB) {
	_ = db.View(func(tx *bbolt.Tx) error { // the mapping cannot move meanwhile
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, db.Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED) // it is only advice
		return nil
	})
}
