package engine

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/match"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/subject"
	"github.com/iplock/iplock/policy"
)

type rule struct {
	store.Rule
	scene  *scene
	name   string
	prefix string // of its keys

	matcher  *match.Matcher
	by       []field
	distinct *field
	exempt   []network

	limit, burst, maxLimit int64
	limitFor               []networkLimit // highest first

	byAddress, byAccount        bool
	siteWide, trap              bool
	challenge, clearedBySuccess bool
	stats                       *Tally
}

type networkLimit struct {
	network
	limit int64
}

func (pl *plan) compileRule(sc *scene, source policy.Rule, attemptTimeout time.Duration) *rule {
	shadow, challenge := source.Shadow || sc.shadow, source.Action == policy.ActionChallenge
	r := &rule{
		Rule: store.Rule{
			Form:     formOf(source),
			Window:   cmp.Or(source.Window, time.Second).Milliseconds(), // a trap has none
			Forget:   cmp.Or(source.Forget, policy.DefaultForget).Milliseconds(),
			Timeout:  attemptTimeout.Milliseconds(),
			Rolling:  source.Rolling,
			Shadow:   shadow,
			Advisory: shadow || challenge,
			Holds:    !shadow && !challenge && source.Distinct == "" && source.By[0] != policy.ByScene,
		},
		scene: sc, name: source.Name, prefix: sc.name + ":" + source.Name + ":",
		matcher: match.Compile(source.Match), exempt: pl.networksNamed(source.Exempt),
		limit: int64(source.Limit), burst: int64(source.Burst), maxLimit: int64(source.MaxLimit()),
		byAddress: slices.ContainsFunc(source.By, isAddress), byAccount: slices.Contains(source.By, policy.ByAccount),
		siteWide: source.BanScope == policy.BanAll, trap: source.Trap, challenge: challenge, clearedBySuccess: slices.Contains(source.By, policy.ByAccount),
	}
	for _, length := range source.Ban {
		r.Ban = append(r.Ban, length.Milliseconds())
	}
	for _, name := range source.By {
		r.by = append(r.by, pl.field(name))
	}
	if source.Distinct != "" {
		r.distinct = new(pl.field(source.Distinct))
	}
	for name, limit := range source.LimitFor {
		r.limitFor = append(r.limitFor, networkLimit{pl.network(name), int64(limit)})
	}
	slices.SortFunc(r.limitFor, func(a, b networkLimit) int { return cmp.Compare(b.limit, a.limit) })
	return r
}

func isAddress(name string) bool { return name == policy.ByIP || name == policy.BySubnet }

// countsBy takes the empty name for an address.
func (r *rule) countsBy(name string) bool {
	return name == "" && r.byAddress || slices.ContainsFunc(r.by, func(f field) bool { return f.name == name })
}

func formOf(r policy.Rule) store.Form {
	switch {
	case r.Distinct != "" && r.Algorithm == policy.Sliding:
		return store.SlidingDistinct
	case r.Distinct != "":
		return store.FixedDistinct
	case r.Algorithm == policy.Sliding:
		return store.Sliding
	case r.Algorithm == policy.Bucket:
		return store.Bucket
	}
	return store.Fixed
}

// capacity is the most that the count may reach under a limit. A bucket's burst scales with it.
func (r *rule) capacity(limit int64) int64 {
	if r.burst == 0 {
		return limit
	}
	return max(1, r.burst*limit/r.limit)
}

// op is for an operation outside a call.
func (r *rule) op(verb store.Verb, key []byte, limit int64) store.Op {
	return store.Op{Rule: &r.Rule, Verb: verb, Key: key, Limit: limit, Capacity: r.capacity(limit), Cost: 1}
}

// describe names a key's subject as operators type it: "203.0.113.7", "account:ann", "203.0.113.7,account:ann".
func (r *rule) describe(key []byte) string {
	parts := strings.Split(string(key[len(r.prefix):]), string(subject.Separator))
	for i, f := range r.by[:min(len(r.by), len(parts))] {
		if !isAddress(f.name) {
			parts[i] = f.name + ":" + parts[i]
		}
	}
	return strings.Join(parts, string(subject.Separator))
}

// addressIn returns the first address of a key's subject, if the rule counts by address alone.
func (r *rule) addressIn(key []byte) netip.Addr {
	prefix, _ := subject.ParseRange(r.describe(key))
	return prefix.Addr()
}
