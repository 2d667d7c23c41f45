// Package reference makes the short code that a refused user reads out to support.
//
// The code is the client's own address and a short hash of the account, so it
// is stored nowhere: it costs a flood nothing, and works in an outage.
package reference

import (
	"encoding/base32"
	"hash/crc32"
	"net/netip"
	"slices"
	"strings"
)

const (
	alphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ" // Crockford's: nothing that is misheard or misread
	tagChars = 4
	maxTag   = 1<<(5*tagChars) - 1
)

var (
	encoding = base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)
	misread  = strings.NewReplacer("-", "", " ", "", "O", "0", "I", "1", "L", "1")
	// addressBytes maps the length of a code's first part to how much of it is address; the rest is a checksum.
	addressBytes = map[int]int{5: 4, 10: 8, 20: 16}
)

// Reference is empty in its zero form.
type Reference struct {
	Client netip.Addr // the first of the client's addresses
	Tag    uint32     // 0 if the refusal involved no account or attribute
}

// TagOf hashes a subject as it is written in keys.
func TagOf(subject []byte) uint32 { return 1 + crc32.ChecksumIEEE(subject)%maxTag }

func (r Reference) String() string {
	if !r.Client.IsValid() {
		return ""
	}
	address := r.Client.AsSlice()
	if r.Client.Is6() && [8]byte(address[8:]) == [8]byte{} {
		address = address[:8]
	}
	code := encoding.AppendEncode(nil, sealed(address))
	for tag, i := r.Tag, 0; r.Tag != 0 && i < tagChars; tag, i = tag>>5, i+1 {
		code = append(code, alphabet[tag&31])
	}
	var groups []string
	for group := range slices.Chunk(code, 4) {
		groups = append(groups, string(group))
	}
	return strings.Join(groups, "-")
}

func sealed(address []byte) []byte {
	sum := crc32.ChecksumIEEE(address)
	return append(slices.Clone(address), []byte{byte(sum), byte(sum >> 8), byte(sum >> 16), byte(sum >> 24)}[:len(address)/4]...)
}

// Parse reads a code in either case. It needs its hyphens, or spaces, unless it is in capitals.
func Parse(text string) (r Reference, ok bool) {
	upper := strings.ToUpper(text)
	if upper != text && !strings.ContainsAny(text, "- ") {
		return r, false
	}
	code := misread.Replace(upper)
	if len(code)%8 == tagChars {
		for i := len(code) - 1; i >= len(code)-tagChars; i-- {
			r.Tag = r.Tag<<5 | uint32(strings.IndexByte(alphabet, code[i]))&31
		}
		code = code[:len(code)-tagChars]
	}
	data, err := encoding.DecodeString(code)
	address := data[:addressBytes[len(data)]]
	if err != nil || len(address) == 0 || !slices.Equal(data, sealed(address)) {
		return Reference{}, false
	}
	if len(address) == 8 {
		address = append(address[:8:8], make([]byte, 8)...)
	}
	r.Client, ok = netip.AddrFromSlice(address)
	return r, ok
}
