package admin

import (
	"context"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
)

// ReviewQueue is the long bans that their rules ask an operator to look at.
//
// [Service.Extend] it, or unban it. Either takes it off the queue.
type ReviewQueue struct {
	// Bans has up to 1,000, those that end first at the top.
	Bans []Ban `json:"bans"`
	// Asked is false if no rule has the key review.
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
	q := inspect.BanQuery{Limit: maxPage, ForReview: true}
	for read, more := 0, queue.Asked; more; read += maxPage {
		states, next, err := s.inspect.Bans(ctx, q)
		if err != nil {
			return queue, err
		}
		for _, state := range states {
			if ban := s.banOf(state); s.needsReview(state, ban) {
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

// Extend adds an operator's ban that holds where the rule's does, and ends later.
func (s *Service) Extend(ctx context.Context, x Extension) (Changed, error) {
	status, err := s.Status(ctx, x.Subject)
	if err != nil {
		return Changed{}, err
	}
	i := slices.IndexFunc(status.Rules, func(c Count) bool {
		return c.Subject == status.Subject && c.Scene == x.Scene && c.Rule == x.Rule && c.State == "banned"
	})
	if i < 0 {
		return Changed{}, decision.Invalid("subject", "that ban has ended")
	}
	ban := status.Rules[i]
	change := Change{Effect: EffectBan, Subject: ban.Subject, Reason: x.Reason, reach: entries.Reach(ban.Reach)}
	if !ban.SiteWide {
		change.Scene = ban.Scene
	}
	if x.By > 0 {
		change.For = x.By + Duration(ban.Until.Sub(s.node.Now()))
	}
	entry, changed, err := s.planChange(ctx, change)
	if err != nil {
		return Changed{}, err
	}
	if own := changed.Replaced; own != nil && (own.Reach != ban.Reach || entries.EndsLater(own.Until, entry.Expires)) {
		return Changed{}, decision.Invalid("subject", "that would replace %s: change or lift that one", s.describe(own))
	}
	return s.Put(ctx, change)
}
