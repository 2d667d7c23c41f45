package httpgate

import (
	"bufio"
	"io"
	"net"
	"net/http"

	"github.com/felixge/httpsnoop"
)

// watch serves the request and calls answered once, just before the response's
// header is sent. The writer keeps every interface that the original has.
func watch(w http.ResponseWriter, r *http.Request, next http.Handler, answered func(status int, header http.Header)) {
	done := false
	once := func(status int) {
		if !done {
			done = true
			answered(status, w.Header())
		}
	}
	defer once(0)
	next.ServeHTTP(httpsnoop.Wrap(w, httpsnoop.Hooks{
		WriteHeader: func(writeHeader httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) {
				if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
					once(status)
				}
				writeHeader(status)
			}
		},
		Write: func(write httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(p []byte) (int, error) { once(http.StatusOK); return write(p) }
		},
		ReadFrom: func(readFrom httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(source io.Reader) (int64, error) { once(http.StatusOK); return readFrom(source) }
		},
		Flush: func(flush httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() { once(http.StatusOK); flush() }
		},
		Hijack: func(hijack httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) { once(http.StatusSwitchingProtocols); return hijack() }
		},
	}), r)
	once(http.StatusOK)
}
