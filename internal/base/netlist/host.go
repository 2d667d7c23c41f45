package netlist

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/gaissmai/bart"
)

const (
	lookupInterval = time.Minute
	lookupTimeout  = 3 * time.Second
)

// Lookup returns a name's addresses, as [net.Resolver.LookupNetIP] does.
type Lookup func(ctx context.Context, network, name string) ([]netip.Addr, error)

// Host is the addresses that a name has now.
type Host struct {
	Table
	name    string
	lookup  Lookup
	asked   time.Time
	problem atomic.Pointer[error]
}

// NewHost returns a host without addresses, until [Host.Refresh] has found some.
func NewHost(name string, lookup Lookup) *Host {
	h := &Host{name: name, lookup: lookup}
	h.Replace(new(bart.Lite))
	h.problem.Store(new(error))
	return h
}

// Refresh looks the name up, if that is due. It is for one goroutine.
// The addresses stay while no name server answers, and go when the name is gone.
func (h *Host) Refresh(ctx context.Context) {
	if time.Since(h.asked) < lookupInterval {
		return
	}
	h.asked = time.Now()
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addrs, err := h.lookup(ctx, "ip", h.name)
	h.problem.Store(&err)
	failed, _ := errors.AsType[*net.DNSError](err)
	isGone := failed != nil && failed.IsNotFound
	if err != nil && !isGone {
		return
	}
	ranges := new(bart.Lite)
	for _, addr := range addrs {
		addr = addr.Unmap()
		ranges.Insert(netip.PrefixFrom(addr, addr.BitLen()))
	}
	if !ranges.Equal(h.ranges.Load()) {
		h.Replace(ranges)
	}
}

// Problem returns why the last lookup failed, or nil.
func (h *Host) Problem() error { return *h.problem.Load() }
