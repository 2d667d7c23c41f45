package reference_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/base/reference"
	"github.com/iplock/iplock/internal/expect"
)

func TestACodeReadsBack(t *testing.T) {
	for _, addr := range []string{"203.0.113.7", "0.0.0.0", "2001:db8::", "2001:db8::1"} {
		for _, tag := range []uint32{0, 1, reference.TagOf([]byte("ann"))} {
			want := reference.Reference{Client: netip.MustParseAddr(addr), Tag: tag}
			for _, typed := range []string{want.String(), strings.NewReplacer("0", "o", "1", "l", "-", " ").Replace(strings.ToLower(want.String()))} {
				got, _ := reference.Parse(typed)
				expect.Equal(t, typed, got, want)
			}
		}
	}
}

func TestOtherTextIsNoCode(t *testing.T) {
	code := reference.Reference{Client: netip.MustParseAddr("203.0.113.7")}.String()
	expect.Equal(t, "length", len(code), len("ABCD-EFGH"))
	for _, text := range []string{"", "-", "ann", "203.0.113.7", "A" + code[1:], code[:8], strings.ToLower(strings.ReplaceAll(code, "-", ""))} {
		_, ok := reference.Parse(text)
		expect.Equal(t, text, ok, false)
	}
}
