package rest

import (
	"context"
	"net/http"
	"time"
)

// A caller that sends "Prefer: processing" is told how slow work is going: in this header of 102 answers, before the real one.
const (
	PreferProgress = "processing"
	ProgressHeader = "Progress"
)

const (
	progressInterval = time.Second
	// stalledAfter is how long slow work may go without progress.
	stalledAfter = time.Minute
)

// exchange is what a route's context has of its request.
type exchange struct {
	http.ResponseWriter
	wantsProgress bool
	lastProgress  time.Time
}

type exchangeKey struct{}

func withExchange(w http.ResponseWriter, r *http.Request) *http.Request {
	e := &exchange{ResponseWriter: w, wantsProgress: r.Header.Get("Prefer") == PreferProgress, lastProgress: time.Now()}
	return r.WithContext(context.WithValue(r.Context(), exchangeKey{}, e))
}

// Progress gives the route that is running in ctx, if any, more time, and tells its caller how far it is.
func Progress(ctx context.Context, text string) {
	e, ok := ctx.Value(exchangeKey{}).(*exchange)
	if !ok || time.Since(e.lastProgress) < progressInterval {
		return
	}
	e.lastProgress = time.Now()
	_ = http.NewResponseController(e.ResponseWriter).SetWriteDeadline(time.Now().Add(stalledAfter)) // not every writer has one
	if e.wantsProgress {
		e.Header().Set(ProgressHeader, text)
		e.WriteHeader(http.StatusProcessing)
		e.Header().Del(ProgressHeader)
	}
}
