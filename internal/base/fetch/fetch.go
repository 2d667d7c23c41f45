// Package fetch has what reading from elsewhere needs: a server's wish for a pause, and packed content.
package fetch

import (
	"bufio"
	"compress/gzip"
	"io"
	"net/http"
	"strconv"
	"time"
)

// GzipMagic starts whatever is gzipped.
const GzipMagic = "\x1f\x8b"

// Unpack returns the content, without its gzip if it has one.
func Unpack(content *bufio.Reader) (io.Reader, error) {
	start, _ := content.Peek(len(GzipMagic)) // shorter content has less
	if string(start) != GzipMagic {
		return content, nil
	}
	return gzip.NewReader(content)
}

// RetryAfter returns the pause that an answer asks for, up to the longest that the caller would keep.
func RetryAfter(header http.Header, longest time.Duration) time.Duration {
	text := header.Get("Retry-After")
	if at, err := http.ParseTime(text); err == nil {
		return min(time.Until(at), longest)
	}
	seconds, _ := strconv.ParseInt(text, 10, 32) // no number asks for nothing
	return min(time.Duration(seconds)*time.Second, longest)
}
