package follow

import (
	"bufio"
	"bytes"
	"errors"
	"hash/crc64"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/logs/envelope"
)

const (
	headSize = 1024
	// preambleSize bytes are read again at the top of a file, and as many before the place to go on from.
	preambleSize = 8 << 10
	// lastLines are remembered of each file.
	lastLines = 16
)

var sumTable = crc64.MakeTable(crc64.ISO)

// tail is an open log and how far it has been read.
type tail struct {
	file *os.File
	info os.FileInfo
	Mark
	// placed means that it has been decided where to start.
	placed bool
	// packed is set for a compressed file, which a glob may match, and which is never read.
	packed bool
	// dropping is set within a line that is too long, or whose start was before the first look.
	dropping bool
	// The lines before backlogEnd have waited, at most since backlogSince.
	backlogEnd   int64
	backlogSince time.Time
	// backlogAsNew means that the operator has asked for those lines.
	backlogAsNew bool
	// The lines before replacedEnd were there when the file was found in the place of another, at replacedAt.
	replacedEnd int64
	replacedAt  time.Time
	// wanted is when the file last grew, or was found under a name that is followed.
	wanted time.Time
}

func openTail(path string) (*tail, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &tail{file: file, info: info, Mark: Mark{Path: path}, wanted: time.Now()}, nil
}

func (t *tail) size() int64 {
	info, err := t.file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

func (t *tail) start(size int) []byte {
	start := make([]byte, size)
	n, _ := t.file.ReadAt(start, 0) // a shorter file has less
	return start[:n]
}

func (t *tail) startsAs(mark Mark) bool {
	start := t.start(mark.HeadSize)
	return len(start) == mark.HeadSize && crc64.Checksum(start, sumTable) == mark.HeadSum
}

func (t *tail) startsAsAny(marks []Mark) bool {
	return slices.ContainsFunc(marks, func(mark Mark) bool { return mark.HeadSize > 0 && t.startsAs(mark) })
}

func (t *tail) advance(offset int64) {
	t.Offset = offset
	if size := int(min(offset, headSize)); t.HeadSize < size {
		head := t.start(size)
		t.HeadSize = len(head)
		t.HeadSum = crc64.Checksum(head, sumTable)
	}
}

// placeAt starts the file at an offset, and returns its preamble.
func (t *tail) placeAt(offset int64) (preamble []Line) {
	t.placed = true
	t.packed = logs.IsPacked(t.start(headSize))
	t.advance(offset)
	if offset == 0 || t.packed {
		return nil
	}
	last := []byte{0}
	_, _ = t.file.ReadAt(last, offset-1) // if it has just been truncated, the next read finds that
	t.dropping = last[0] != '\n'
	for text := range strings.Lines(t.preambleOf(offset)) {
		if strings.HasSuffix(text, "\n") {
			preamble = append(preamble, Line{Log: t.Path, Text: strings.TrimPrefix(text, "\ufeff"), Preamble: true})
		}
	}
	t.remember(preamble)
	return preamble
}

// remember keeps the sums of the latest lines.
func (t *tail) remember(lines []Line) {
	sums := slices.Clone(t.Last) // a saved position shares the old ones
	for _, line := range lines[max(0, len(lines)-lastLines):] {
		sums = append(sums, sumOf(line.Text))
	}
	t.Last = sums[max(0, len(sums)-lastLines):]
}

func sumOf(line string) uint64 { return crc64.Checksum([]byte(strings.TrimSpace(line)), sumTable) }

// findPlace is for a file that has replaced the last one of its name, and may be that one with some lines cut out.
// It returns 0 for any other.
func (t *tail) findPlace(marks []Mark, size int64) int64 {
	for _, mark := range slices.Backward(marks) {
		if mark.Path != t.Path || len(mark.Last) == 0 {
			continue
		}
		if t.startsAs(mark) && mark.Offset <= size {
			return 0
		}
		t.replacedEnd = size
		t.replacedAt = time.Now()
		return t.endOf(mark.Last, size)
	}
	return 0
}

// endOf returns where some lines that were read before end in this file, or 0 if it does not have them.
// One line that is alike may be chance, so the line before it must be known too.
func (t *tail) endOf(sums []uint64, size int64) (end int64) {
	reader := bufio.NewReaderSize(io.NewSectionReader(t.file, 0, size), envelope.MaxLine)
	previousIsKnown := true
	for offset := int64(0); ; {
		line, err := reader.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
		offset += int64(len(line))
		isKnown := slices.Contains(sums, sumOf(string(line)))
		if isKnown && previousIsKnown {
			end = offset
		}
		previousIsKnown = isKnown
	}
	return end
}

// preambleOf returns the first and the last of the text before an offset. Only its last line may be cut.
func (t *tail) preambleOf(offset int64) string {
	if offset <= 2*preambleSize {
		return string(t.start(int(offset)))
	}
	top := t.start(preambleSize)
	top = top[:bytes.LastIndexByte(top, '\n')+1]
	latest := make([]byte, preambleSize)
	n, _ := t.file.ReadAt(latest, offset-preambleSize) // a truncated file has less
	_, latest, _ = bytes.Cut(latest[:n], []byte("\n"))
	return string(top) + string(latest)
}

func (t *tail) noteBacklog(since time.Time) {
	t.backlogEnd = t.size()
	t.backlogSince = since
	t.backlogAsNew = false
}

// wasTruncated also tells a file that has grown again since.
func (t *tail) wasTruncated(size int64) bool { return size < t.Offset || !t.startsAs(t.Mark) }

func (t *tail) rewind() {
	t.Mark = Mark{Path: t.Path}
	t.placed = false
	t.dropping = false
	t.backlogEnd = 0
}

// read appends whole lines, until the batch is full.
func (t *tail) read(lines []Line, buffer []byte) ([]Line, error) {
	n, err := t.file.ReadAt(buffer, t.Offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return lines, err
	}
	offset := t.Offset
	earlier := len(lines)
	for piece := range bytes.Lines(buffer[:n]) {
		whole := bytes.HasSuffix(piece, []byte("\n"))
		if !whole && len(piece) <= envelope.MaxLine || len(lines) >= batchLines {
			break
		}
		text := bytes.TrimLeft(piece, "\x00\ufeff") // truncating under a writer leaves a hole
		if whole && !t.dropping {
			line := Line{Log: t.Path, Text: string(text)}
			if offset < t.backlogEnd {
				line.Since = t.backlogSince
				line.AsNew = t.backlogAsNew
			}
			if offset < t.replacedEnd {
				line.Replaced = t.replacedAt
			}
			lines = append(lines, line)
		}
		t.dropping = !whole && (len(text) > 0 || t.dropping)
		offset += int64(len(piece))
		t.wanted = time.Now()
	}
	t.advance(offset)
	t.remember(lines[earlier:])
	return lines, nil
}
