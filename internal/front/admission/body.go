package admission

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// TimeBodies ends a request whose body is silent for the timeout. An upload may take as long as it keeps coming.
func TimeBodies(next http.Handler, timeout time.Duration) http.Handler {
	if timeout == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			body := &timedBody{ReadCloser: r.Body, control: http.NewResponseController(w), timeout: timeout, multiplexed: r.ProtoMajor > 1}
			body.betweenReads()
			defer body.stop()
			r = r.WithContext(r.Context()) // a copy, since the server goes on to use its own request's body
			r.Body = body
		}
		next.ServeHTTP(w, r)
	})
}

type timedBody struct {
	io.ReadCloser
	control     *http.ResponseController
	timeout     time.Duration
	multiplexed bool

	mu sync.Mutex
	// stopped is set once the body or its handler has ended. The connection may then be another request's.
	stopped bool
}

func (b *timedBody) Read(into []byte) (int, error) {
	b.setDeadline(time.Now().Add(b.timeout))
	n, err := b.ReadCloser.Read(into)
	if err != nil {
		b.stop()
	}
	b.betweenReads()
	return n, err
}

// betweenReads keeps a deadline on HTTP/1, whose server reads what the handler has left. On
// HTTP/2 a deadline would end the body even while it is the application that is slow.
func (b *timedBody) betweenReads() {
	if b.multiplexed {
		b.setDeadline(time.Time{})
	} else {
		b.setDeadline(time.Now().Add(b.timeout))
	}
}

func (b *timedBody) setDeadline(deadline time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.stopped {
		_ = b.control.SetReadDeadline(deadline) // if the connection is gone, the read says so
	}
}

func (b *timedBody) stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopped = true
}
