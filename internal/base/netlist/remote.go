package netlist

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natefinch/atomic"
)

const (
	maxDownload  = 128 << 20
	fetchTimeout = 45 * time.Second
	// retryPause is the longest wait after a fetch has failed.
	retryPause   = 5 * time.Minute
	maxRedirects = 5
)

// ErrUnchanged means that the server still has the list that is in force.
var ErrUnchanged = errors.New("the list has not changed")

var fetcher = &http.Client{Timeout: fetchTimeout, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects || earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("it redirects too often, or away from https")
	}
	return nil
}}

// IsURL tells a list's URL from a path.
func IsURL(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

// remote is where a list comes from. It is for one goroutine.
type remote struct {
	url, name      string
	etag, modified string
	asked          time.Time
}

func (f *File) openURL(text, downloads string) (Report, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" {
		return Report{}, errors.New("a list's URL is not valid")
	}
	f.remote = &remote{url: text, name: HideSecrets(parsed.Scheme + "://" + parsed.Host + parsed.Path)}
	if cache, err := os.UserCacheDir(); downloads == "" && err == nil {
		downloads = filepath.Join(cache, "iplock", "lists")
	}
	if downloads != "" {
		sum := sha256.Sum256([]byte(text))
		f.path = filepath.Join(downloads, fmt.Sprintf("%x.txt", sum[:8]))
	}
	if info, err := os.Stat(f.path); err == nil {
		if report, err := f.Load(); err == nil {
			f.remote.asked = info.ModTime()
			return report, nil
		}
	}
	return f.Fetch(context.Background())
}

// IsDue reports whether the list has a URL that should be fetched now.
func (f *File) IsDue(interval time.Duration) bool {
	if f.Problem() != nil {
		interval = min(interval, retryPause)
	}
	return f.remote != nil && time.Since(f.remote.asked) >= interval
}

// Fetch asks for the list, and keeps a copy of a good one. After an error the old entries stay.
func (f *File) Fetch(ctx context.Context) (report Report, err error) {
	f.remote.asked = time.Now()
	body, header, err := f.remote.get(ctx)
	if errors.Is(err, ErrUnchanged) {
		f.problem.Store(nil)
		return report, err
	}
	defer func() { f.problem.Store(&err) }()
	if err != nil {
		return report, fmt.Errorf("%s: %w", f.Name(), err)
	}
	if report, err = f.read(bytes.NewReader(body)); err != nil {
		return report, err
	}
	f.remote.etag = header.Get("ETag")
	f.remote.modified = header.Get("Last-Modified")
	if err := f.keepCopy(body); err != nil {
		report.Problems = append(report.Problems, "no copy is kept for a start without the network: "+err.Error())
	}
	return report, nil
}

func (f *File) keepCopy(body []byte) error {
	if f.path == "" {
		return errors.New("there is no folder for it")
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(f.path, bytes.NewReader(body))
}

func (r *remote) get(ctx context.Context) (body []byte, header http.Header, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil)
	if err != nil {
		return nil, nil, errors.Unwrap(err)
	}
	req.Header.Set("User-Agent", "iplock")
	for name, value := range map[string]string{"If-None-Match": r.etag, "If-Modified-Since": r.modified} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	resp, err := fetcher.Do(req)
	if err != nil {
		return nil, nil, errors.Unwrap(err) // without the URL, which may hold a key
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotModified && r.etag+r.modified != "" {
		return nil, nil, ErrUnchanged
	}
	if resp.StatusCode != http.StatusOK {
		return nil, nil, fmt.Errorf("the server answered %d", resp.StatusCode)
	}
	if resp.ContentLength <= maxDownload {
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxDownload+1))
	}
	if resp.ContentLength > maxDownload || len(body) > maxDownload {
		err = errors.New("the list is over 128 MiB")
	}
	return body, resp.Header, err
}
