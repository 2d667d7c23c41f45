package admission

import (
	"io"
	"net/http"
	"time"

	"github.com/felixge/httpsnoop"
)

// TimeAnswers ends a request whose client takes none of the answer for the timeout.
// A stream may pause for as long as it likes, since only writing is timed.
func TimeAnswers(next http.Handler, timeout time.Duration) http.Handler {
	if timeout == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := &timedAnswer{w: w, control: http.NewResponseController(w), timeout: timeout}
		next.ServeHTTP(httpsnoop.Wrap(w, answer.hooks()), r)
		answer.start() // the server has yet to send what is buffered
	})
}

type timedAnswer struct {
	w       http.ResponseWriter
	control *http.ResponseController
	timeout time.Duration
}

func (a *timedAnswer) hooks() httpsnoop.Hooks {
	return httpsnoop.Hooks{
		Write: func(httpsnoop.WriteFunc) httpsnoop.WriteFunc { return a.Write },
		Flush: func(httpsnoop.FlushFunc) httpsnoop.FlushFunc { return a.flush },
		ReadFrom: func(httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(source io.Reader) (int64, error) { return io.Copy(a, source) }
		},
	}
}

func (a *timedAnswer) Write(data []byte) (int, error) {
	a.start()
	defer a.stop()
	return a.w.Write(data)
}

func (a *timedAnswer) flush() {
	a.start()
	defer a.stop()
	_ = a.control.Flush() // the next write reports a client that has gone
}

// If the connection is gone, the write says so.
func (a *timedAnswer) start() { _ = a.control.SetWriteDeadline(time.Now().Add(a.timeout)) }
func (a *timedAnswer) stop()  { _ = a.control.SetWriteDeadline(time.Time{}) }
