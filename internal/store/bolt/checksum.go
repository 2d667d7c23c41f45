package bolt

import (
	"encoding/binary"
	"errors"
	"hash/crc64"

	"go.etcd.io/bbolt"
)

// bbolt has no checksum of what it holds. The file's is the sum of a CRC for each key and value, so that a write updates it at little cost.
var (
	checksumKey = []byte("checksum")
	crcTable    = crc64.MakeTable(crc64.ECMA)
)

func crcOf(bucket, key, value []byte) (crc uint64) {
	for _, part := range [...][]byte{bucket, key, value} {
		crc = crc64.Update(crc, crcTable, binary.BigEndian.AppendUint32(nil, uint32(len(part))))
		crc = crc64.Update(crc, crcTable, part)
	}
	return crc
}

// checksumOf reads the whole file. A bucket's sequence is added as it is, without a CRC.
func checksumOf(tx *bbolt.Tx) (sum uint64, err error) {
	err = tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
		if b == nil {
			return errBadPage
		}
		sum += b.Sequence()
		return b.ForEach(func(key, value []byte) error {
			if string(name) != string(metaBucket) || string(key) != string(checksumKey) {
				sum += crcOf(name, key, value)
			}
			return nil
		})
	})
	return sum, err
}

func storedChecksum(tx *bbolt.Tx) (sum uint64, found bool) {
	if meta := tx.Bucket(metaBucket); meta != nil && len(meta.Get(checksumKey)) == 8 {
		return binary.BigEndian.Uint64(meta.Get(checksumKey)), true
	}
	return 0, false
}

// checkContent lets a file without a checksum pass only if it is new, or of the first format.
func checkContent(tx *bbolt.Tx) error {
	sum, err := checksumOf(tx)
	stored, found := storedChecksum(tx)
	meta := tx.Bucket(metaBucket)
	isFirstFormat := !found && meta != nil && string(meta.Get(versionKey)) == firstFormat
	if err == nil && sum != stored && !isFirstFormat {
		return errors.New("what it holds does not fit its checksum")
	}
	return err
}

// writer is a transaction that keeps the checksum.
type writer struct {
	tx  *bbolt.Tx
	sum uint64
}

// update is the only way to write.
func update(db *bbolt.DB, write func(*writer) error) error {
	return db.Update(func(tx *bbolt.Tx) (err error) {
		sum, found := storedChecksum(tx)
		if !found {
			if sum, err = checksumOf(tx); err != nil {
				return err
			}
		}
		w := &writer{tx, sum}
		if err := write(w); err != nil {
			return err
		}
		return tx.Bucket(metaBucket).Put(checksumKey, binary.BigEndian.AppendUint64(nil, w.sum))
	})
}

// put deletes the key if the value is nil. The bucket must exist.
func (w *writer) put(bucket, key, value []byte) error {
	b := w.tx.Bucket(bucket)
	if old := b.Get(key); old != nil {
		w.sum -= crcOf(bucket, key, old)
	}
	if value == nil {
		return b.Delete(key)
	}
	w.sum += crcOf(bucket, key, value)
	return b.Put(key, value)
}

func (w *writer) setSequence(bucket []byte, sequence uint64) error {
	b := w.tx.Bucket(bucket)
	w.sum += sequence - b.Sequence()
	return b.SetSequence(sequence)
}
