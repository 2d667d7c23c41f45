// Package subject turns what a client sends into the text it is counted under,
// so that spellings share one count and keys stay short and safe.
package subject

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// The sizes of a subnet.
const (
	subnetBits4 = 24
	subnetBits6 = 48
)

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// Addr returns the address without a zone, and as IPv4 if it stands for an IPv4 client.
func Addr(addr netip.Addr) netip.Addr {
	if addr.Is4() {
		return addr
	}
	return fromIPv6(addr)
}

// fromIPv6 is apart so that [Addr] can be inlined.
func fromIPv6(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("").Unmap()
	if nat64.Contains(addr) {
		bytes := addr.As16()
		return netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return addr
}

// ParseAddr reads an address as proxies write it: perhaps in brackets, perhaps with a port.
func ParseAddr(text string) (netip.Addr, bool) {
	text = strings.TrimSpace(text)
	if bracketed := strings.HasPrefix(text, "["); bracketed && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	} else if bracketed || strings.Count(text, ":") == 1 {
		withPort, err := netip.ParseAddrPort(text)
		return Addr(withPort.Addr()), err == nil
	}
	addr, err := netip.ParseAddr(text)
	return Addr(addr), err == nil
}

// ParseRange reads an address or a CIDR range.
func ParseRange(text string) (netip.Prefix, error) {
	if !strings.Contains(text, "/") {
		if addr, err := netip.ParseAddr(text); err == nil {
			addr = Addr(addr)
			return netip.PrefixFrom(addr, addr.BitLen()), nil
		}
	} else if prefix, err := netip.ParsePrefix(text); err == nil {
		if addr := Addr(prefix.Addr()); addr.Is4() && prefix.Addr().Is6() && prefix.Bits() >= 96 {
			prefix = netip.PrefixFrom(addr, prefix.Bits()-96)
		}
		return prefix.Masked(), nil
	}
	return netip.Prefix{}, fmt.Errorf("%.60q is not an address or range", text)
}

// Client returns the addresses that count as one client with addr.
func Client(addr netip.Addr, ipv6Bits int) netip.Prefix { return masked(addr, 32, ipv6Bits) }

// Subnet returns the IPv4 /24 or IPv6 /48 of addr.
func Subnet(addr netip.Addr) netip.Prefix { return masked(addr, subnetBits4, subnetBits6) }

func masked(addr netip.Addr, bits4, bits6 int) netip.Prefix {
	if addr.Is4() {
		return netip.PrefixFrom(addr, bits4).Masked()
	}
	return netip.PrefixFrom(addr, bits6).Masked()
}

// AppendRange writes a range, and a single address without a length.
func AppendRange(b []byte, prefix netip.Prefix) []byte {
	if prefix.IsSingleIP() {
		return prefix.Addr().AppendTo(b)
	}
	return prefix.AppendTo(b)
}

// AppendClient writes the range that [Client] returns. It is on every decision's path.
func AppendClient(b []byte, addr netip.Addr, ipv6Bits int) []byte {
	if !addr.Is4() {
		return AppendRange(b, Client(addr, ipv6Bits))
	}
	for _, octet := range addr.As4() {
		text := &octets[octet]
		b = binary.LittleEndian.AppendUint32(b, binary.LittleEndian.Uint32(text[:])) // four bytes in one write
		b = b[:len(b)-4+int(text[4])]
	}
	return b[:len(b)-1]
}

// octets has each number's digits and a dot, and in the last byte their length.
var octets = func() (table [256][5]byte) {
	for n := range table {
		table[n][4] = byte(copy(table[n][:], strconv.Itoa(n)+"."))
	}
	return table
}()

// FormatRange is [AppendRange] as a string.
func FormatRange(prefix netip.Prefix) string { return string(AppendRange(nil, prefix)) }
