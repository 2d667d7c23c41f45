package inspect

import (
	"context"
	"slices"

	"github.com/iplock/iplock/internal/base/reference"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
)

// BanQuery asks for a page of the rules' running bans.
type BanQuery struct {
	From   store.BanCursor
	Limit  int
	Shadow bool
	Scene  string
	// Search is a range, or a part of a subject as a person would type it.
	Search string
	// MayFind, if it is set, is asked about each subject that a part of a name has found.
	MayFind func(subject string) bool
	// Tag keeps the bans that a reference with this tag may mean.
	Tag uint32
	// ForReview keeps those of the rules that ask for one.
	ForReview bool
}

// Bans checks what the index of bans lists, and mends the index where it is wrong.
func (in *Inspector) Bans(ctx context.Context, q BanQuery) (banned []State, next store.BanCursor, err error) {
	p := in.core.Plan()
	if _, err := p.Scene(q.Scene); err != nil && q.Scene != "" {
		return nil, next, err
	}
	keys, next, err := in.core.Store.ScanBans(ctx, store.BanScan{Shadow: q.Shadow, From: q.From, Limit: q.Limit, Keep: q.filter(p)})
	if err != nil {
		return nil, next, err
	}
	states, err := in.StatesOfKeys(keys)
	var ended []store.IndexedBan
	for _, state := range states {
		if state.Status == store.Banned {
			banned = append(banned, state)
		} else {
			ended = append(ended, store.IndexedBan{Key: state.Key})
		}
	}
	_ = in.core.Store.IndexBans(ctx, q.Shadow, ended) // or else the next reader mends it
	return banned, next, err
}

// CountBans returns how many keys the index lists, but for those that are left out. It gives up if that takes long.
func (in *Inspector) CountBans(ctx context.Context, q BanQuery, leaveOut func(key string) bool) (count int, whole bool, err error) {
	fits := q.filter(in.core.Plan())
	scan := store.BanScan{Shadow: q.Shadow, Limit: 1, Keep: func(key string) bool {
		if fits(key) && !leaveOut(key) {
			count++
		}
		return false
	}}
	_, next, err := in.core.Store.ScanBans(ctx, scan)
	return count, next == store.BanCursor{}, err
}

func (q BanQuery) filter(p *plan.Plan) func(key string) bool {
	within, err := subject.ParseRange(q.Search)
	isRange := err == nil
	search := p.NewSearch(q.Search)
	return func(key string) bool {
		rule := p.RuleOfKey(key)
		if rule == nil || q.ForReview && rule.Review == 0 {
			return false
		}
		if q.Scene != "" && rule.Scene.Name != q.Scene {
			return false
		}
		who := key[len(rule.KeyPrefix):]
		switch {
		case q.Tag != 0:
			return reference.TagOf([]byte(who)) == q.Tag
		case isRange:
			return slices.ContainsFunc(rule.SubjectOf(key), func(part plan.Part) bool { return part.Range.Overlaps(within) })
		case q.Search == "":
			return true
		}
		found := rule.SubjectOf(key).String()
		return search.Finds(found) && (q.MayFind == nil || q.MayFind(found))
	}
}
