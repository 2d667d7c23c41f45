package plan

import (
	"net/netip"
	"slices"

	"github.com/iplock/iplock/internal/base/geo"
)

// PlaceOf returns what the geo files say of an address.
func (p *Plan) PlaceOf(addr netip.Addr) geo.Place {
	system := p.files.geo[geo.ASN].Lookup(addr)
	return geo.Place{ASN: system.Value, Owner: system.Owner, Country: p.files.geo[geo.Country].Lookup(addr).Value}
}

// GeoParts returns the autonomous system and the country that an address is counted under, as far as they are known.
func (p *Plan) GeoParts(addr netip.Addr) (parts []Part) {
	for _, kind := range []geo.Kind{geo.ASN, geo.Country} {
		field := p.Fields[string(kind)]
		if field == nil {
			continue
		}
		if text := field.Text(field.Geo.Lookup(addr).Value); text != "" {
			parts = append(parts, Part{Name: field.Name, Text: text})
		}
	}
	return parts
}

// IsAboutAddresses reports whether a subject's name stands for addresses: it is empty, or their owner or country.
func (p *Plan) IsAboutAddresses(name string) bool {
	return name == "" || p.Fields[name] != nil && p.Fields[name].Geo != nil
}

// DeniesPlace reports whether the part is an owner or a country that the deny list names.
func (p *Plan) DeniesPlace(part Part) bool {
	file := p.files.geo[geo.Kind(part.Name)]
	return file != nil && slices.Contains(file.Kind.Select(p.Source.Lists.Deny), part.Text)
}
