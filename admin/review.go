package admin

import (
	"context"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/operator/inspect"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/internal/store"
)

// ReviewQueue is the long bans that their rules ask an operator to look at.
//
// To extend one or make it permanent, add an operator's ban; to let it go, unban it. Either takes it off the queue.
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
	wanted := entries.Entry{Effect: entries.Ban, Subject: ban.Subject}
	own := s.node.Entries.Get(wanted.Key())
	return length >= state.Rule.Review && (own == nil || !entries.EndsLater(own.Expires, ban.Until))
}
