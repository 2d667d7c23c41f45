package httpgate

import (
	"bufio"
	"io"
	"net"
	"net/http"

	"github.com/felixge/httpsnoop"

	"github.com/iplock/iplock/internal/front/login"
)

// response sees the application's answer before the client does.
type response struct {
	visit  *visit
	w      http.ResponseWriter
	stage  stage
	answer login.Answer
	held   []byte
}

type stage uint8

const (
	awaiting stage = iota // the status
	holding               // the body, which a login is settled by
	passing               // all that follows on to the client
	dropping              // all that follows, since the client got a refusal instead
)

// serve runs the application. Its writer keeps every interface that the original has.
func (v *visit) serve(w http.ResponseWriter, next http.Handler) {
	r := &response{visit: v, w: w, answer: login.Answer{Header: w.Header(), URL: v.r.URL, Carried: v.r.Header["Cookie"]}}
	defer r.abort()
	next.ServeHTTP(httpsnoop.Wrap(w, r.hooks()), v.r)
	r.begin(http.StatusOK)
	if r.stage == holding {
		if v.r.Method != http.MethodHead { // whose empty body says nothing of the real one
			r.answer.Body = login.Decode(r.answer.Header, r.held)
		}
		r.release()
	}
}

func (r *response) hooks() httpsnoop.Hooks {
	return httpsnoop.Hooks{
		WriteHeader: func(httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc { return r.writeHeader },
		Write:       func(httpsnoop.WriteFunc) httpsnoop.WriteFunc { return r.Write },
		ReadFrom: func(readFrom httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(source io.Reader) (int64, error) {
				r.begin(http.StatusOK)
				if r.stage == passing {
					return readFrom(source)
				}
				return io.Copy(r, source)
			}
		},
		Flush: func(flush httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() {
				r.begin(http.StatusOK)
				if r.stage == passing {
					flush()
				}
			}
		},
		Hijack: func(hijack httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) {
				r.begin(http.StatusSwitchingProtocols)
				return hijack()
			}
		},
	}
}

func (r *response) writeHeader(status int) {
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
		r.begin(status)
	}
	if r.stage == awaiting || r.stage == passing {
		r.w.WriteHeader(status)
	}
}

// Write implements [io.Writer].
func (r *response) Write(chunk []byte) (int, error) {
	r.begin(http.StatusOK)
	if r.stage == holding && len(r.held)+len(chunk) > login.MaxAnswer {
		r.release()
	}
	switch r.stage {
	case holding:
		r.held = append(r.held, chunk...)
	case passing:
		return r.w.Write(chunk)
	}
	return len(chunk), nil
}

// begin takes the status, the first time that it is called.
func (r *response) begin(status int) {
	if r.stage != awaiting {
		return
	}
	r.answer.Status = status
	if err := r.visit.req.Body.Forbidden(); err != nil { // a large body turned out to be a login
		r.stage = dropping
		clear(r.w.Header())
		r.visit.refuse(r.w, unreadable(err))
		r.visit.answered(&r.answer)
		return
	}
	if status != http.StatusSwitchingProtocols && r.visit.needsBody(&r.answer) {
		r.stage = holding
		return
	}
	r.stage = passing
	r.visit.answered(&r.answer)
}

// release settles by what has been read, and sends what was held.
func (r *response) release() {
	r.stage = passing
	r.visit.answered(&r.answer)
	r.w.WriteHeader(r.answer.Status)
	_, _ = r.w.Write(r.held) // a later write reports a client that has gone
	r.held = nil
}

// abort settles if the handler has panicked before its answer was known.
func (r *response) abort() {
	if r.stage == awaiting || r.stage == holding {
		r.answer.Status = 0
		r.visit.answered(&r.answer)
	}
}
