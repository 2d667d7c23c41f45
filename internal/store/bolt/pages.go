package bolt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
)

// bbolt trusts its file: a wrong size or a loop of pages makes it panic, or allocate without end, even in its
// own check. And it takes a damaged header for an older state. So the pages are walked here first, with bounds.

// The layout of bbolt's version 2, in the machine's byte order.
const (
	pageHeaderSize   = 16 // id (8), flags (2), count (2), overflow pages (4)
	elementSize      = 16
	bucketHeaderSize = 16 // root page (8), sequence (8)
	metaSize         = 64 // of which the last 8 are its checksum

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	// A freelist with this count has its real one in the first id's place.
	longFreelist = 0xffff
	maxDepth     = 32
)

var order = binary.NativeEndian

type meta struct{ pageSize, root, freelist, pages, transaction uint64 }

func readMeta(file io.ReaderAt, offset uint64) (meta, error) {
	var b [metaSize]byte
	if _, err := file.ReadAt(b[:], int64(offset)+pageHeaderSize); err != nil {
		return meta{}, errors.New("it is cut off within its header")
	}
	sum := fnv.New64a()
	sum.Write(b[:metaSize-8])
	if sum.Sum64() != order.Uint64(b[metaSize-8:]) {
		return meta{}, errors.New("its header has a wrong checksum")
	}
	return meta{uint64(order.Uint32(b[8:])), order.Uint64(b[16:]), order.Uint64(b[32:]), order.Uint64(b[40:]), order.Uint64(b[48:])}, nil
}

// pageWalk visits each page once.
type pageWalk struct {
	meta
	file    io.ReaderAt
	visited []bool
}

// checkPages returns nil if bbolt can walk the file without looping or reading out of bounds.
func checkPages(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size := info.Size()
	latest, err := readMeta(file, 0)
	if err != nil {
		return err
	}
	second, err := readMeta(file, latest.pageSize)
	if err != nil {
		return err
	}
	if second.transaction > latest.transaction {
		latest = second
	}
	if latest.pageSize < pageHeaderSize+metaSize || latest.pages > uint64(size)/latest.pageSize {
		return fmt.Errorf("it is cut off after %d of %d bytes", size, latest.pages*latest.pageSize)
	}
	w := pageWalk{latest, file, make([]bool, latest.pages)}
	if err := w.visitFreelist(); err != nil {
		return err
	}
	return w.visitTree(latest.root, nil, 0)
}

var errBadPage = errors.New("a page is missing or wrong")

// read returns a page with its overflow.
func (w *pageWalk) read(id uint64) ([]byte, error) {
	var header [pageHeaderSize]byte
	if id >= w.pages {
		return nil, errBadPage
	}
	offset := int64(id * w.pageSize)
	if _, err := w.file.ReadAt(header[:], offset); err != nil {
		return nil, err
	}
	last := id + uint64(order.Uint32(header[12:]))
	if order.Uint64(header[:]) != id || last >= w.pages {
		return nil, errBadPage
	}
	for each := id; each <= last; each++ {
		if w.visited[each] {
			return nil, errBadPage
		}
		w.visited[each] = true
	}
	page := make([]byte, (last-id+1)*w.pageSize)
	_, err := w.file.ReadAt(page, offset)
	return page, err
}

func (w *pageWalk) visitFreelist() error {
	page, err := w.read(w.freelist)
	if err != nil {
		return err
	}
	count, ids := uint64(order.Uint16(page[10:])), page[pageHeaderSize:]
	if count == longFreelist {
		count = order.Uint64(ids)
		ids = ids[8:]
	}
	if order.Uint16(page[8:]) != freelistPage || count > uint64(len(ids))/8 {
		return errBadPage
	}
	for i := range count {
		id := order.Uint64(ids[8*i:])
		if id < 2 || id >= w.pages || w.visited[id] { // the first two are the header
			return errBadPage
		}
		w.visited[id] = true
	}
	return nil
}

func (w *pageWalk) visitTree(id uint64, firstKey []byte, depth int) error {
	page, err := w.read(id)
	if err != nil {
		return err
	}
	return w.visitPage(page, firstKey, depth)
}

// visitPage takes the key that its parent has for it, or nil for a bucket's root.
func (w *pageWalk) visitPage(page, firstKey []byte, depth int) error {
	if len(page) < pageHeaderSize || depth > maxDepth {
		return errBadPage
	}
	flags, count := order.Uint16(page[8:]), int(order.Uint16(page[10:]))
	isKnown := flags == leafPage || flags == branchPage
	mayBeEmpty := flags == leafPage && firstKey == nil
	if !isKnown || count == 0 && !mayBeEmpty || pageHeaderSize+count*elementSize > len(page) {
		return errBadPage
	}
	for i := range count {
		e, isSound := readElement(page[pageHeaderSize+i*elementSize:], flags)
		if !isSound || i == 0 && firstKey != nil && !bytes.Equal(e.key, firstKey) {
			return errBadPage
		}
		if err := w.visitElement(e, flags, depth+1); err != nil {
			return err
		}
	}
	return nil
}

type element struct {
	key, value []byte
	child      uint64
	isBucket   bool
}

// readElement takes the page from an element on. A branch's has the offset of its key (4), the key's size (4) and its
// child (8). A leaf's has 1 for a bucket, the offset of its key, the key's size and the value's (4 each).
func readElement(b []byte, flags uint16) (e element, isSound bool) {
	word := func(n int) uint64 { return uint64(order.Uint32(b[4*n:])) }
	var kind, start, keySize, valueSize uint64
	if flags == branchPage {
		start = word(0)
		keySize = word(1)
		e.child = order.Uint64(b[8:])
	} else {
		kind = word(0)
		start = word(1)
		keySize = word(2)
		valueSize = word(3)
	}
	if kind > 1 || keySize == 0 || start+keySize+valueSize > uint64(len(b)) {
		return e, false
	}
	e.key = b[start:][:keySize]
	e.value = b[start+keySize:][:valueSize]
	e.isBucket = kind == 1
	return e, true
}

func (w *pageWalk) visitElement(e element, flags uint16, depth int) error {
	switch {
	case flags == branchPage:
		return w.visitTree(e.child, e.key, depth)
	case !e.isBucket:
		return nil
	case len(e.value) < bucketHeaderSize:
		return errBadPage
	case order.Uint64(e.value) == 0: // a small bucket has its page within its value
		return w.visitPage(e.value[bucketHeaderSize:], nil, depth)
	}
	return w.visitTree(order.Uint64(e.value), nil, depth)
}
