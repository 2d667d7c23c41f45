package netlist

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/netip"
	"regexp"
	"strings"

	"go4.org/netipx"

	"github.com/iplock/iplock/internal/base/subject"
)

var (
	addressLike = regexp.MustCompile(`^(?:\d+\.(?:[\d*xX]+\.){2}|\d+\.(?:\d+\.){0,2}(?:\*|$)|\d+\.[\d.]*/\d|` +
		`\[?[\da-fA-F:]*::[\da-fA-F]*(?:$|[:./\]-])|\[?(?:[\da-fA-F]{1,4}:){7}[\da-fA-F])`)
	padding  = regexp.MustCompile(`(^|[./-])0+(\d)`)
	wildcard = regexp.MustCompile(`^((?:\d+\.){1,3})(?:[*xX](?:\.[*xX]){0,2})?$`)
)

// looksLikeAddress is true of a mistyped one too, so that it is reported and not passed over.
func looksLikeAddress(word string) bool {
	return len(word) > 2 && strings.ContainsAny(word, ".:") && addressLike.MatchString(word)
}

// parseSpan reads one word: an address, perhaps with a port, a CIDR range, a mask, a wildcard or first-last.
func parseSpan(word string) (netipx.IPRange, error) {
	text := word
	if strings.Count(text, ":") < 2 {
		text = padding.ReplaceAllString(text, "$1$2") // lists pad with zeros, and never mean octal
	} else if strings.HasPrefix(text, "[") && !strings.Contains(text, "]:") {
		text = strings.NewReplacer("[", "", "]", "").Replace(text)
	}
	if first, last, isRange := strings.Cut(text, "-"); isRange {
		if !strings.ContainsAny(last, ".:") { // only the last number
			last = first[:strings.LastIndexAny(first, ".:")+1] + last
		}
		from, _ := subject.ParseAddr(first)
		to, _ := subject.ParseAddr(last)
		if span := netipx.IPRangeFrom(from, to); span.IsValid() {
			return span, nil
		}
		return netipx.IPRange{}, fmt.Errorf("%.60q is not a range from a lower to a higher address", word)
	}
	prefix, ok := parsePrefix(text)
	if !ok {
		return netipx.IPRange{}, fmt.Errorf("%.60q is not an address or range", word)
	}
	return netipx.RangeOfPrefix(prefix), nil
}

func parsePrefix(text string) (netip.Prefix, bool) {
	if prefix, err := subject.ParseRange(text); err == nil {
		return prefix, true
	}
	if addr, ok := subject.ParseAddr(text); ok {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	if found := wildcard.FindStringSubmatch(text); found != nil {
		octets := strings.Count(found[1], ".")
		addr, err := netip.ParseAddr(found[1] + "0" + strings.Repeat(".0", 3-octets))
		return netip.PrefixFrom(addr, 8*octets), err == nil
	}
	address, mask, _ := strings.Cut(text, "/")
	addr, _ := subject.ParseAddr(address)
	maskAddr, _ := subject.ParseAddr(mask)
	return withMask(addr, maskAddr)
}

// withMask takes a netmask such as 255.255.255.0, or its inverse as Cisco writes it. Neither is any client's address.
func withMask(addr, mask netip.Addr) (netip.Prefix, bool) {
	if !addr.Is4() || !mask.Is4() {
		return netip.Prefix{}, false
	}
	value := binary.BigEndian.Uint32(mask.AsSlice())
	if value>>24 == 0 {
		value = ^value
	}
	ones := bits.LeadingZeros32(^value)
	return netip.PrefixFrom(addr, ones).Masked(), ones >= 8 && value<<ones == 0
}
