// Package admission keeps one client from holding the connections and the time that others need.
package admission

import (
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"

	"golang.org/x/net/netutil"
)

// Limits are those of one listener.
type Limits struct {
	// Total connections may be open. Further ones wait to be accepted.
	Total int
	// PerClient of them may be one client's.
	PerClient int
	// ClientOf returns the client that a peer counts as. A peer that speaks for many, such as a trusted proxy, is none.
	ClientOf func(peer netip.Addr) (client netip.Prefix, capped bool)
	// Closed counts the connections and streams that were ended to keep these limits.
	Closed *atomic.Int64
}

// Listener shares its connections among clients. Its server must call [NoteState].
type Listener struct {
	net.Listener
	limits Limits

	mu       sync.Mutex
	total    int
	byClient map[netip.Prefix]map[*conn]struct{}
}

type conn struct {
	net.Conn
	listener *Listener
	client   netip.Prefix // zero for a peer without a cap
	// idle is set between requests, when closing the connection loses nothing.
	idle    atomic.Bool
	closing sync.Once
}

// Limit wraps a listener.
func Limit(inner net.Listener, limits Limits) *Listener {
	return &Listener{Listener: netutil.LimitListener(inner, limits.Total), limits: limits, byClient: map[netip.Prefix]map[*conn]struct{}{}}
}

// Accept implements [net.Listener].
func (l *Listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &conn{Conn: accepted, listener: l, client: l.clientOf(accepted)}
		surplus := l.add(c)
		if surplus != nil {
			l.limits.Closed.Add(1)
			_ = surplus.Close() // its peer sees that, and may try again
		}
		if surplus != c {
			return c, nil
		}
	}
}

func (l *Listener) clientOf(accepted net.Conn) netip.Prefix {
	if peer, isTCP := accepted.RemoteAddr().(*net.TCPAddr); isTCP {
		if client, capped := l.limits.ClientOf(peer.AddrPort().Addr().Unmap()); capped {
			return client
		}
	}
	return netip.Prefix{}
}

// add returns a connection that must go to make room, which may be the new one.
func (l *Listener) add(c *conn) (surplus *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total++
	if c.client.IsValid() {
		if l.byClient[c.client] == nil {
			l.byClient[c.client] = map[*conn]struct{}{}
		}
		l.byClient[c.client][c] = struct{}{}
	}
	own := l.byClient[c.client]
	if len(own) > l.limits.PerClient {
		return idleOr(own, c)
	}
	if l.total < l.limits.Total {
		return nil
	}
	// The last place is taken. Whoever holds far more than the newcomer gives one up, so that the next gets in too.
	most := l.mostOfOneClient()
	if len(most) > 2*max(len(own), 1) {
		for victim := range most {
			return idleOr(most, victim)
		}
	}
	if len(own) > 2 {
		return idleOr(own, c)
	}
	return nil
}

func (l *Listener) mostOfOneClient() (most map[*conn]struct{}) {
	for _, conns := range l.byClient {
		if len(conns) > len(most) {
			most = conns
		}
	}
	return most
}

func idleOr(conns map[*conn]struct{}, otherwise *conn) *conn {
	for c := range conns {
		if c.idle.Load() {
			return c
		}
	}
	return otherwise
}

func (c *conn) Close() error {
	c.closing.Do(func() {
		l := c.listener
		l.mu.Lock()
		defer l.mu.Unlock()
		l.total--
		delete(l.byClient[c.client], c)
		if len(l.byClient[c.client]) == 0 {
			delete(l.byClient, c.client)
		}
	})
	return c.Conn.Close()
}

// NoteState is for [http.Server.ConnState].
func NoteState(served net.Conn, state http.ConnState) {
	if secured, isTLS := served.(interface{ NetConn() net.Conn }); isTLS {
		served = secured.NetConn()
	}
	if c, ok := served.(*conn); ok {
		c.idle.Store(state == http.StateIdle)
	}
}
