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
	// Drain is how long the daemon goes on serving, though not ready, after it has been told to stop.
	Drain time.Duration
}

// servers are the daemon's listeners, which start and stop together.
type servers struct {
	log        *slog.Logger
	node       *node.Node
	limits     Limits
	serving    map[net.Listener]server
	addresses  []any // as log attributes
	background []func(context.Context)
	// onDrain is called when the daemon has been told to stop.
	onDrain []func()
}

// server is HTTP's or gRPC's.
type server interface {
	// Serve returns nil after a shutdown.
	Serve(net.Listener) error
	// Shutdown cuts off what is still running when ctx ends, and then returns an error.
	Shutdown(ctx context.Context) error
}

type httpServer struct{ *http.Server }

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

func (s *servers) add(flag, address string, server *http.Server, clientOf func(netip.Addr) (netip.Prefix, bool)) error {
	server.MaxHeaderBytes = maxHeaderBytes
	server.ErrorLog = slog.NewLogLogger(s.log.Handler(), slog.LevelWarn)
	server.ConnState = admission.NoteState
	return s.listen(flag, address, httpServer{server}, clientOf)
}

// listen takes host:port, or unix:/path.
func (s *servers) listen(flag, address string, server server, clientOf func(netip.Addr) (netip.Prefix, bool)) error {
	if address == "" { // which net.Listen takes for every interface
		return fmt.Errorf("--%s is empty: give an address such as 127.0.0.1:8080", flag)
	}
	network := "tcp"
	if path, isSocket := strings.CutPrefix(address, "unix:"); isSocket || strings.HasPrefix(address, "/") {
		network = "unix"
		address = strings.TrimPrefix(path, "//")
		removeStaleSocket(address)
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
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
		group.Go(func() error { return server.Serve(listener) })
		group.Go(func() error {
			<-ctx.Done()
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
			defer cancel()
			if server.Shutdown(grace) != nil {
				s.log.Warn("requests were still running at shutdown", "listener", listener.Addr().String())
			}
			return nil
		})
	}
	return group.Wait()
}

// afterDrain returns a context that ends once the daemon has drained, so that balancers have had time to send traffic elsewhere.
func (s *servers) afterDrain(told context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(context.WithoutCancel(told))
	context.AfterFunc(told, func() {
		s.node.Draining.Store(true)
		for _, drain := range s.onDrain {
			drain()
		}
		time.AfterFunc(s.limits.Drain, stop)
	})
	return ctx, stop
}

func (s httpServer) Shutdown(ctx context.Context) error {
	err := s.Server.Shutdown(ctx)
	if err != nil {
		_ = s.Close() // its listener is closed already
	}
	return err
}

func (s httpServer) Serve(listener net.Listener) (err error) {
	if s.TLSConfig != nil {
		err = s.ServeTLS(listener, "", "")
	} else {
		err = s.Server.Serve(listener)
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
