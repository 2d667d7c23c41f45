package attempt

import (
	"encoding/binary"
	"net/netip"
)

// ipv4Marker is above an IPv4 address in a network's number. As IPv6 that would be in ::/32, which no client has.
const ipv4Marker = 1 << 32

// NetworkOf is a client's network as a record holds it: an IPv4 address, or the first 64 bits of an IPv6 prefix.
func NetworkOf(client netip.Prefix) uint64 {
	if client.Addr().Is4() {
		octets := client.Addr().As4()
		return ipv4Marker | uint64(binary.BigEndian.Uint32(octets[:]))
	}
	octets := client.Addr().As16()
	return max(1, binary.BigEndian.Uint64(octets[:]))
}

// PrefixOf undoes [NetworkOf].
func PrefixOf(network uint64, ipv6Bits int) netip.Prefix {
	var octets [16]byte
	binary.BigEndian.PutUint64(octets[:], network)
	if network>>32 == 1 {
		return netip.PrefixFrom(netip.AddrFrom4([4]byte(octets[4:8])), 32)
	}
	if network == 1 {
		octets = [16]byte{}
	}
	return netip.PrefixFrom(netip.AddrFrom16(octets), min(ipv6Bits, 64)).Masked()
}
