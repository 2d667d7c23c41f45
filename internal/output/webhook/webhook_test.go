package webhook

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
)

func TestTheReceiverMayAskForAPause(t *testing.T) {
	for header, want := range map[string]time.Duration{"30": 30 * time.Second, "soon": 0, "86400": maxAskedPause, "Fri, 01 Jan 2100 00:00:00 GMT": maxAskedPause} {
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		}))
		s := &sender{url: receiver.URL, client: receiver.Client()}
		pause, err := s.post(s.request(nil, nil))
		receiver.Close()
		expect.Equal(t, "it failed", err != nil, true)
		expect.Equal(t, "the pause for "+header, pause, want)
	}
}
