package proxy

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
)

func listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func proxyTo(t *testing.T, application http.HandlerFunc) http.Handler {
	upstream, err := url.Parse(listen(t, application))
	expect.NoError(t, err)
	return Unguarded(upstream, DefaultTimeout, slog.New(slog.DiscardHandler))
}

func TestAnApplicationMayBeginItsAnswerBeforeItReadsTheBody(t *testing.T) {
	site := listen(t, proxyTo(t, func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		_ = control.Flush()
		_, _ = io.Copy(w, r.Body)
	}))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	body, sender := io.Pipe()
	context.AfterFunc(ctx, func() { _ = sender.Close() })
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, site, body)
	expect.NoError(t, err)
	req.ContentLength = int64(len("the form"))

	resp, err := http.DefaultClient.Do(req)
	expect.NoError(t, err)
	defer resp.Body.Close()
	_, err = io.WriteString(sender, "the form")
	expect.NoError(t, err)
	expect.NoError(t, sender.Close())

	answer, err := io.ReadAll(resp.Body)
	expect.NoError(t, err)
	expect.Equal(t, "the answer", string(answer), "the form")
}

// closedAtEnd is a body that the server has closed by the time a slow transport reads it again.
type closedAtEnd struct{ io.ReadCloser }

func (b closedAtEnd) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if err != nil {
		_ = b.Close()
	}
	return n, err
}

func TestTheAnswerToAPostIsWholeHoweverSoonTheServerClosesTheBody(t *testing.T) {
	page := strings.Repeat("a long page ", 100_000)
	proxy := proxyTo(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, page)
	})
	site := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.WithContext(r.Context())
		r.Body = closedAtEnd{r.Body}
		proxy.ServeHTTP(w, r)
	}))
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, site, strings.NewReader("the form"))
	expect.NoError(t, err)

	resp, err := http.DefaultClient.Do(req)
	expect.NoError(t, err)
	defer resp.Body.Close()

	answer, err := io.ReadAll(resp.Body)
	expect.NoError(t, err)
	expect.Equal(t, "the answer's length", len(answer), len(page))
	expect.Equal(t, "the connection is closed", resp.Close, false)
}
