package main

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/ulule/limiter/v3"
	"github.com/ulule/limiter/v3/drivers/middleware/stdlib"
	ululememory "github.com/ulule/limiter/v3/drivers/store/memory"

	"github.com/iplock/iplock/httpguard"
)

// middleware calls both around an empty handler, without a server, whose cost would hide theirs.
func middleware(l *lab) float64 {
	empty := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	peer := stdlib.NewMiddleware(limiter.New(ululememory.NewStore(), limiter.Rate{Period: time.Hour, Limit: 1e9}))
	return ratio(l.race(callers, served("iplock", httpguard.New(l.newGuard("")).Wrap(empty)), served("ulule/limiter", peer.Handler(empty))))
}

func served(name string, handler http.Handler) contender {
	requests := make([]*http.Request, subjects)
	for i := range requests {
		requests[i] = httptest.NewRequest(http.MethodGet, "/api/orders", http.NoBody)
		requests[i].RemoteAddr = names[i] + ":4000"
	}
	answers := sync.Pool{New: func() any { return &answer{header: http.Header{}} }}
	return contender{name, subjects, func(i int) bool {
		w, _ := answers.Get().(*answer)
		defer answers.Put(w)
		clear(w.header)
		handler.ServeHTTP(w, requests[i])
		return w.status == http.StatusNoContent && len(w.header) == 3
	}}
}

// answer keeps only the status and the headers.
type answer struct {
	header http.Header
	status int
}

func (a *answer) Header() http.Header            { return a.header }
func (a *answer) WriteHeader(status int)         { a.status = status }
func (a *answer) Write(body []byte) (int, error) { return len(body), nil }
