// Package gateways notices the addresses through which other clients come, although the policy
// does not trust them as proxies. A ban of such an address would shut all those clients out.
//
// A scanner can pretend to be one, so the excuse is bounded: each client
// that an address speaks for covers a few misses, and only while most behave.
package gateways

import (
	"fmt"
	"hash/maphash"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/base/recent"
)

const (
	// Span is how long the evidence about an address's web clients is kept.
	Span = time.Hour
	// LoginSpan is the same for its logins.
	LoginSpan = 7 * 24 * time.Hour

	// An address is taken for a proxy from this many clients, or a private one from this many accounts.
	minClients  = 10
	minAccounts = 3
	// missesPerClient is what each well-behaved client excuses within the Span.
	missesPerClient = 50

	maxAddresses = 2000
	maxClients   = 200
)

// Sign is what one request has shown of its client.
type Sign uint8

// The signs. A client keeps the highest that it has shown.
const (
	Asked Sign = iota + 1
	Missed
	Served
)

// Detector is safe for concurrent use.
type Detector struct {
	seed   maphash.Seed
	mu     sync.Mutex
	peers  *recent.Map[netip.Prefix, *peer]
	logins *recent.Map[netip.Addr, []login]
}

// peer is what one address has carried since some time.
type peer struct {
	since   time.Time
	clients map[uint64]Sign
	// probing clients have missed, and were never served.
	probing int
	misses  int
}

type login struct {
	account uint64
	at      time.Time
}

// New returns a detector that has seen nothing.
func New() *Detector {
	return &Detector{seed: maphash.MakeSeed(), peers: recent.New[netip.Prefix, *peer](maxAddresses), logins: recent.New[netip.Addr, []login](maxAddresses)}
}

// Finding is what the requests from an address show.
type Finding struct {
	// Evidence is empty unless the address seems to be a proxy.
	Evidence string
	// Spent means that it has missed more than its clients excuse.
	Spent bool
}

// NoteRequest takes a request that the address made for a client. Any text that tells clients apart will do as the client.
func (d *Detector) NoteRequest(addr netip.Prefix, client string, sign Sign, now time.Time) Finding {
	d.mu.Lock()
	defer d.mu.Unlock()
	p, known := d.peers.Get(addr)
	if !known || now.Sub(p.since) >= Span {
		p = &peer{since: now, clients: map[uint64]Sign{}}
	}
	d.peers.Put(addr, p)
	p.note(maphash.String(d.seed, client), sign)

	behaving := len(p.clients) - p.probing
	switch {
	case p.misses >= missesPerClient*max(behaving, minClients), p.probing >= max(behaving, minClients):
		return Finding{Spent: true}
	case behaving < minClients:
		return Finding{}
	}
	return Finding{Evidence: "it speaks for many web clients"}
}

func (p *peer) note(client uint64, sign Sign) {
	if sign == Missed {
		p.misses++
	}
	before, known := p.clients[client]
	if sign <= before || !known && len(p.clients) >= maxClients {
		return
	}
	p.clients[client] = sign
	if sign == Missed {
		p.probing++
	}
	if before == Missed {
		p.probing--
	}
}

// NoteLogin takes a successful login, and returns the evidence if its address is a gateway.
// Only a private address can be one: on the internet, an attacker could register the accounts that it takes.
func (d *Detector) NoteLogin(addr netip.Addr, account uint64, now time.Time) string {
	if !addr.IsPrivate() {
		return ""
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	logins, _ := d.logins.Get(addr)
	logins = slices.DeleteFunc(logins, func(l login) bool { return l.account == account || now.Sub(l.at) >= LoginSpan })
	logins = append(logins, login{account, now})
	logins = logins[max(0, len(logins)-minAccounts):]
	d.logins.Put(addr, logins)
	if len(logins) < minAccounts {
		return ""
	}
	return fmt.Sprintf("it is private, and %d or more accounts have logged in from it", minAccounts)
}
