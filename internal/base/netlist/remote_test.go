package netlist

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock/internal/expect"
)

func packed(text []byte) []byte {
	var body bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed)
	_, _ = zip.Write(text)
	_ = zip.Close()
	return body.Bytes()
}

// waitOf finds how long after its last fetch a list is due.
func waitOf(f *File, refresh time.Duration) (wait time.Duration) {
	for !f.IsDue(refresh) {
		f.remote.asked = f.remote.asked.Add(-time.Minute)
		wait += time.Minute
	}
	return wait
}

func TestAListThatFailsIsAskedForLessAndLessOften(t *testing.T) {
	answer := func(w http.ResponseWriter) { _, _ = w.Write(packed([]byte("192.0.2.1\n"))) }
	working := answer
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { answer(w) }))
	defer server.Close()
	f, report, err := Open(server.URL+"/list.gz", t.TempDir())
	expect.NoError(t, err)
	expect.Equal(t, "entries of a gzipped list", report.Entries, 1)
	waitAfter := func(next func(http.ResponseWriter)) time.Duration {
		answer = next
		_, _ = f.Fetch(t.Context())
		return waitOf(f, time.Hour)
	}

	var waits []float64
	for range 6 {
		waits = append(waits, waitAfter(func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) }).Minutes())
	}
	expect.Equal(t, "minutes", fmt.Sprint(waits), "[5 10 20 40 60 60]")
	expect.Equal(t, "after Retry-After", waitAfter(func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", "10800")
		w.WriteHeader(http.StatusTooManyRequests)
	}), 3*time.Hour)
	expect.Equal(t, "once it works", waitAfter(working), time.Hour)
	expect.Equal(t, "after a small file that unpacks to a huge one", waitAfter(func(w http.ResponseWriter) {
		_, _ = w.Write(bytes.Repeat(packed(make([]byte, 1<<20)), 129))
	}), 5*time.Minute)
	expect.Contains(t, f.Problem().Error(), "over 128 MiB")
}

func TestAHostIsFollowedAsItChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
		var addrs []netip.Addr
		var failure error
		host := NewHost("home.example", func(context.Context, string, string) ([]netip.Addr, error) { return addrs, failure })
		list := New(nil, &host.Table)
		listedAfter := func(err error, now ...netip.Addr) [2]bool {
			addrs, failure = now, err
			time.Sleep(lookupInterval)
			host.Refresh(t.Context())
			return [2]bool{list.Contains(first), list.Contains(second)}
		}
		expect.Equal(t, "at first", listedAfter(nil, netip.AddrFrom16(first.As16())), [2]bool{true, false})
		expect.Equal(t, "after a change", listedAfter(nil, second), [2]bool{false, true})
		expect.Equal(t, "without a name server", listedAfter(&net.DNSError{IsTimeout: true}), [2]bool{false, true})
		expect.Equal(t, "a problem", host.Problem() != nil, true)
		expect.Equal(t, "without the name", listedAfter(&net.DNSError{IsNotFound: true}), [2]bool{})
	})
}
