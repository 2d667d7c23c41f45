package engine

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// ipv4Marker is above an IPv4 address in a network's number. As IPv6 that would be in ::/32, which no client has.
const ipv4Marker = 1 << 32

// networkOf is a client's network as a set holds it: an IPv4 address, or the first 64 bits of an IPv6 prefix.
func networkOf(client netip.Prefix) uint64 {
	if client.Addr().Is4() {
		octets := client.Addr().As4()
		return ipv4Marker | uint64(binary.BigEndian.Uint32(octets[:]))
	}
	octets := client.Addr().As16()
	return max(1, binary.BigEndian.Uint64(octets[:]))
}

func prefixOf(network uint64, ipv6Bits int) netip.Prefix {
	var octets [16]byte
	binary.BigEndian.PutUint64(octets[:], network)
	if network>>32 == 1 {
		return netip.PrefixFrom(netip.AddrFrom4([4]byte(octets[4:8])), 32)
	}
	return netip.PrefixFrom(netip.AddrFrom16(octets), min(ipv6Bits, 64)).Masked()
}

// oddSpelling is a hash of the account as typed, or 0 if it was typed just as it is counted.
func (c *call) oddSpelling() uint64 {
	typed, _ := c.typed(&c.plan.Account)
	if counted, _ := c.read(&c.plan.Account); string(counted) == typed {
		return 0
	}
	return subject.Hash([]byte(typed))
}

// familiarKey gives each spelling of an account its own networks: the owner of "ANN" must not become known to "ann".
func (c *call) familiarKey(plain []byte) []byte { return spelledKey(plain, c.oddSpelling()) }

func spelledKey(plain []byte, spelling uint64) []byte {
	if spelling == 0 {
		return plain
	}
	return fmt.Appendf(slices.Clip(plain), "%c%016x", subject.Separator, spelling)
}

// addNetworkOp remembers or forgets the client's network for the account.
func (c *call) addNetworkOp(familiar *plan.Familiar, verb store.Verb) {
	if op := c.addSetOp(familiar.Networks, verb, networkOf(c.plan.ClientOf(c.req.IP))); op != nil {
		op.Key = c.familiarKey(op.Key)
	}
}

// makeFamiliar also renews the network's budget, since the owner has just shown that it is there.
func (e *Engine) makeFamiliar(c *call, familiar *plan.Familiar) error {
	if !c.hasOwnAddress() {
		return nil
	}
	c.clearDecision()
	if spelling := c.oddSpelling(); spelling != 0 {
		// A reset finds an odd spelling's networks through this list, so one that finds no room in it gets none.
		c.addSetOp(familiar.Spellings, store.Record, spelling)
		if err := e.applyOwn(c); err != nil || len(c.ops) == 0 || c.ops[0].Status != store.OK {
			return err
		}
		c.clearDecision()
	}
	c.addNetworkOp(familiar, store.Remember)
	for _, budget := range familiar.InARow {
		c.addSetOp(budget, store.Clear, 0)
	}
	return e.applyOwn(c)
}

// applyOwn runs ops that are of use only in the store itself.
func (e *Engine) applyOwn(c *call) error {
	e.Counters.Apply(c.ops)
	for i := range c.ops {
		if c.ops[i].Degraded || c.ops[i].Shed {
			return store.ErrUnavailable
		} else if c.ops[i].Err != nil {
			return c.ops[i].Err
		}
	}
	return nil
}

// FamiliarNetwork is one from which an account has logged in.
type FamiliarNetwork struct {
	Network   netip.Prefix
	LastLogin time.Time
	Until     time.Time
}

// familiarKeys returns the keys of every spelling of an account, given as keys have it.
func (e *Engine) familiarKeys(ctx context.Context, familiar *plan.Familiar, account string) ([]string, error) {
	plain := familiar.Networks.KeyPrefix + account
	keys := []string{plain}
	spellings, err := e.History.Members(ctx, familiar.Spellings.KeyPrefix+account)
	for _, spelling := range spellings {
		keys = append(keys, string(spelledKey([]byte(plain), spelling.Value)))
	}
	return keys, err
}

// FamiliarNetworks returns an account's in a scene, the latest first. The account is given as keys have it.
func (e *Engine) FamiliarNetworks(ctx context.Context, scene *plan.Scene, account string) (networks []FamiliarNetwork, err error) {
	if scene.Attempts == nil || scene.Attempts.Familiar == nil {
		return nil, nil
	}
	familiar := scene.Attempts.Familiar
	keys, err := e.familiarKeys(ctx, familiar, account)
	if err != nil {
		return nil, err
	}
	latest := map[uint64]int64{}
	for _, key := range keys {
		members, err := e.History.Members(ctx, key)
		if err != nil {
			return nil, err
		}
		for _, member := range members {
			latest[member.Value] = max(latest[member.Value], member.At)
		}
	}
	for network, at := range latest {
		if until := time.UnixMilli(at + familiar.Networks.Window); until.After(e.Now()) {
			networks = append(networks, FamiliarNetwork{prefixOf(network, e.Plans.Current().IPv6Bits), time.UnixMilli(at), until})
		}
	}
	slices.SortFunc(networks, func(a, b FamiliarNetwork) int { return b.LastLogin.Compare(a.LastLogin) })
	return networks, nil
}

// NetworkBudgetKeys returns the keys that count an account's failures from each of its familiar networks.
func (e *Engine) NetworkBudgetKeys(ctx context.Context, scene *plan.Scene, account string) (keys []string, err error) {
	networks, err := e.FamiliarNetworks(ctx, scene, account)
	for _, network := range networks {
		c := e.uncheckedCall(&decision.Request{IP: network.Network.Addr()}, policy.Failures)
		for _, rule := range scene.Attempts.Familiar.InARow {
			address := &rule.By[1]
			value, _ := c.read(address)
			key := append([]byte(rule.KeyPrefix+account), subject.Separator)
			keys = append(keys, string(address.AppendText(key, value)))
		}
		c.release()
	}
	return keys, err
}

// ForgetNetworks makes an account's networks strange again: the given one, or all of them for the zero prefix.
func (e *Engine) ForgetNetworks(ctx context.Context, scene *plan.Scene, account string, only netip.Prefix) error {
	if scene.Attempts == nil || scene.Attempts.Familiar == nil {
		return nil
	}
	familiar := scene.Attempts.Familiar
	keys, err := e.familiarKeys(ctx, familiar, account)
	if err != nil {
		return err
	}
	if !only.IsValid() {
		keys = append(keys, familiar.Spellings.KeyPrefix+account)
	}
	ops := make([]store.Op, len(keys))
	for i, key := range keys {
		familiar.Networks.FillOp(&ops[i], store.Clear, []byte(key), familiar.Networks.Limit)
		if only.IsValid() {
			ops[i].Verb = store.Forget
			ops[i].Value = networkOf(only)
		}
	}
	return e.Counters.Clear(ops)
}
