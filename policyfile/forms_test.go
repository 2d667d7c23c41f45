package policyfile_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

func ftp(ports, ban, allow string) []byte {
	return fmt.Appendf(nil, "lists:\n  allow: [%s]\nscenes:\n  ftp:\n    count: failures\n    firewall: {ports: [%s]}\n    rules:\n"+
		"      - {name: ip, by: [ip], limit: 5, window: 1w1d, ban: [%s]}\n", allow, ports, ban)
}

func TestRangesWeeksForeverAndHostNames(t *testing.T) {
	p, err := policyfile.Parse(ftp("21, 40000-40100, '50000:50001'", "2w, forever", "home.example, 192.0.2.1"))
	expect.NoError(t, err)
	expect.Equal(t, "ports", len(p.Scenes["ftp"].Firewall.Ports), 104)
	expect.Equal(t, "window", p.Scenes["ftp"].Rules[0].Window, 8*24*time.Hour)
	expect.Equal(t, "last step", p.Scenes["ftp"].Rules[0].Ban[1], policy.Forever)
	expect.Equal(t, "hosts", fmt.Sprint(p.Lists.AllowedHosts()), "[home.example]")
	text, err := policyfile.Marshal(p)
	expect.NoError(t, err)
	expect.Contains(t, string(text), "[21, 40000-40100, 50000-50001]", "[14d, forever]")
}

func TestTheirMistakes(t *testing.T) {
	for want, text := range map[string][]byte{
		`"100-90" is not a port`:         ftp("100-90", "1h", "::1"),
		`"70000" is not a port`:          ftp("70000", "1h", "::1"),
		"it lists 65535 ports":           ftp("1-65535", "1h", "::1"),
		"make forever the last step":     ftp("21", "forever, 1h", "::1"),
		`"192.0.2.1o" is not an address`: ftp("21", "1h", "192.0.2.1o"),
		"would refuse nothing":           []byte("scenes: {r: {count: bans, rules: [{name: ip, by: [ip], limit: 3, window: 1d, ban: [1w]}]}}"),
	} {
		_, err := policyfile.Parse(text)
		expect.Contains(t, fmt.Sprint(err), want)
	}
}
