package blocks

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

const (
	// A ban that the index still lists is read again this often, since a rolling one may have grown.
	recheckInterval = 30 * time.Second
	// maxRechecks keeps that from holding up a new ban.
	maxRechecks = 500
)

// sceneBans follows the bans of addresses in the scenes that have a firewall.
type sceneBans struct {
	core  *node.Core
	known map[string]sceneBan // by key
}

type sceneBan struct {
	until   time.Time
	checked time.Time
}

// isEnforced leaves out the site-wide rules, whose bans are entries.
func isEnforced(rule *plan.Rule) bool {
	if rule == nil || rule.Scene.Ports == nil {
		return false
	}
	isByAddressAlone := rule.ByAddress && len(rule.By) == 1
	return isByAddressAlone && !rule.Advisory && !rule.SiteWide
}

// read returns the bans by scene. If the store cannot be read, they are those from before and this node's own.
func (s *sceneBans) read(ctx context.Context, p *plan.Plan) (byScene map[string][]Block, complete bool) {
	complete = s.core.Outage() == nil && s.follow(ctx, p) == nil
	if fallback := s.core.Counters.Fallback(); !complete && fallback != nil {
		for key, left := range fallback.RunningBans() {
			s.note(key, s.core.Now().Add(left))
		}
	}
	byScene = map[string][]Block{}
	now := s.core.Now()
	for key, ban := range s.known {
		rule := p.RuleOfKey(key)
		if !isEnforced(rule) || !ban.until.After(now) {
			continue
		}
		block := Block{rule.SubjectOf(key)[0].Range, ban.until}
		parts := []Block{block}
		if len(rule.Exempt) > 0 {
			parts = block.without(exemptWithin(s.core, block.Range, rule, false))
		}
		byScene[rule.Scene.Name] = append(byScene[rule.Scene.Name], parts...)
	}
	return byScene, complete
}

// note ignores a change of under a second in a ban's end, which is only the delay of reading it, so that the list's version stays.
func (s *sceneBans) note(key string, until time.Time) {
	if s.known == nil {
		s.known = map[string]sceneBan{}
	}
	if before := s.known[key].until; until.Sub(before).Abs() < time.Second {
		until = before
	}
	s.known[key] = sceneBan{until: until, checked: s.core.Now()}
}

func (s *sceneBans) follow(ctx context.Context, p *plan.Plan) error {
	keys, err := s.listed(ctx, p)
	if err != nil {
		return err
	}
	now := s.core.Now()
	kept := make(map[string]sceneBan, len(keys))
	var unknown, stale []string
	for _, key := range keys {
		ban, isKnown := s.known[key]
		if !isKnown || !ban.until.After(now) {
			unknown = append(unknown, key)
			continue
		}
		kept[key] = ban
		if now.Sub(ban.checked) > recheckInterval && len(stale) < maxRechecks {
			stale = append(stale, key)
		}
	}
	states, err := inspect.New(s.core).StatesOfKeys(slices.Concat(unknown, stale))
	if err != nil {
		return err
	}
	s.known = kept
	for _, state := range states {
		if state.Status == store.Banned && !state.Shadow() {
			s.note(state.Key, s.core.Now().Add(time.Duration(state.Wait)*time.Millisecond))
		} else {
			delete(s.known, state.Key)
		}
	}
	return nil
}

func (s *sceneBans) listed(ctx context.Context, p *plan.Plan) (keys []string, err error) {
	scan := store.BanScan{Limit: math.MaxInt32, Keep: func(key string) bool { return isEnforced(p.RuleOfKey(key)) }}
	for more := true; more && err == nil; more = scan.From != (store.BanCursor{}) {
		var page []string
		page, scan.From, err = s.core.Store.ScanBans(ctx, scan)
		keys = append(keys, page...)
	}
	return keys, err
}
