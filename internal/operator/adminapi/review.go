package adminapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// extendedTable has, under a hash of its key, the end of each rule's ban that an operator has extended.
const extendedTable store.Table = "extended"

// ReviewQueue is the long bans that their rules ask an operator to look at.
//
// A ban leaves the queue through [Service.Extend] or an unban.
type ReviewQueue struct {
	// Bans has up to 1,000, those that end first at the top.
	Bans []Ban `json:"bans"`
	// Asked is false if no rule of the policy sets review.
	Asked bool `json:"asked"`
	More  bool `json:"more"`
}

// Review reads the running bans.
func (s *Service) Review(ctx context.Context) (ReviewQueue, error) {
	const mostRead = 20_000
	queue := ReviewQueue{Bans: []Ban{}}
	for _, scene := range s.node.Plan().Scenes {
		for _, rule := range scene.Rules {
			queue.Asked = queue.Asked || rule.Review > 0
		}
	}
	extended, err := s.extendedBans(ctx)
	if err != nil {
		return queue, err
	}
	q := inspect.BanQuery{Limit: maxPage, ForReview: true}
	for read, more := 0, queue.Asked; more; read += maxPage {
		states, next, err := s.inspect.Bans(ctx, q)
		if err != nil {
			return queue, err
		}
		for _, state := range states {
			ban := s.banOf(state)
			isExtended := ban.Until.Sub(extended[hashOfKey(state.Key)]).Abs() < time.Minute // the stores' clocks differ a little
			if !isExtended && s.needsReview(state, ban) {
				queue.Bans = append(queue.Bans, ban)
			}
		}
		q.From = next
		queue.More = next != store.BanCursor{}
		more = queue.More && read < mostRead
	}
	slices.SortFunc(queue.Bans, func(a, b Ban) int { return a.Until.Compare(b.Until) })
	queue.More = queue.More || len(queue.Bans) > maxPage
	queue.Bans = queue.Bans[:min(maxPage, len(queue.Bans))]
	return queue, s.hideBans(ctx, queue.Bans, "")
}

func (s *Service) extendedBans(ctx context.Context) (map[string]time.Time, error) {
	table, err := s.node.Store.Changes(ctx, extendedTable, store.Cursor{})
	ends := map[string]time.Time{}
	for _, item := range table.Items {
		ends[item.Key], _ = time.Parse(time.RFC3339, item.Value)
	}
	return ends, err
}

// hashOfKey keeps a name out of a table that an erasure does not search.
func hashOfKey(key string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(key))) }

func (s *Service) needsReview(state inspect.State, ban Ban) bool {
	ladder := state.Rule.Ban
	if state.Exempt || state.Level < 1 || len(ladder) == 0 {
		return false
	}
	length := time.Duration(ladder[min(int(state.Level), len(ladder))-1]) * time.Millisecond
	isExtendedIn := func(scene string) bool {
		wanted := entries.Entry{Effect: entries.Ban, Subject: ban.Subject, Scene: scene}
		own := s.node.Entries.Get(wanted.Key())
		return own != nil && entries.EndsLater(own.Expires, ban.Until)
	}
	return length >= state.Rule.Review && !isExtendedIn("") && !isExtendedIn(ban.Scene)
}

// Extension makes a rule's running ban longer.
type Extension struct {
	Subject string `json:"subject"`
	Scene   string `json:"scene"`
	Rule    string `json:"rule"`
	// By is added to the time that the ban has left. Zero is for good.
	By     Duration `json:"by,omitempty"`
	Reason string   `json:"reason,omitempty"`
}

// Extend makes a ban end later. Whom it refuses stays the same.
func (s *Service) Extend(ctx context.Context, x Extension) (Done, error) {
	who, err := s.node.Plan().ParseSubject(x.Subject)
	if err = cmp.Or(err, checkReason(x.Reason)); err != nil {
		return Done{}, err
	}
	if x.By < 0 || time.Duration(x.By) > policy.Forever {
		return Done{}, decision.Invalid("by", "give a length of up to 60 years, or none for good")
	}
	states, err := s.inspect.States(ctx, who)
	if err != nil {
		return Done{}, err
	}
	i := slices.IndexFunc(states, func(state inspect.State) bool {
		isIt := state.Subject == who.String() && state.Rule == s.node.Plan().Rule(x.Scene, x.Rule)
		return isIt && state.Status == store.Banned && state.Level > 0
	})
	switch {
	case i < 0:
		return Done{}, decision.Invalid("subject", "that ban has ended")
	case states[i].Rule.SiteWide:
		return s.extendEntry(ctx, s.banOf(states[i]), x)
	default:
		return s.extendCounter(ctx, states[i], x)
	}
}

// extendCounter moves the end of the rule's own ban. An operator's ban would also refuse the account's known clients.
func (s *Service) extendCounter(ctx context.Context, state inspect.State, x Extension) (Done, error) {
	left := policy.Forever
	if x.By > 0 {
		left = min(left, time.Duration(state.Wait)*time.Millisecond+time.Duration(x.By))
	}
	until := s.node.Now().Add(left).UTC()
	ban := store.SavedCounter{Key: state.Key, Level: state.Level, BannedUntil: until.UnixMilli(), Expires: until.UnixMilli() + state.Rule.Forget, Shadow: state.ShadowBan}
	if err := s.node.RestoreBans(ctx, []store.SavedCounter{ban}); err != nil {
		return Done{}, err
	}
	s.node.Counters.ForgetRefusals()
	now, err := s.inspect.StatesOfKeys([]string{state.Key})
	if err != nil {
		return Done{}, err
	}
	if len(now) == 0 || now[0].Wait <= state.Wait && left > time.Duration(state.Wait)*time.Millisecond {
		return Done{}, decision.Invalid("subject", "its last ban was lifted a moment ago: try again in a minute")
	}
	mark := store.Item{Key: hashOfKey(state.Key), Value: until.Format(time.RFC3339), TTL: left, Revision: store.AnyRevision}
	if _, err := s.node.Store.Swap(ctx, extendedTable, mark); err != nil {
		return Done{}, err
	}
	return Done{"Saved."}, s.record(ctx, audit.Record{Action: "extend", Subject: state.Subject, Scene: x.Scene, Rule: x.Rule, Until: until, Reason: x.Reason})
}

// extendEntry adds an operator's ban with the same reach, since a site-wide ban is an entry on every node.
func (s *Service) extendEntry(ctx context.Context, ban Ban, x Extension) (Done, error) {
	change := Change{Effect: EffectBan, Subject: ban.Subject, Reason: x.Reason, reach: entries.Reach(ban.Reach)}
	if x.By > 0 {
		change.For = x.By + Duration(ban.Until.Sub(s.node.Now()))
	}
	entry, changed, err := s.planChange(ctx, change)
	if err != nil {
		return Done{}, err
	}
	if own := changed.Replaced; own != nil && (own.Reach != ban.Reach || entries.EndsLater(own.Until, entry.Expires)) {
		return Done{}, decision.Invalid("subject", "that would replace %s: change or lift that one", s.describe(own))
	}
	changed, err = s.Put(ctx, change)
	return Done{changed.Message}, err
}
