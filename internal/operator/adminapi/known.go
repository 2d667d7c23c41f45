package adminapi

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/policy"
)

// FamiliarNetwork is one from which an account has logged in. Strangers' attacks do not lock the account there.
type FamiliarNetwork struct {
	Scene     string    `json:"scene"`
	Network   string    `json:"network"`
	LastLogin time.Time `json:"last_login"`
	Until     time.Time `json:"until"`
}

// familiarNetworks returns none unless the subject is an account.
func (s *Service) familiarNetworks(ctx context.Context, who plan.Subject) ([]FamiliarNetwork, error) {
	all := []FamiliarNetwork{}
	account, isAccount := who.Part(policy.ByAccount)
	if !isAccount {
		return all, nil
	}
	networks, err := s.inspect.FamiliarNetworks(ctx, account.Text)
	for _, n := range networks {
		all = append(all, FamiliarNetwork{Scene: n.Scene, Network: subject.FormatRange(n.Network), LastLogin: n.LastLogin.UTC(), Until: n.Until.UTC()})
	}
	return all, err
}

// Forget asks to make an account's familiar networks strange again.
type Forget struct {
	// Subject is account:NAME.
	Subject string `json:"subject"`
	// Network, if set, is an address or range: only the networks in it are forgotten.
	Network string `json:"network,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// Forgotten is the outcome of a [Forget].
type Forgotten struct {
	Subject  string            `json:"subject"`
	Networks []FamiliarNetwork `json:"networks"`
}

// Forget makes familiar networks strange again, in every scene, and returns them. Device tokens stay good.
func (s *Service) Forget(ctx context.Context, f Forget) (Forgotten, error) {
	p := s.node.Plan()
	who, err := p.ParseSubject(f.Subject)
	if err = cmp.Or(err, checkReason(f.Reason)); err != nil {
		return Forgotten{}, err
	}
	if len(who) > 1 || who[0].Name != policy.ByAccount {
		return Forgotten{}, decision.Invalid("subject", "only an account has familiar networks: write account:NAME")
	}
	known, err := s.familiarNetworks(ctx, who)
	if err != nil {
		return Forgotten{}, err
	}
	var only netip.Prefix
	if f.Network != "" {
		if only, err = subject.ParseRange(strings.TrimSpace(f.Network)); err != nil {
			return Forgotten{}, decision.Invalid("network", "%v", err)
		}
		known = slices.DeleteFunc(known, func(n FamiliarNetwork) bool {
			network, _ := subject.ParseRange(n.Network)
			return !network.Overlaps(only)
		})
	}
	networks := make([]netip.Prefix, len(known))
	for i, n := range known {
		networks[i], _ = subject.ParseRange(n.Network)
	}
	if err := s.inspect.ForgetNetworks(ctx, who[0].Text, networks); err != nil {
		return Forgotten{}, err
	}
	record := audit.Record{Action: "forget", Subject: who.String(), Count: len(known), Reason: f.Reason}
	if only.IsValid() {
		record.Detail = subject.FormatRange(only)
	}
	return Forgotten{Subject: who.String(), Networks: known}, s.record(ctx, record)
}
