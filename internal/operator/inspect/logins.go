package inspect

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/ledger"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/history"
)

// Every account here is given as keys have it.

func (in *Inspector) loginScenes() (scenes []*plan.Scene) {
	p := in.core.Plan()
	for _, name := range slices.Sorted(maps.Keys(p.Scenes)) {
		if p.Scenes[name].Attempts != nil {
			scenes = append(scenes, p.Scenes[name])
		}
	}
	return scenes
}

// editsOfAccount returns one change for each record that has the account's networks or history, in any scene.
func (in *Inspector) editsOfAccount(ctx context.Context, account string, change func(*plan.Scene, *attempt.Record)) (all []ledger.Edit, err error) {
	for _, scene := range in.loginScenes() {
		edits, err := in.ledger.EditsOfAccount(ctx, scene.Attempts, account, "", func(r *attempt.Record) { change(scene, r) })
		if err != nil {
			return nil, err
		}
		all = append(all, edits...)
	}
	return all, nil
}

// FamiliarNetwork is one from which an account has logged in.
type FamiliarNetwork struct {
	Scene            string
	Network          netip.Prefix
	LastLogin, Until time.Time
}

// FamiliarNetworks returns an account's by scene, the latest first.
func (in *Inspector) FamiliarNetworks(ctx context.Context, account string) (networks []FamiliarNetwork, err error) {
	reads, err := in.editsOfAccount(ctx, account, func(scene *plan.Scene, r *attempt.Record) {
		for _, m := range r.Networks() {
			network := attempt.PrefixOf(m.Value, in.core.Plan().IPv6Bits)
			if scene.Attempts.HasFamiliar {
				networks = append(networks, FamiliarNetwork{scene.Name, network, time.UnixMilli(m.At), time.UnixMilli(m.At + scene.Attempts.Home.NetworkLife)})
			}
		}
	})
	if err == nil {
		err = in.ledger.Read(reads...)
	}
	slices.SortStableFunc(networks, func(a, b FamiliarNetwork) int {
		return cmp.Or(cmp.Compare(a.Scene, b.Scene), b.LastLogin.Compare(a.LastLogin))
	})
	seen := map[FamiliarNetwork]bool{} // several spellings or tenants may know one
	return slices.DeleteFunc(networks, func(n FamiliarNetwork) bool {
		place := FamiliarNetwork{Scene: n.Scene, Network: n.Network}
		isRepeat := seen[place]
		seen[place] = true
		return isRepeat
	}), err
}

// ForgetNetworks makes some of an account's networks strange again.
func (in *Inspector) ForgetNetworks(ctx context.Context, account string, networks []netip.Prefix) error {
	edits, err := in.editsOfAccount(ctx, account, func(_ *plan.Scene, r *attempt.Record) {
		for _, network := range networks {
			r.ForgetNetwork(attempt.NetworkOf(network))
		}
	})
	if err != nil {
		return err
	}
	return in.ledger.Edit(edits...)
}

// EraseAccount removes an account's networks and history, also from the records of the addresses
// that its history names. It returns the attempts. It can be run again after an error.
func (in *Inspector) EraseAccount(ctx context.Context, account string) ([]history.Attempt, error) {
	checked, err := in.AttemptsOfAccount(account)
	attempts := checked.Attempts
	if err != nil {
		return nil, err
	}
	networks, err := in.FamiliarNetworks(ctx, account) // even with the history off, an address's record keeps a stranger's login for a day
	if err != nil {
		return nil, err
	}
	addresses := map[string]bool{}
	for _, a := range attempts {
		addresses[a.Address] = true
	}
	for _, n := range networks {
		addresses[subject.FormatRange(n.Network)] = true
	}
	var edits []ledger.Edit
	for _, scene := range in.loginScenes() {
		for address := range addresses {
			edits = append(edits, ledger.Edit{Kind: scene.Attempts.Address, Subject: address, Change: func(r *attempt.Record) {
				r.EraseHistory(func(row attempt.Row) bool { return scene.Attempts.AccountIn(row.Account) == account })
			}})
		}
	}
	if err := in.ledger.Edit(edits...); err != nil {
		return nil, err
	}
	edits, err = in.editsOfAccount(ctx, account, func(_ *plan.Scene, r *attempt.Record) {
		r.ForgetNetwork(0)
		r.EraseHistory(func(attempt.Row) bool { return true })
	})
	if err != nil {
		return nil, err
	}
	return attempts, in.ledger.Edit(edits...)
}

