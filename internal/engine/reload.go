package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/iplock/iplock/internal/netlist"
	"github.com/iplock/iplock/policy"
)

var privateRanges = []netip.Prefix{
	netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("172.16.0.0/12"), netip.MustParsePrefix("192.168.0.0/16"),
	netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"), netip.MustParsePrefix("fc00::/7"),
}

// SetPolicy replaces the policy and keeps counts and bans. After an error the old policy stays.
func (e *Engine) SetPolicy(p policy.Policy) error {
	if err := p.Validate(); err != nil {
		return err
	}
	p = Clone(p)
	e.planning.Lock()
	defer e.planning.Unlock()
	files, err := e.openFiles(p)
	if err != nil {
		return err
	}
	pl := compile(p, files, &e.stats)
	e.files = files
	e.plan.Store(pl)
	e.refusals.clear()
	e.warnOfPrivateRanges(pl)
	return nil
}

// CheckPolicy returns the error that SetPolicy would.
func (e *Engine) CheckPolicy(p policy.Policy) error {
	if err := p.Validate(); err != nil {
		return err
	}
	e.planning.Lock()
	defer e.planning.Unlock()
	_, err := e.openFiles(p)
	return err
}

// ListFiles returns the paths of the list files that a policy names.
func ListFiles(p policy.Policy) []string {
	paths := slices.Concat(p.Lists.AllowFiles, p.Lists.DenyFiles, p.ClientIP.TrustedProxyFiles)
	for _, more := range p.NetworkFiles {
		paths = append(paths, more...)
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// Policy returns a copy of the policy in force.
func (e *Engine) Policy() policy.Policy { return Clone(e.plan.Load().source) }

// Clone returns a policy that shares nothing with p.
func Clone(p policy.Policy) (copied policy.Policy) {
	text, _ := json.Marshal(p) // a policy is plain data, which always encodes
	_ = json.Unmarshal(text, &copied)
	return copied
}

// openFiles reads the list files that are not in use yet.
func (e *Engine) openFiles(p policy.Policy) (map[string]*netlist.File, error) {
	files := map[string]*netlist.File{}
	for _, path := range ListFiles(p) {
		if files[path] = e.files[path]; files[path] != nil {
			continue
		}
		file, report, err := netlist.Open(path)
		if err != nil {
			return nil, fmt.Errorf("list file: %w", err)
		}
		files[path] = file
		e.logList(path, report)
	}
	return files, nil
}

func (e *Engine) reloadFiles(context.Context) {
	e.planning.Lock()
	files := slices.Collect(maps.Values(e.files))
	e.planning.Unlock()
	for _, file := range files {
		if !file.Changed() {
			continue
		}
		if report, err := file.Load(); err != nil {
			e.stats.ListErrors.Add(1)
			e.log.Error("the list file cannot be used; its old entries stay in force", "error", err)
		} else {
			e.logList(file.Path, report)
			e.warnOfPrivateRanges(e.plan.Load())
		}
	}
}

func (e *Engine) logList(path string, report netlist.Report) {
	for _, problem := range report.Problems {
		e.log.Warn("a line of a list file was skipped", "file", path, "problem", problem)
	}
	e.log.Info("list file loaded", "file", path, "entries", report.Entries, "bad_lines", report.BadLines)
}

func (e *Engine) warnOfPrivateRanges(pl *plan) {
	if i := slices.IndexFunc(privateRanges, pl.deny.Overlaps); i >= 0 {
		e.log.Warn("the deny list holds private addresses: clients there are refused, and so is a proxy that is not in client_ip.trusted_proxies",
			"range", privateRanges[i].String())
	}
}
