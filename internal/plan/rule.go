package plan

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// Rule is a compiled [policy.Rule]. The embedded part is what a store needs of it.
type Rule struct {
	store.Rule
	Scene *Scene
	Name  string
	// KeyPrefix is "scene:rule:". A subject follows it in each of the rule's keys.
	KeyPrefix string

	Matcher  *match.Matcher
	By       []Field
	Distinct *Field
	// Edition is a checksum of the rule and its scene's match. It changes with any edit but that of shadow mode.
	Edition uint32
	Exempt  []Network

	Limit    int64
	Burst    int64
	MaxLimit int64          // the most that an operator can raise the limit to
	LimitFor []NetworkLimit // highest first
	LimitBy  []ValueLimits
	// Calendar is nil unless the rule counts by the day or month.
	Calendar *Calendar

	ByAddress     bool
	ByGeo         bool // by the address's owner or country
	ByAccount     bool
	SiteWide      bool
	Trap          bool
	Challenge     bool
	Flag          bool
	KeepOnSuccess bool
	// Reach is what its site-wide bans refuse.
	Reach entries.Reach
	// NamesGuess means that the rule counts by the password's fingerprint, unless the caller has an attribute of that name.
	NamesGuess bool
	// Share is above zero for a rule that acts only during an attack on its whole scene.
	Share float64
	// ShareCounter is for such a rule's counts in one window, and UsualCounter for the site's usual level over a week or more.
	// Each lasts twice that long, since the next period still reads it.
	ShareCounter, UsualCounter *store.Rule

	// Review is above zero for a rule whose long bans are listed for an operator.
	Review time.Duration

	// Record is where a rule of a failures scene counts, and Login how. Record is nil for any other rule.
	Record *RecordKind
	Login  attempt.Rule

	Tally *events.Tally
}

// NetworkLimit is a rule's limit for the clients in one network.
type NetworkLimit struct {
	Network Network
	Limit   int64
}

func (p *Plan) compileRule(scene *Scene, source policy.Rule, stats *events.Stats) *Rule {
	r := &Rule{
		Rule:          storeRule(scene, source),
		Scene:         scene,
		Name:          source.Name,
		KeyPrefix:     scene.Name + ":" + source.Name + ":",
		Matcher:       match.Compile(source.Match),
		Exempt:        p.compileNetworks(source.Exempt),
		Limit:         int64(source.Limit),
		Burst:         int64(source.Burst),
		MaxLimit:      int64(source.MaxLimit()),
		ByAddress:     slices.ContainsFunc(source.By, isAddress),
		ByAccount:     slices.Contains(source.By, policy.ByAccount),
		SiteWide:      source.BanScope.IsSiteWide(),
		Reach:         reachOf(scene, source),
		Trap:          source.Trap,
		Challenge:     source.Action == policy.ActionChallenge,
		Flag:          source.Action == policy.ActionFlag,
		KeepOnSuccess: source.KeepOnSuccess,
		NamesGuess:    slices.Contains(source.By, policy.ByGuess) || source.Distinct == policy.ByGuess,
		Share:         source.Share,
		Review:        source.Review,
		Edition:       EditionOf(source, scene.Match),
	}
	if source.Calendar != "" {
		p.HasCalendars = true
		r.Calendar = newCalendar(source.Calendar, source.TimeZone)
		r.Window = r.Calendar.Longest.Milliseconds()
		r.Valuable = true
	}
	if scene.Count == policy.Concurrent {
		r.Window = 0
		r.Holds = true
		r.MaxLimit = store.MaxPlaces
	}
	// A restart must not hand out a long window's limit again. No digest of a password goes to disk.
	r.Durable = !r.NamesGuess && r.Window > time.Hour.Milliseconds()
	r.LocksAccount = r.ByAccount
	if r.Share > 0 {
		p.ShareRules = append(p.ShareRules, r)
		r.ShareCounter = &store.Rule{Form: store.Fixed, Window: 2 * r.Window}
		r.UsualCounter = &store.Rule{Form: store.Fixed, Window: 2 * max(week.Milliseconds(), 7*r.Window)}
	}
	r.Tally = stats.Tally(r.ID())
	for _, name := range source.By {
		r.By = append(r.By, p.compileField(name))
	}
	r.ByGeo = slices.ContainsFunc(r.By, func(f Field) bool { return f.Geo != nil })
	r.LimitBy = p.compileLimitBy(source)
	if source.Distinct != "" {
		r.Distinct = new(p.compileField(source.Distinct))
	}
	for name, limit := range source.LimitFor {
		r.LimitFor = append(r.LimitFor, NetworkLimit{p.compileNetwork(name), int64(limit)})
	}
	slices.SortFunc(r.LimitFor, func(a, b NetworkLimit) int { return cmp.Compare(b.Limit, a.Limit) })
	return r
}

