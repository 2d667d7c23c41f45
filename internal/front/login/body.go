package login

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
)

// AskForReadableAnswer changes a request so that its answer comes whole, and compressed only in a way that [Decode] reads.
func AskForReadableAnswer(header http.Header) {
	for _, name := range []string{"Range", "If-Range", "If-None-Match", "If-Modified-Since"} {
		header.Del(name)
	}
	accepted := strings.ToLower(strings.Join(header.Values("Accept-Encoding"), ","))
	header.Set("Accept-Encoding", "identity")
	for coding := range strings.SplitSeq(accepted, ",") {
		if strings.TrimSpace(coding) == "gzip" {
			header.Set("Accept-Encoding", "gzip")
		}
	}
}

// Decode returns an answer's body uncompressed, or nil if it cannot be read or is over [MaxAnswer].
func Decode(header http.Header, sent []byte) []byte {
	var reader io.Reader = bytes.NewReader(sent)
	var err error
	switch strings.ToLower(strings.Join(header.Values("Content-Encoding"), ",")) {
	case "", "identity":
	case "gzip", "x-gzip":
		reader, err = gzip.NewReader(reader)
	case "deflate":
		reader, err = zlib.NewReader(reader)
	default:
		return nil
	}
	if err != nil {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(reader, MaxAnswer+1))
	if err != nil || len(body) > MaxAnswer {
		return nil
	}
	return body
}
