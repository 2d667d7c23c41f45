package adminapi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/internal/state/history"
)

// StrangerLogin is a stranger's first success on an account from one address, during an attack. Many are the owner's own.
type StrangerLogin struct {
	// Account is as iplock prints it: normalised and percent-encoded.
	Account string    `json:"account"`
	IP      string    `json:"ip"`
	At      time.Time `json:"at"`
}

// OfAttack names an attack.
type OfAttack struct {
	// ID is that of an [Attack]. Without it, the latest is meant.
	ID     string `json:"id,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// StrangerLogins are those of one attack, the earliest first.
type StrangerLogins struct {
	ID     string          `json:"id"`
	Logins []StrangerLogin `json:"logins"`
	// Unlisted is how many more there were. Each node lists 10,000, and none if the history is off.
	Unlisted int64 `json:"unlisted"`
}

func idOf(attack *history.Attack) string { return fmt.Sprint(attack.Scene, "-", attack.Start.Unix()) }

func strangerLoginsOf(logins []history.Login) []StrangerLogin {
	all := make([]StrangerLogin, len(logins))
	for i, login := range logins {
		all[i] = StrangerLogin{Account: login.Account, IP: login.Address, At: time.UnixMilli(login.At).UTC()}
	}
	return all
}

func (s *Service) findAttack(ctx context.Context, id string) (*history.Attack, error) {
	s.node.WriteHistory(ctx)
	recorded, err := history.Attacks(ctx, s.node.Store)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(recorded, func(attack *history.Attack) bool { return id == "" || idOf(attack) == id })
	if i < 0 {
		return nil, decision.Invalid("id", "there is no such attack: iplock attacks lists those of the last 30 days")
	}
	return recorded[i], nil
}

// StrangerLogins lists who may have got in during an attack.
func (s *Service) StrangerLogins(ctx context.Context, of OfAttack) (StrangerLogins, error) {
	attack, err := s.findAttack(ctx, of.ID)
	if err != nil {
		return StrangerLogins{}, err
	}
	return StrangerLogins{ID: idOf(attack), Logins: strangerLoginsOf(attack.Logins), Unlisted: attack.UnlistedLogins}, nil
}

// RevokeStrangers voids the device tokens, and forgets the familiar networks, of each account that [Service.StrangerLogins] lists.
// It can be run again after an error.
func (s *Service) RevokeStrangers(ctx context.Context, of OfAttack) (Done, error) {
	attack, err := s.findAttack(ctx, of.ID)
	if err = cmp.Or(err, checkReason(of.Reason)); err != nil {
		return Done{}, err
	}
	scene, err := s.node.Plan().Scene(attack.Scene)
	if err != nil {
		return Done{}, err
	}
	accounts := make([]string, len(attack.Logins))
	for i, login := range attack.Logins {
		accounts[i] = login.Account
	}
	slices.Sort(accounts)
	accounts = slices.Compact(accounts)
	if err := s.node.Engine.RevokeClients(ctx, scene, accounts...); err != nil {
		return Done{}, err
	}
	unlisted := ""
	if attack.UnlistedLogins > 0 {
		unlisted = fmt.Sprintf("%d more logins were not listed: iplock rotate-keys --revoke voids every token.", attack.UnlistedLogins)
	}
	message := sentences("The devices and networks of "+plural.Of(len(accounts), "account")+" are strangers again.",
		"Their passwords and sessions are the application's to reset.", unlisted, s.unreached(ctx, false))
	return Done{message}, s.record(ctx, audit.Record{Action: "revoke", Scene: attack.Scene, Count: len(accounts), Detail: "attack " + idOf(attack), Reason: of.Reason})
}
