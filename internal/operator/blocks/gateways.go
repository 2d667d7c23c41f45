package blocks

import (
	"go4.org/netipx"

	"github.com/iplock/iplock/internal/state/entries"
)

// gateways are the addresses that stand for many clients, which no rule's ban may drop.
type gateways struct{ onWeb, offWeb *netipx.IPSet }

func gatewaysOf(all []*entries.Entry) (g gateways) {
	var onWeb, offWeb netipx.IPSetBuilder
	for _, entry := range all {
		if entry.IsGateway(false) {
			onWeb.AddPrefix(entry.Range())
		}
		if entry.IsGateway(true) {
			offWeb.AddPrefix(entry.Range())
		}
	}
	g.onWeb, _ = onWeb.IPSet() // the ranges are valid
	g.offWeb, _ = offWeb.IPSet()
	return g
}

func (g gateways) spare(banned []Block, offWeb bool) (left []Block) {
	spared := g.onWeb
	if offWeb {
		spared = g.offWeb
	}
	for _, block := range banned {
		left = append(left, block.without(spared)...)
	}
	return left
}
