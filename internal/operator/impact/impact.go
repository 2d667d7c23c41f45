// Package impact plays a node's latest calls under two policies, to show whom a change would refuse.
package impact

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/internal/store/memory"
	"github.com/iplock/iplock/policy"
)

// Refusal is a call that only the new policy refuses or challenges.
type Refusal struct {
	Scene, Rule string
	// Client is its address, as subjects have it.
	Client string
}

// Compare starts both policies from nothing, so that a refusal for want of earlier state is put down to neither.
// The downloads are the folder with the copies of lists.
func Compare(ctx context.Context, calls []history.Call, before, after policy.Policy, downloads string) (refusals []Refusal, err error) {
	old, err := newPlayer(before, downloads)
	if err != nil {
		return nil, err
	}
	fresh, err := newPlayer(after, downloads)
	if err != nil {
		return nil, err
	}
	for i := range calls {
		call := &calls[i]
		was, is := old.play(ctx, call), fresh.play(ctx, call)
		if isRefusal(is) && !isRefusal(was) {
			refusals = append(refusals, Refusal{
				Scene: is.Scene, Rule: cmp.Or(is.Rule, is.Reason.String()),
				Client: subject.FormatRange(fresh.Plan().ClientOf(call.IP)),
			})
		}
	}
	return refusals, ctx.Err()
}

func isRefusal(d decision.Decision) bool { return d.Reason != decision.NoReason && !d.Allowed() }

// player is a guard of its own, on the calls' clock.
type player struct {
	*node.Core
	now time.Time
}

func newPlayer(p policy.Policy, downloads string) (_ *player, err error) {
	p = plan.Clone(p)
	for name, attribute := range p.Attributes {
		attribute.Required = false // the recorded calls have no attributes
		p.Attributes[name] = attribute
	}
	played := &player{now: time.Unix(0, 0)}
	clock := func() time.Time { return played.now }
	played.Core, err = node.NewCore(p, node.Config{Memory: memory.Config{Now: clock}, Logger: slog.New(slog.DiscardHandler), Downloads: downloads})
	return played, err
}

// play has no decision for a call that the policy has no scene for, or for a response, which refuses nothing itself.
func (p *player) play(ctx context.Context, call *history.Call) (d decision.Decision) {
	p.now = time.UnixMilli(call.At)
	req := &decision.Request{IP: call.IP, Method: call.Method, Host: call.Host, Path: call.Path, Prompted: call.Prompted, Embedded: call.Embedded}
	req.Account, _ = url.PathUnescape(call.Account) // one that was cut short is left out
	switch call.Verb {
	case history.Checked:
		_ = p.Engine.Check(ctx, call.Scene, req, &d)
	case history.CheckedTraffic:
		d, _ = p.Engine.CheckTraffic(req)
	case history.Observed:
		_, _ = p.Engine.Observe(call.Scene, req, int(call.Status))
	case history.LoggedIn:
		p.Engine.WatchAttacks()
		var ticket *engine.Ticket
		d, ticket, _ = p.Engine.Begin(ctx, call.Scene, req)
		if ticket != nil {
			_, _ = p.Engine.Settle(ticket, decision.Outcome(call.Outcome))
		}
	}
	return d
}
