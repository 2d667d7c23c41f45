// Package firewall keeps one nftables table in step with a daemon's lists and bans.
package firewall

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/operator/adminapi"
)

const (
	// Each answer is followed by a look at whether the table is still there.
	waitSeconds = 2
	retryPause  = 500 * time.Millisecond
	// A block whose end has moved by less than this is left as it is.
	tolerance = 2 * time.Second
	// rebuildInterval mends whatever else has changed the sets.
	rebuildInterval = 10 * time.Minute
)

// ErrNoPrivilege means that the kernel does not let this process change the firewall.
var ErrNoPrivilege = errors.New("changing the firewall needs the capability CAP_NET_ADMIN: " +
	"run this as root or with the package's iplock-firewall.service, or see what it would do with --dry-run")

// Set is ranges that are kept out of some ports, or of all.
type Set struct {
	Name  string
	Ports []int
	// Cuts means that open connections to the ports end too, whichever set has their address.
	Cuts    bool
	version string
	// Ranges has the end of each, which is zero for a permanent one.
	Ranges map[netip.Prefix]time.Time
}

// Ruleset is the whole table.
type Ruleset []Set

func (r Ruleset) set(name string) Set {
	if i := slices.IndexFunc(r, func(s Set) bool { return s.Name == name }); i >= 0 {
		return r[i]
	}
	return Set{}
}

func (r Ruleset) versions() string {
	var versions []string
	for _, set := range r {
		versions = append(versions, set.version)
	}
	return strings.Join(versions, ",")
}

func (r Ruleset) size() (ranges int) {
	for _, set := range r {
		ranges += len(set.Ranges)
	}
	return ranges
}

func (r Ruleset) hasRulesOf(other Ruleset) bool {
	return slices.EqualFunc(r, other, func(a, b Set) bool { return a.Name == b.Name && a.Cuts == b.Cuts && slices.Equal(a.Ports, b.Ports) })
}

// After returns the ruleset that follows from a daemon's answer.
func (r Ruleset) After(answer adminapi.Blocks, now time.Time) (next Ruleset) {
	for _, list := range answer.Lists {
		before := r.set(list.Name)
		if list.Unchanged {
			before.Cuts = list.Cuts
			next = append(next, before)
			continue
		}
		set := Set{Name: list.Name, Ports: list.Ports, Cuts: list.Cuts, version: list.Version, Ranges: make(map[netip.Prefix]time.Time, len(list.Ranges))}
		for _, block := range list.Ranges {
			var until time.Time
			if block.LeftMillis > 0 {
				until = now.Add(time.Duration(block.LeftMillis) * time.Millisecond)
			}
			if earlier, held := before.Ranges[block.Range]; held && until.Sub(earlier).Abs() < tolerance && earlier.After(now) {
				until = earlier
			}
			set.Ranges[block.Range] = until
		}
		if answer.Partial {
			set.keep(before, now)
		}
		next = append(next, set)
	}
	return next
}

// Kernel is the table.
type Kernel interface {
	// Replace puts a ruleset in place of whatever the table has, without a moment in which neither holds.
	Replace(Ruleset) error
	// Update changes the ranges of a set.
	Update(before, after Set) error
	// IsIntact reports whether the table still has its rules.
	IsIntact() bool
	// Exists reports whether there is a table, perhaps from an earlier run.
	Exists() (bool, error)
}

// Fetch asks a daemon.
type Fetch func(context.Context, adminapi.BlockQuery) (adminapi.Blocks, error)

// Follower is for one goroutine.
type Follower struct {
	Kernel Kernel
	Fetch  Fetch
	// IsFinal reports whether trying again is of no use after an error of Fetch.
	IsFinal func(error) bool
	Log     *slog.Logger
	// Host names this machine, for doctor.
	Host string

	inForce Ruleset
	rebuilt time.Time
}

// Run follows the daemon until ctx ends. It leaves the table as it is then, and the bans end by themselves.
func (f *Follower) Run(ctx context.Context) error {
	inherited, err := f.Kernel.Exists()
	if err != nil {
		return err
	}
	waiting, wasPartial := false, false
	for ctx.Err() == nil {
		query := adminapi.BlockQuery{Have: f.inForce.versions(), WaitSeconds: waitSeconds, Host: f.Host}
		answer, err := f.Fetch(ctx, query)
		if err == nil && wasPartial && !answer.Partial { // what was kept meanwhile may have been lifted
			answer, err = f.Fetch(ctx, adminapi.BlockQuery{})
		}
		if err == nil && answer.Partial && inherited && f.inForce == nil {
			err = errors.New("its store is down, and it may know less than the table")
		}
		switch {
		case err == nil:
			waiting = false
			wasPartial = answer.Partial
			if err := f.apply(f.inForce.After(answer, time.Now())); err != nil {
				return err
			}
			continue
		case ctx.Err() != nil:
		case f.IsFinal(err):
			return err
		case !waiting:
			f.Log.Warn("waiting for the daemon; the table stays as it is", "error", err)
			waiting = true
		}
		select {
		case <-ctx.Done():
		case <-time.After(retryPause):
		}
	}
	return nil
}

func (f *Follower) apply(next Ruleset) error {
	if next.hasRulesOf(f.inForce) && f.Kernel.IsIntact() && time.Since(f.rebuilt) < rebuildInterval && f.update(next) {
		f.inForce = next
		return nil
	}
	if err := f.Kernel.Replace(next); err != nil {
		return err
	}
	if f.inForce == nil {
		f.Log.Info("the firewall is in step", "ranges", next.size())
	}
	f.inForce = next
	f.rebuilt = time.Now()
	return nil
}

// update reports whether the kernel took every change.
func (f *Follower) update(next Ruleset) bool {
	for i, set := range next {
		before := f.inForce[i]
		if set.version == before.version && len(set.Ranges) == len(before.Ranges) {
			continue
		}
		if err := f.Kernel.Update(before, set); err != nil {
			f.Log.Info("a set was not as expected, so the table is built anew", "set", set.Name, "error", err)
			return false
		}
	}
	return true
}

// sorted returns the ranges of one family that have not ended.
func (s Set) sorted(is4 bool, now time.Time) []netip.Prefix {
	ranges := slices.DeleteFunc(slices.Collect(maps.Keys(s.Ranges)), func(r netip.Prefix) bool { return r.Addr().Is4() != is4 || hasEnded(s.Ranges[r], now) })
	slices.SortFunc(ranges, netip.Prefix.Compare)
	return ranges
}

func hasEnded(until, now time.Time) bool { return !until.IsZero() && !until.After(now) }