// EditionOf returns a rule's [Rule.Edition]. inScene is its scene's match, or nil.
func EditionOf(rule policy.Rule, inScene *policy.Match) uint32 {
	rule.Shadow = false
	text, _ := json.Marshal([]any{rule, inScene}) // plain data always encodes
	return crc32.ChecksumIEEE(text)
}

func storeRule(scene *Scene, source policy.Rule) store.Rule {
	shadow := source.Shadow || scene.Shadow
	advisory := shadow || source.Action == policy.ActionChallenge || source.Action == policy.ActionFlag
	rule := store.Rule{
		Form:          formOf(source),
		Window:        cmp.Or(source.Window, time.Second).Milliseconds(), // a trap has no window of its own
		Forget:        cmp.Or(source.Forget, policy.DefaultForget).Milliseconds(),
		Timeout:       scene.AttemptTimeout.Milliseconds(),
		Rolling:       source.Rolling,
		Shadow:        shadow,
		Advisory:      advisory,
		Holds:         !advisory && source.Distinct == "" && source.By[0] != policy.ByScene,
		LocalFallback: scene.Outage == policy.OutageLocal,
	}
	for _, length := range source.Ban {
		rule.Ban = append(rule.Ban, length.Milliseconds())
	}
	return rule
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

// ID names the rule among all scenes.
func (r *Rule) ID() decision.RuleID { return decision.RuleID{Scene: r.Scene.Name, Rule: r.Name} }

// CountsBy reports whether the name is part of the rule's subject. The empty name stands for an address.
func (r *Rule) CountsBy(name string) bool {
	if name == "" {
		return r.ByAddress
	}
	return slices.ContainsFunc(r.By, func(f Field) bool { return f.Name == name })
}

// Capacity is the most that the count may reach under a limit. A bucket's burst scales with the limit.
func (r *Rule) Capacity(limit int64) int64 {
	if r.Burst == 0 {
		return limit
	}
	return max(1, r.Burst*limit/r.Limit)
}

// FillOp makes op one event on one of the rule's keys. It fills in place, since an op is large.
func (r *Rule) FillOp(op *store.Op, verb store.Verb, key []byte, limit int64) {
	op.Rule = &r.Rule
	op.Verb = verb
	op.Key = key
	op.Limit = limit
	op.Capacity = r.Capacity(limit)
	op.Cost = 1
}

// readsValues reports whether the rule needs more of a request than its address and path.
func (r *Rule) readsValues() bool {
	isValue := func(f Field) bool { return !f.IsAddress() && f.Geo == nil && f.Name != policy.ByPath }
	countsValues := r.Distinct != nil && isValue(*r.Distinct)
	return len(r.LimitBy) > 0 || slices.ContainsFunc(r.By, isValue) || countsValues
}

// Needs names the values without which the rule is skipped.
func (r *Rule) Needs() (names []string) {
	fields := r.By
	if r.Distinct != nil {
		fields = append(slices.Clone(fields), *r.Distinct)
	}
	for _, field := range fields {
		if !field.IsAddress() && field.Name != policy.ByScene {
			names = append(names, field.Name)
		}
	}
	return names
}
