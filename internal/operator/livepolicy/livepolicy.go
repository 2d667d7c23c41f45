// Package livepolicy keeps the versions of the policy in the store, and makes a node follow the latest.
package livepolicy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/natefinch/atomic"

	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/base/pace"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/mirror"
	"github.com/iplock/iplock/internal/state/nodes"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

const (
	keptVersions = 100
	// A version that cannot be used is tried again this often, since a list file may yet arrive.
	retryInterval = 5 * time.Second
)

// Version is one policy, as it is stored.
type Version struct {
	Number int       `json:"version"`
	Author string    `json:"author"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason,omitempty"`
	Diff   string    `json:"diff,omitempty"`
	Text   string    `json:"text"`
}

// Key implements [mirror.Value]. Creating a number's record is what keeps two editors apart.
func (v *Version) Key() string { return strconv.Itoa(v.Number) }

// Expiry implements [mirror.Value]: a version has none.
func (*Version) Expiry() *time.Time { return new(time.Time) }

// Config is zero for a node that is pinned to its own policy.
type Config struct {
	Follow bool
	// CopyFile keeps the version in force, for a start while the store is down or empty.
	CopyFile string
}

// Versions is a node's copy of the history.
type Versions struct {
	Config
	node   *node.Node
	mirror *mirror.Mirror[Version, *Version]
	first  Version // number 0: what the node started with

	mu       sync.Mutex
	inForce  Version
	failed   Version
	failedAt time.Time

	stop    context.CancelFunc
	stopped sync.WaitGroup
}

// Start returns once the node has the latest version that it can get.
func Start(n *node.Node, config Config) *Versions {
	text, _ := policyfile.Marshal(n.Policy()) // it was validated
	v := &Versions{Config: config, node: n, mirror: mirror.New[Version](n.Store, "policy", n.Now, nil), first: Version{Text: string(text)}}
	ctx, stop := context.WithCancel(context.Background())
	v.stop = stop
	v.inForce = v.first
	if !config.Follow {
		return v
	}
	n.DescribePolicy(nodes.Policy{Unknown: true})
	_ = v.Sync(ctx) // the engine reports an outage
	if v.Latest().Number == 0 {
		v.restoreCopy()
		v.adopt()
	}
	if n.PolicyOrigin().Unknown {
		n.Log.Warn(nodes.UnknownPolicy)
	}
	v.stopped.Go(func() { pace.Every(ctx, n.SyncInterval(), func(ctx context.Context) { _ = v.Sync(ctx) }) })
	return v
}

// Close stops following.
func (v *Versions) Close() {
	v.stop()
	v.stopped.Wait()
}

// Sync reads the store and, unless the node is pinned, puts the latest version in force.
func (v *Versions) Sync(ctx context.Context) error {
	err := v.mirror.Sync(ctx)
	v.adopt()
	if err == nil {
		v.noteStoreSeen()
	}
	return err
}

// noteStoreSeen clears [nodes.Policy.Unknown] once the store is known to have no policy. The copy remembers that for later starts.
func (v *Versions) noteStoreSeen() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.node.PolicyOrigin().Unknown {
		return
	}
	v.node.DescribePolicy(nodes.Policy{})
	if _, err := os.Stat(v.CopyFile); err != nil { // a copy that is there is about to be written back
		v.saveCopy()
	}
}

// NewestFirst returns the stored versions.
func (v *Versions) NewestFirst() (versions []Version) {
	for _, version := range v.mirror.All() {
		versions = append(versions, *version)
	}
	slices.SortFunc(versions, func(a, b Version) int { return cmp.Compare(b.Number, a.Number) })
	return versions
}

// Latest is version 0 until one has been stored.
func (v *Versions) Latest() Version { return append(v.NewestFirst(), v.first)[0] }

// Get reports whether the version is still kept.
func (v *Versions) Get(number int) (Version, bool) {
	if version := v.mirror.Get(strconv.Itoa(number)); version != nil {
		return *version, true
	}
	return v.first, number == 0
}

