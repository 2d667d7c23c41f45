package fail2ban

import (
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

// Debian's package installs the filters, and samples with the right answer above each line. They are read where they lie.
const (
	installed = "/etc/fail2ban"
	samples   = "/usr/lib/python3/dist-packages/fail2ban/tests/files/logs"
)

var (
	aboutExploits = []string{"apache-shellshock", "apache-overflows", "apache-modsecurity", "php-url-fopen", "suhosin"}
	exploitNote   = regexp.MustCompile(`(?i)inject|CVE-|advisory`)
)

type sample struct {
	line, Desc, Host, Constraint string
	Match                        bool
}

// samplesOf returns those for the filter's default mode.
func samplesOf(t *testing.T, name string) (all []sample) {
	text, err := os.ReadFile(filepath.Join(samples, name))
	expect.NoError(t, err)
	isDefault, notes := true, ""
	var next sample
	for line := range strings.Lines(string(text)) {
		line = strings.TrimRight(line, "\r\n")
		if options, found := strings.CutPrefix(line, "# filterOptions:"); found {
			isDefault = strings.Contains(options, "{}") || strings.Contains(options, `{"mode": "normal"}`)
		} else if _, answer, found := strings.Cut(line, "failJSON:"); found {
			expect.NoError(t, json.Unmarshal([]byte(answer), &next))
		} else if strings.HasPrefix(line, "#") || line == "" {
			notes += line
		} else {
			next.line = line
			if isDefault && next.Constraint == "" && !exploitNote.MatchString(notes+next.Desc) {
				all = append(all, next)
			}
			next, notes = sample{}, ""
		}
	}
	return all
}

func TestTheInstalledFiltersOnTheirSamples(t *testing.T) {
	paths, _ := filepath.Glob(installed + "/filter.d/*.conf")
	if len(paths) == 0 {
		testserver.Missing(t, "fail2ban")
	}
	var failures, found, others, counted int
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".conf")
		if _, err := os.Stat(filepath.Join(samples, name)); err != nil || slices.Contains(aboutExploits, name) {
			continue
		}
		filter, err := LoadFilter(path)
		if err != nil {
			t.Log("cannot be used:", err)
			filter = &Filter{lines: 1}
		}
		reader, missed, extra := filter.NewReader(), 0, 0
		for _, s := range samplesOf(t, name) {
			failure, isFound, err := reader.Read(s.line)
			expect.NoError(t, err)
			want, notAddress := netip.ParseAddr(s.Host)
			switch {
			case s.Match && notAddress != nil:
				expect.Equal(t, name+" finds an address for the host "+s.Host, isFound, false)
			case s.Match:
				failures++
				if isFound {
					found++
					expect.Equal(t, name+": the address", failure.Address, want.Unmap())
				} else {
					missed++
				}
			default:
				others++
				if isFound {
					counted++
					extra++
				}
			}
		}
		if missed+extra > 0 {
			t.Logf("%s misses %d, and counts %d other lines", name, missed, extra)
		}
	}
	t.Logf("%d of %d failures are found, and %d of %d other lines count", found, failures, counted, others)
	if failures < 500 || 100*found < 95*failures || 100*counted >= others {
		t.Fail()
	}
}
