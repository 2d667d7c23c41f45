// Package proxy guards an unmodified application by standing in front of it.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/front/httpgate"
)

// ParseUpstream reads the application's URL, or unix:/path.
func ParseUpstream(text string) (*url.URL, error) {
	if path, isSocket := strings.CutPrefix(text, "unix:"); isSocket && strings.HasPrefix(path, "/") {
		return &url.URL{Scheme: "unix", Path: filepath.Clean(path)}, nil
	}
	upstream, err := url.Parse(text)
	if err != nil || upstream.Host == "" || upstream.User != nil || upstream.Scheme != "http" && upstream.Scheme != "https" {
		return nil, errors.New("--upstream is not a URL such as http://127.0.0.1:3000, or unix:/path")
	}
	return upstream, nil
}

// DefaultTimeout is above any long poll that proxies commonly let through.
const DefaultTimeout = 5 * time.Minute

// Unguarded returns a reverse proxy that passes every request on as it was sent.
// The application has the timeout to begin its answer, from the end of the request. Zero is for ever.
func Unguarded(upstream *url.URL, timeout time.Duration, log *slog.Logger) *httputil.ReverseProxy {
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	dial := dialer.DialContext
	if socket := upstream.Path; upstream.Scheme == "unix" {
		dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", socket)
		}
		upstream = &url.URL{Scheme: "http", Host: "localhost"}
	}
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.RawQuery = r.In.URL.RawQuery // the gate has read it in every way that an application might
			r.SetURL(upstream)
			r.Out.Host = r.In.Host
			r.SetXForwarded()
			if r.Out.Body != nil && r.In.ProtoMajor == 1 {
				r.Out.Body = &upload{ReadCloser: r.Out.Body}
			}
		},
		ModifyResponse: keepUploadOpen,
		Transport: &http.Transport{
			DialContext:         dial,
			TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: 90 * time.Second, ExpectContinueTimeout: time.Second,
			ResponseHeaderTimeout: timeout,
			MaxIdleConnsPerHost:   256, DisableCompression: true, ForceAttemptHTTP2: true,
		},
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

// New returns the guarded reverse proxy.
func New(gate *httpgate.Gate, upstream *url.URL, timeout time.Duration) http.Handler {
	proxy := Unguarded(upstream, timeout, gate.Node.Log)
	route := proxy.Rewrite
	proxy.Rewrite = func(r *httputil.ProxyRequest) {
		route(r)
		forward(gate, r)
	}
	proxy.ErrorHandler = func(w http.ResponseWriter, r *http.Request, err error) {
		if r.Context().Err() != nil { // the client has gone or fallen silent, which is no fault of the application
			w.WriteHeader(http.StatusRequestTimeout)
			return
		}
		gate.Node.Log.Warn("the upstream did not answer", "error", err)
		if neverSent(err) {
			gate.Unreached(r)
		}
		refusal := *httpgate.ApplicationDown
		if errors.Is(err, context.DeadlineExceeded) {
			refusal.Status = http.StatusGatewayTimeout
		}
		gate.Refuse(w, r, &refusal)
	}
	return gate.Wrap(proxy)
}

// forward tells the application who is asking. What a peer says of that is passed on only if it is trusted.
func forward(gate *httpgate.Gate, r *httputil.ProxyRequest) {
	client := gate.Client(r.In)
	in := r.In.Header
	out := r.Out.Header
	out.Del("X-Forwarded-For")
	if client.PeerTrusted {
		out["X-Forwarded-For"] = in["X-Forwarded-For"]
	} else {
		out.Del(gate.Node.Plan().Resolver.Header())
	}
	r.SetXForwarded()
	for _, name := range []string{"X-Forwarded-Proto", "X-Forwarded-Host", "Forwarded"} {
		if client.PeerTrusted && in[name] != nil {
			out[name] = in[name]
		}
	}
	out.Set("X-Real-IP", client.Addr.String())
}

func neverSent(err error) bool {
	network, _ := errors.AsType[*net.OpError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	return network != nil && network.Op == "dial" || badCertificate
}
