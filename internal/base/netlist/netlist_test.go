package netlist_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/expect"
)

func parse(text string) (string, netlist.Report, error) {
	var found []string
	report, err := netlist.Parse(strings.NewReader(text), func(p netip.Prefix, _ string) error { found = append(found, p.String()); return nil })
	return strings.Join(found, " "), report, err
}

func TestListsAsPeopleDownloadThem(t *testing.T) {
	const list = "; header\n192.0.2.0/24 ; SBL1\n\n198.51.100.9  # note\n203.0.113.0-203.0.113.2\n" +
		"203.0.113.8 - 203.0.113.15\n198.51.100.10\t7\n\"2001:db8::/32\",x\n::ffff:198.51.100.11"
	const want = "192.0.2.0/24 198.51.100.9/32 203.0.113.0/31 203.0.113.2/32 203.0.113.8/29 198.51.100.10/32 2001:db8::/32 198.51.100.11/32"
	for name, text := range map[string]string{"clean": list, "from Windows": "\ufeff" + strings.ReplaceAll(list, "\n", "\r\n")} {
		got, report, err := parse(text)
		expect.NoError(t, err)
		expect.Equal(t, name, got, want)
		expect.Equal(t, "bad lines", report.BadLines, 0)
	}
}

func TestABadLineIsReportedAndTheRestLoad(t *testing.T) {
	got, report, err := parse("Blocked addresses\n192.0.2.1\n192.0.2.300\n192.0.2.9-192.0.2.1\n192.0.2.2")
	expect.NoError(t, err)
	expect.Equal(t, "entries", got, "192.0.2.1/32 192.0.2.2/32")
	expect.Contains(t, strings.Join(report.Problems, "\n"), "line 1: ", `line 3: "192.0.2.300"`, "line 4: ")
}

func TestAFileThatYieldsNothingKeepsTheOldEntries(t *testing.T) {
	path := filepath.Join(t.TempDir(), "deny.txt")
	expect.NoError(t, os.WriteFile(path, []byte("192.0.2.1\n"), 0o600))
	file, _, err := netlist.Open(path, "")
	expect.NoError(t, err)
	for _, text := range []string{"", "# only a comment\n", "<html>Too many requests</html>", "gone"} {
		expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		if text == "gone" {
			expect.NoError(t, os.Remove(path))
		}
		_, err := file.Load()
		expect.Contains(t, fmt.Sprint(err), path)
		expect.Equal(t, "listed after "+text, netlist.New(nil, &file.Table).Contains(netip.MustParseAddr("192.0.2.1")), true)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("192.0.2.0/24 ; SBL1\n203.0.113.0 - 203.0.113.2\r\n::ffff:1.2.3.4/100")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = netlist.Parse(strings.NewReader(text), func(p netip.Prefix, _ string) error {
			expect.Equal(t, "a valid, masked range", p.IsValid() && p == p.Masked(), true)
			return nil
		})
	})
}

func BenchmarkLookupInAMillion(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	addrs := make([]netip.Addr, 2_000_000)
	var text strings.Builder
	for i := range addrs {
		n := random.Uint32()
		if addrs[i] = netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}); i%2 == 0 {
			text.WriteString(addrs[i].String() + "\n")
		}
	}
	path := filepath.Join(b.TempDir(), "deny.txt")
	expect.NoError(b, os.WriteFile(path, []byte(text.String()), 0o600))
	file, _, err := netlist.Open(path, "")
	expect.NoError(b, err)
	list := netlist.New(nil, &file.Table)
	b.ReportAllocs()
	for i := 0; b.Loop(); i = (i + 1) % len(addrs) {
		if !list.Contains(addrs[i]) && i%2 == 0 {
			b.Fatal(addrs[i], "is missing")
		}
	}
}
