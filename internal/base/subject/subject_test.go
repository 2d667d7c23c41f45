package subject

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
)

func TestAddressSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"203.0.113.7":             "203.0.113.7",
		"203.0.113.7:50001\t":     "203.0.113.7",
		"::ffff:203.0.113.7":      "203.0.113.7",
		"64:ff9b::c000:201":       "192.0.2.1",
		"64:ff9b::c633:6401":      "198.51.100.1",
		"[2001:db8::1]:443":       "2001:db8::/64",
		"[2001:DB8:0:0:ffff::2]":  "2001:db8::/64",
		"2001:db8:0:1::1%eth0":    "2001:db8:0:1::/64",
		"[::ffff:203.0.113.7]:80": "203.0.113.7",
	} {
		addr, ok := ParseAddr(text)
		if got := FormatRange(Client(addr, 64)); !ok || got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{"", "unknown", "203.0.113.07", "203.0.113.7:x", "[", "[]", "1.2.3.4/24"} {
		if _, ok := ParseAddr(text); ok {
			t.Errorf("%q was accepted", text)
		}
	}
	if got, _ := ParseRange("::ffff:192.0.2.9/120"); got.String() != "192.0.2.0/24" {
		t.Errorf("a mapped range is %v", got)
	}
}

func TestValueSpellings(t *testing.T) {
	for _, tc := range []struct {
		mode        policy.Normalize
		value, want string
	}{
		{policy.Fold, " ANN@Example.org ", "ann@example.org"},
		{policy.Fold, "Ａｎｎ\u3000", "ann"},
		{policy.Fold, "a\u200bn\x00n\n", "ann"},
		{policy.Fold, "STRAßE", "strasse"},
		{policy.Fold, "Rene\u0301", "rené"},
		{policy.Fold, strings.Repeat("\u200b", 20_000) + "ann", "ann"},
		{policy.FoldAccents, "RENÉ", "rene"},
		{policy.Exact, " Ann", " Ann"},
		{policy.Digits, "+1 (555) ０1٢-3", "15550123"},
	} {
		if got := string(AppendNormalized(nil, tc.value, tc.mode)); got != tc.want {
			t.Errorf("%s %.30q: got %q, want %q", tc.mode, tc.value, got, tc.want)
		}
	}
}

func TestTextIsSafeShortAndApart(t *testing.T) {
	long := strings.Repeat("a", 10_000)
	seen := map[string]bool{}
	for _, value := range []string{"}ann", "{}", "a:b", "a,b", "a%2Cb", "\x00", "\x1b[2J", long, long + "b", strings.Repeat("é", 50)} {
		text := string(AppendText(nil, []byte(value), false))
		if seen[text] || len(text) > maxText || strings.ContainsAny(text, "{}:, \x00\x1b") {
			t.Errorf("%.20q became %q", value, text)
		}
		seen[text] = true
	}
	if got := string(AppendText(nil, []byte("abc"), true)); got != "#ba7816bf8f01cfea414140de5dae2223" {
		t.Errorf("a secret became %q", got)
	}
}

func TestAppendClientWritesWhatNetipDoes(t *testing.T) {
	for n := range 256 {
		addr := netip.AddrFrom4([4]byte{byte(n), byte(255 - n), 0, byte(n)})
		expect.Equal(t, "text", string(AppendClient([]byte("k:"), addr, 64)), "k:"+addr.String())
	}
}

func TestAPhoneNumberHasOneSpelling(t *testing.T) {
	for typed, want := range map[string]string{
		"+49 151 12345678": "4915112345678", "0049 151 12345678": "4915112345678", "+49 (0)151 12345678": "4915112345678",
		"+1 1 202 555 0143": "12025550143", "+39 02 1234 5678": "390212345678", // in Italy the zero is part of it
		"+1 555 0100": "15550100", "0151 12345678": "015112345678", "00": "00",
	} {
		expect.Equal(t, typed, string(AppendNormalized(nil, typed, policy.Digits)), want)
	}
}
