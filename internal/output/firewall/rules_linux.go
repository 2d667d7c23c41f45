package firewall

import (
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// The hook comes before any translation of addresses, so it also guards the ports that containers publish.
// It hands the other chain UDP and the first packet of a TCP connection, and only on the web's ports the later ones too.
const (
	hookChain = "block"
	newChain  = "opening"
)

const (
	loopbackIndex = 1
	flagsOffset   = 13
	syn, ack      = 0x02, 0x10
	portOffset    = 2
)

type steps = []expr.Any

// addRules queues the chains, in place of those that are there.
func (t *Table) addRules(ruleset Ruleset) error {
	fresh := t.conn.AddChain(&nftables.Chain{Table: t.table, Name: newChain})
	hook := t.conn.AddChain(&nftables.Chain{
		Table: t.table, Name: hookChain, Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookPrerouting, Priority: nftables.ChainPriorityMangle,
	})
	t.conn.FlushChain(hook)
	t.conn.FlushChain(fresh)
	t.rules = 0
	add := func(chain *nftables.Chain, parts ...steps) {
		t.conn.AddRule(&nftables.Rule{Table: t.table, Chain: chain, Exprs: slices.Concat(parts...)})
		t.rules++
	}
	jump := steps{&expr.Verdict{Kind: expr.VerdictJump, Chain: newChain}}
	pass := steps{&expr.Verdict{Kind: expr.VerdictReturn}}
	add(hook, metaIs(expr.MetaKeyL4PROTO, unix.IPPROTO_TCP), opensTCP(), jump)
	isUDP := metaIs(expr.MetaKeyL4PROTO, unix.IPPROTO_UDP)
	add(hook, isUDP, goesToServer(), jump)
	for _, set := range ruleset {
		if !set.Cuts && !set.hasClientPorts() {
			continue
		}
		toPorts, err := t.goesTo(set.Ports)
		if err != nil {
			return err
		}
		if set.Cuts {
			add(hook, toPorts, jump)
		} else {
			add(hook, isUDP, toPorts, jump)
		}
	}
	add(fresh, metaIs(expr.MetaKeyIIF, binaryutil.NativeEndian.PutUint32(loopbackIndex)...), pass)
	add(fresh, isForAnotherMachine(), pass)
	for _, f := range families {
		add(fresh, comesFrom(f, t.letInSet(f)), pass)
	}
	for _, set := range ruleset {
		for _, f := range families {
			toPorts, err := t.goesTo(set.Ports)
			if err != nil {
				return err
			}
			add(fresh, toPorts, comesFrom(f, t.setOf(set.Name, f)), steps{&expr.Counter{}, &expr.Verdict{Kind: expr.VerdictDrop}})
		}
	}
	return nil
}

func metaIs(key expr.MetaKey, value ...byte) steps {
	return steps{&expr.Meta{Key: key, Register: 1}, &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value}}
}

func masked(mask []byte) expr.Any {
	return &expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: uint32(len(mask)), Mask: mask, Xor: make([]byte, len(mask))}
}

// opensTCP needs no tracking, which would take a connection that is older than the table for a new one.
func opensTCP() steps {
	return steps{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: flagsOffset, Len: 1},
		masked([]byte{syn | ack}),
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: []byte{syn}},
	}
}

func goesToServer() steps {
	return steps{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: portOffset, Len: 2},
		&expr.Cmp{Op: expr.CmpOpLt, Register: 1, Data: binaryutil.BigEndian.PutUint16(firstClientPort)},
	}
}

func isForAnotherMachine() steps {
	return steps{
		&expr.Fib{Register: 1, FlagDADDR: true, ResultADDRTYPE: true},
		&expr.Cmp{Op: expr.CmpOpNeq, Register: 1, Data: binaryutil.NativeEndian.PutUint32(unix.RTN_LOCAL)},
	}
}

func (t *Table) goesTo(ports []int) (steps, error) {
	if len(ports) == 0 {
		return nil, nil
	}
	set, err := t.portSet(ports)
	return steps{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: portOffset, Len: 2},
		&expr.Lookup{SourceRegister: 1, SetName: set.Name, SetID: set.ID},
	}, err
}

func comesFrom(f family, set *nftables.Set) steps {
	protocol, source := byte(unix.NFPROTO_IPV6), &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: 8, Len: 16}
	if f.is4 {
		protocol = unix.NFPROTO_IPV4
		source.Offset = 12
		source.Len = 4
	}
	return append(metaIs(expr.MetaKeyNFPROTO, protocol), source, &expr.Lookup{SourceRegister: 1, SetName: set.Name})
}
