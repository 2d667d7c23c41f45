package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/iplock/iplock/internal/front/admission"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/state/entries"
)

const (
	maxHeaderBytes = 64 << 10
	shutdownGrace  = 25 * time.Second // longer than any busy_wait, shorter than orchestrators wait
	handOverAfter  = time.Second      // enough for the logins that are under way
)

// Limits are those of each listener.
type Limits struct {
	Connections       int
	ClientConnections int
	// BodyTimeout is how long a client of the reverse proxy may send none of its body, or take none of the answer; 0 is for ever.
	BodyTimeout time.Duration
}

// servers are the daemon's listeners, which start and stop together.
type servers struct {
	log        *slog.Logger
	node       *node.Node
	limits     Limits
	serving    map[net.Listener]*http.Server
	addresses  []any // as log attributes
	background []func(context.Context)
}

func apiServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 25 * time.Second,
		WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
	}
}

// visitorOf caps every peer but a trusted proxy and the allow list.
func (s *servers) visitorOf(peer netip.Addr) (client netip.Prefix, capped bool) {
	p := s.node.Plan()
	spared := p.Resolver.Trusts(peer) || p.Allow.Contains(peer)
	s.node.Entries.Covering(netip.PrefixFrom(peer, peer.BitLen()), func(entry *entries.Entry) {
		spared = spared || entry.Effect == entries.Allow
	})
	return p.ClientOf(peer), !spared
}

// callerOf also spares loopback, which on the API is the application itself.
func (s *servers) callerOf(peer netip.Addr) (client netip.Prefix, capped bool) {
	client, capped = s.visitorOf(peer)
	return client, capped && !peer.IsLoopback()
}

func (s *servers) limitsFor(clientOf func(netip.Addr) (netip.Prefix, bool)) admission.Limits {
	return admission.Limits{Total: s.limits.Connections, PerClient: s.limits.ClientConnections, ClientOf: clientOf, Closed: &s.node.Stats.DroppedConnections}
}

// add listens on host:port, or on unix:/path.
func (s *servers) add(flag, address string, server *http.Server, clientOf func(netip.Addr) (netip.Prefix, bool)) error {
	if address == "" { // which net.Listen takes for every interface
		return fmt.Errorf("--%s is empty: give an address such as 127.0.0.1:8080", flag)
	}
	network := "tcp"
	if path, isSocket := strings.CutPrefix(address, "unix:"); isSocket || strings.HasPrefix(address, "/") {
		network, address = "unix", strings.TrimPrefix(path, "//")
		removeStaleSocket(address)
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	server.MaxHeaderBytes = maxHeaderBytes
	server.ErrorLog = slog.NewLogLogger(s.log.Handler(), slog.LevelWarn)
	server.ConnState = admission.NoteState
	listener = admission.Limit(listener, s.limitsFor(clientOf))
	s.serving[listener] = server
	s.addresses = append(s.addresses, flag, listener.Addr().String())
	return nil
}

// removeStaleSocket clears away what a killed daemon left, but not the socket of a running one.
func removeStaleSocket(path string) {
	if info, err := os.Stat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	if conn, err := net.Dial("unix", path); err == nil {
		_ = conn.Close()
		return
	}
	_ = os.Remove(path) // if this fails, so does listening, with the cause
}

// isPublic reports whether other machines could reach the address.
func isPublic(address string) bool {
	tcp, err := net.ResolveTCPAddr("tcp", address)
	return err == nil && !tcp.IP.IsLoopback()
}

// run serves, beside the background work, until ctx ends or a server fails.
func (s *servers) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, work := range s.background {
		group.Go(func() error { work(ctx); return nil })
	}
	for listener, server := range s.serving {
		group.Go(func() error { return serve(server, listener) })
		group.Go(func() error {
			<-ctx.Done()
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
			defer cancel()
			if server.Shutdown(grace) != nil {
				s.log.Warn("requests were still running at shutdown", "listener", listener.Addr().String())
				return server.Close()
			}
			return nil
		})
	}
	return group.Wait()
}

func serve(server *http.Server, listener net.Listener) (err error) {
	if server.TLSConfig != nil {
		err = server.ServeTLS(listener, "", "")
	} else {
		err = server.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s *servers) close() {
	for listener := range s.serving {
		_ = listener.Close() // most were closed by their server
	}
}
