package netlist

import (
	"bufio"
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

	"github.com/iplock/iplock/internal/base/fetch"
)

const (
	maxDownload  = 128 << 20
	fetchTimeout = 45 * time.Second
	// firstPause is the wait after a fetch has failed. It doubles with each further failure.
	firstPause = 5 * time.Minute
	// maxAskedPause bounds a Retry-After, so that one bad answer cannot freeze a list.
	maxAskedPause = 24 * time.Hour
	maxRedirects  = 5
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
	// pause is zero after a fetch that worked. askedPause is the server's Retry-After.
	pause, askedPause time.Duration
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
	if f.remote == nil {
		return false
	}
	if f.remote.pause > 0 {
		interval = min(interval, f.remote.pause)
	}
	return time.Since(f.remote.asked) >= max(interval, f.remote.askedPause)
}

// Fetch asks for the list, and keeps a copy of a good one. After an error the old entries stay.
func (f *File) Fetch(ctx context.Context) (report Report, err error) {
	f.remote.asked = time.Now()
	body, header, err := f.remote.get(ctx)
	f.remote.askedPause = fetch.RetryAfter(header, maxAskedPause)
	if errors.Is(err, ErrUnchanged) {
		f.noteFetch(nil)
		return report, err
	}
	defer func() { f.noteFetch(err) }()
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

func (f *File) noteFetch(err error) {
	f.problem.Store(&err)
	if err == nil {
		f.remote.pause = 0
	} else {
		f.remote.pause = min(max(2*f.remote.pause, firstPause), 366*24*time.Hour)
	}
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
		return nil, resp.Header, fmt.Errorf("the server answered %d", resp.StatusCode)
	}
	if resp.ContentLength > maxDownload {
		return nil, nil, errTooLarge
	}
	body, err = readList(resp.Body)
	return body, resp.Header, err
}

var errTooLarge = errors.New("the list is over 128 MiB")

func readList(sent io.Reader) ([]byte, error) {
	text, err := fetch.Unpack(bufio.NewReader(sent))
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(text, maxDownload+1))
	if len(body) > maxDownload {
		return nil, errTooLarge
	}
	return body, err
}
