//go:build !linux

package firewall

import (
	"errors"
	"net/netip"
	"time"
)

// Table exists only on Linux.
type Table struct{ Kernel }

var errNotLinux = errors.New("only Linux has nftables: give another firewall the list at /v1/blocks.txt")

// OpenTable always fails.
func OpenTable(string) (*Table, error) { return nil, errNotLinux }

// Remove always fails.
func (*Table) Remove() error { return errNotLinux }

// LetIn always fails.
func (*Table) LetIn(netip.Addr, time.Time) error { return errNotLinux }