// Check returns why this node could not put the text in force.
func (v *Versions) Check(text string) error {
	p, err := policyfile.Parse([]byte(text))
	if err != nil {
		return err
	}
	for _, path := range plan.Paths(p) {
		if !filepath.IsAbs(path) && !netlist.IsURL(path) {
			return policy.Problems{{Message: fmt.Sprintf("the file %q has a relative path", path), Fix: "in the store, give an absolute one that every node has"}}
		}
	}
	if err := v.node.Plans.Check(p); err != nil {
		return policy.Problems{{Message: err.Error()}}
	}
	return nil
}

// CheckStored is Check for a text that a store has held before, as in a backup.
func (v *Versions) CheckStored(text string) error {
	_, _, err := v.openStored(text)
	return err
}

// openStored opens a policy even with a flaw that Check would refuse: otherwise none of it would be in force.
func (v *Versions) openStored(text string) (p policy.Policy, flaw, err error) {
	p, err = policyfile.ParseStored([]byte(text))
	if err != nil {
		return p, nil, err
	}
	_, flaw = policyfile.Parse([]byte(text))
	for {
		err = v.node.Plans.Check(p)
		cloud, isCloud := errors.AsType[*netlist.WholeCloudError](err)
		if !isCloud || strings.Contains(cloud.Source, netlist.ServiceSuffix) {
			return p, flaw, err
		}
		// Of a cloud's services only its CDN stands in front of other people's sites.
		files := p.ClientIP.TrustedProxyFiles
		files[slices.Index(files, cloud.Source)] += netlist.ServiceSuffix + "CLOUDFRONT"
		flaw = fmt.Errorf("%w. Until then, only CloudFront is trusted", err)
	}
}

// Add stores a version, unless its number has just been taken.
func (v *Versions) Add(ctx context.Context, version Version) error {
	if err := v.mirror.Put(ctx, &version, 0); err != nil {
		return fmt.Errorf("the policy: %w", err)
	}
	v.adopt()
	versions := v.NewestFirst()
	for _, old := range versions[min(keptVersions, len(versions)):] {
		_ = v.mirror.Delete(ctx, old.Key()) // or else the next edit does
	}
	return nil
}

func (v *Versions) adopt() {
	v.mu.Lock()
	defer v.mu.Unlock()
	latest := v.Latest()
	same := func(other Version) bool { return other.Number == latest.Number && other.Text == latest.Text }
	isNew := latest.Number != 0 && !same(v.inForce)
	hasJustFailed := same(v.failed) && time.Since(v.failedAt) < retryInterval
	if !v.Follow || !isNew || hasJustFailed {
		return
	}
	p, flaw, err := v.openStored(latest.Text)
	if err == nil {
		err = v.node.SetPolicy(p)
	}
	if err != nil {
		if !same(v.failed) {
			v.node.Log.Error("a new policy cannot be used; the old one stays in force", "version", latest.Number, "error", err)
		}
		v.failed = latest
		v.failedAt = time.Now()
		v.node.DescribePolicy(nodes.Policy{Version: v.inForce.Number, Problem: fmt.Sprintf("policy version %d cannot be used: %v", latest.Number, err)})
		return
	}
	v.inForce = latest
	origin := nodes.Policy{Version: latest.Number}
	if flaw != nil {
		origin.Flaw = fmt.Sprintf("policy version %d is in force, but has a mistake: %v", latest.Number, flaw)
		v.node.Log.Warn(origin.Flaw)
	}
	v.node.DescribePolicy(origin)
	v.node.Log.Info("policy in force", "version", latest.Number, "author", latest.Author)
	v.saveCopy()
}

func (v *Versions) saveCopy() {
	if v.CopyFile == "" {
		return
	}
	text, _ := json.Marshal(v.inForce) // plain data always encodes
	if err := atomic.WriteFile(v.CopyFile, bytes.NewReader(text)); err != nil {
		v.node.Log.Warn("no copy of the policy could be kept", "error", err)
	}
}

func (v *Versions) restoreCopy() {
	var kept Version
	text, err := os.ReadFile(v.CopyFile)
	if err == nil {
		err = json.Unmarshal(text, &kept)
	}
	switch {
	case err == nil && kept.Number == 0: // the store had none
		v.noteStoreSeen()
	case err == nil:
		v.mirror.Publish(&kept, 0)
	case !errors.Is(err, fs.ErrNotExist):
		v.node.Log.Warn("the copy of the policy cannot be read", "error", err)
	}
}
