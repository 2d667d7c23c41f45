package learn

import (
	"context"
	"fmt"
	"slices"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

// The clients of a proof. The guessers have the numbers from firstGuesser on.
const (
	owner = iota
	bystander
	firstGuesser
)

// proof is a lesson's logins, played under a policy.
type proof struct {
	*Lesson
	policy policy.Policy
	show   func(fact string)
}

// Prove plays the recorded logins through the real gate and engine under the policy, and shows
// each fact that holds. It returns the first that does not. Nothing is sent to the application.
func (l *Lesson) Prove(ctx context.Context, policyText string, show func(fact string)) error {
	parsed, err := policyfile.Parse([]byte(policyText))
	if err != nil {
		return err
	}
	p := proof{Lesson: l, policy: parsed, show: show}
	steps := []func(context.Context, *rehearsal) error{p.wrongFails, p.rightSucceeds, p.accountLocks}
	if !hasAccounts(l.Description) {
		steps = []func(context.Context, *rehearsal) error{p.wrongFails, p.rightSucceeds, p.addressLocks, p.siteLocks}
	}
	for _, step := range steps {
		fresh, err := newRehearsal(ctx, parsed, l.Description.AccountField)
		if err != nil {
			return err
		}
		if err := step(ctx, fresh); err != nil {
			return err
		}
	}
	return nil
}

func (p proof) wrongFails(ctx context.Context, r *rehearsal) error {
	for _, wrong := range p.wrongs {
		got, err := r.send(ctx, wrong, p.accountOf(wrong), owner)
		if err != nil {
			return err
		}
		if got.outcome != decision.Failure || got.account == "" || got.account != p.accountOf(wrong) {
			return fmt.Errorf("the wrong login %s, and should be a failure for the name that you typed", got)
		}
		p.show("the wrong login " + got.String())
	}
	return nil
}

func (p proof) rightSucceeds(ctx context.Context, r *rehearsal) error {
	got, err := r.send(ctx, p.right, p.accountOf(p.right), owner)
	switch {
	case err != nil:
		return err
	case got.outcome == decision.Cancel && p.Description.BasicAuth: // many pages check no password, so none earns a success
		p.show("the right login counts as no failure")
	case got.outcome == decision.Cancel:
		return fmt.Errorf("the right login %s. A success needs a plain path, a form sent by POST or JSON, and each field once, only in the body", got)
	case got.outcome != decision.Success || got.account != p.accountOf(p.right):
		return fmt.Errorf("the right login %s, and should be a success for the name that you typed", got)
	default:
		p.show("the right login " + got.String())
	}
	return nil
}

func (p proof) accountLocks(ctx context.Context, r *rehearsal) error {
	limit, err := p.guessUntilRefused(ctx, r, policy.ByAccount)
	if err != nil {
		return err
	}
	p.show(fmt.Sprintf("after %d guesses at %.100q, each from a new address, the next is refused", limit, p.accountOf(p.right)))
	return p.getsIn(ctx, r, "another name", "other-"+p.accountOf(p.right), bystander)
}

func (p proof) addressLocks(ctx context.Context, r *rehearsal) error {
	limit, err := p.guessUntilRefused(ctx, r, policy.ByIP)
	if err != nil {
		return err
	}
	p.show(fmt.Sprintf("after %d guesses from one address, the next is refused", limit))
	return p.getsIn(ctx, r, "another address", p.accountOf(p.right), bystander)
}

func (p proof) siteLocks(ctx context.Context, r *rehearsal) error {
	if _, err := r.send(ctx, p.right, p.accountOf(p.right), owner); err != nil {
		return err
	}
	limit, err := p.guessUntilRefused(ctx, r, policy.ByAccount)
	if err != nil {
		return err
	}
	p.show(fmt.Sprintf("after %d guesses, each from a new address, the next is refused", limit))
	return p.getsIn(ctx, r, "an address that has logged in before", p.accountOf(p.right), owner)
}

// guessUntilRefused checks that the lowest limit by the account, or by one address, is just where guessing ends.
func (p proof) guessUntilRefused(ctx context.Context, r *rehearsal, by string) (limit int, err error) {
	limit = p.lowestLimit(by)
	if limit == 0 {
		return 0, fmt.Errorf("no rule limits the guesses by %s", by)
	}
	for guess := range limit + 1 {
		client := firstGuesser
		if by == policy.ByAccount {
			client += guess
		}
		got, err := r.send(ctx, p.wrongs[len(p.wrongs)-1], p.accountOf(p.right), client)
		if err != nil {
			return 0, err
		}
		isRefused := got.refusal != nil && got.refusal.Kind == httpgate.KindLogin
		if isRefused != (guess == limit) {
			return 0, fmt.Errorf("guess %d %s, but the limit by %s is %d", guess+1, got, by, limit)
		}
	}
	return limit, nil
}

// lowestLimit returns 0 if no rule of the login's scene counts by that name alone.
func (p proof) lowestLimit(by string) (lowest int) {
	for _, scene := range p.policy.Scenes {
		for _, rule := range scene.Rules {
			applies := scene.Login != nil && slices.Equal(rule.By, []string{by})
			if applies && (lowest == 0 || rule.Limit < lowest) {
				lowest = rule.Limit
			}
		}
	}
	return lowest
}

// getsIn checks that the guesses have not locked someone else out.
func (p proof) getsIn(ctx context.Context, r *rehearsal, who, account string, client int) error {
	got, err := r.send(ctx, p.right, account, client)
	if err != nil {
		return err
	}
	if got.refusal != nil {
		return fmt.Errorf("after the guesses, %s %s", who, got)
	}
	p.show(who + " is not locked")
	return nil
}