// Checked are the attempts whose password was checked, the latest of each scene first.
type Checked struct {
	Attempts []history.Attempt
	// MayBeCut means that there were more than a record keeps.
	MayBeCut bool
}

// AttemptsOfAccount reads them from the account's records.
func (in *Inspector) AttemptsOfAccount(account string) (Checked, error) {
	return in.attemptsOf(account, func(a *plan.Attempts) *plan.RecordKind { return a.Account }, func(_ *plan.Scene, row attempt.Row) (string, string) {
		return account, subject.FormatRange(attempt.PrefixOf(row.Network, in.core.Plan().IPv6Bits))
	})
}

// AttemptsOfAddress is [Inspector.AttemptsOfAccount] for a client.
func (in *Inspector) AttemptsOfAddress(address string) (Checked, error) {
	return in.attemptsOf(address, func(a *plan.Attempts) *plan.RecordKind { return a.Address }, func(scene *plan.Scene, row attempt.Row) (string, string) {
		return scene.Attempts.AccountIn(row.Account), address
	})
}

func outcomeOf(row *attempt.Row) history.Outcome {
	switch {
	case row.Step == attempt.Failed:
		return history.Failure
	case row.Is(attempt.Partial):
		return history.Partial
	}
	return history.Success
}

func (in *Inspector) attemptsOf(who string, kindOf func(*plan.Attempts) *plan.RecordKind, parties func(*plan.Scene, attempt.Row) (account, address string)) (checked Checked, err error) {
	var reads []ledger.Edit
	for _, scene := range in.loginScenes() {
		reads = append(reads, ledger.Edit{Kind: kindOf(scene.Attempts), Subject: who, Change: func(r *attempt.Record) {
			rows := r.History()
			checked.MayBeCut = checked.MayBeCut || attempt.MayBeCut(rows)
			for _, row := range slices.Backward(rows) {
				account, address := parties(scene, row)
				checked.Attempts = append(checked.Attempts, history.Attempt{
					At: row.At, Scene: scene.Name, Account: account, Address: address, Outcome: outcomeOf(&row), ByStranger: row.HeldAs == attempt.Stranger,
				})
			}
		}})
	}
	err = in.ledger.Read(reads...)
	return checked, err
}

// LoggedIn returns those of the accounts that have a success in their history.
func (in *Inspector) LoggedIn(accounts []string) (map[string]bool, error) {
	return in.loggedIn(accounts, func(a *plan.Attempts) *plan.RecordKind { return a.Account })
}

// LoggedInFrom is [Inspector.LoggedIn] for clients.
func (in *Inspector) LoggedInFrom(addresses []string) (map[string]bool, error) {
	return in.loggedIn(addresses, func(a *plan.Attempts) *plan.RecordKind { return a.Address })
}

func (in *Inspector) loggedIn(subjects []string, kindOf func(*plan.Attempts) *plan.RecordKind) (map[string]bool, error) {
	found := map[string]bool{}
	var reads []ledger.Edit
	for _, scene := range in.loginScenes() {
		for _, who := range subjects {
			reads = append(reads, ledger.Edit{Kind: kindOf(scene.Attempts), Subject: who, Change: func(r *attempt.Record) {
				found[who] = found[who] || slices.ContainsFunc(r.History(), func(row attempt.Row) bool { return row.Step == attempt.Succeeded })
			}})
		}
	}
	return found, in.ledger.Read(reads...)
}
