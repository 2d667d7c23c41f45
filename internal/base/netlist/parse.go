package netlist

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/netip"
	"strings"

	"go4.org/netipx"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/iplock/iplock/internal/base/subject"
)

const (
	maxEntries  = 5_000_000
	maxLine     = 1 << 20
	maxReported = 20
)

// Report says what a list held.
type Report struct {
	Entries  int
	BadLines int
	Problems []string // the first few bad lines, by number
	blank    bool
}

// Parse reads a list as people download them: an address, a CIDR range or
// "first-last" at the start of each line, then any columns, or a comment after # or ;.
// A bad line, or one that add refuses, is reported and the rest are read.
func Parse(r io.Reader, add func(prefix netip.Prefix, comment string) error) (Report, error) {
	report := Report{blank: true}
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	lines.Buffer(nil, maxLine)
	number := 0
	for lines.Scan() {
		number++
		line := strings.TrimSpace(lines.Text())
		report.blank = report.blank && line == ""
		comment := ""
		if start := strings.IndexAny(line, "#;"); start >= 0 && !strings.Contains(line, "\r") {
			line, comment = line[:start], strings.TrimSpace(line[start+1:])
		}
		prefixes, err := parseLine(line)
		for _, prefix := range prefixes {
			err = cmp.Or(err, add(prefix, comment))
		}
		if err != nil {
			if report.BadLines++; report.BadLines <= maxReported {
				report.Problems = append(report.Problems, fmt.Sprintf("line %d: %v", number, err))
			}
		}
		if report.Entries += len(prefixes); report.Entries > maxEntries {
			return report, fmt.Errorf("line %d: the list has over %d entries", number, maxEntries)
		}
	}
	if err := lines.Err(); err != nil {
		return report, fmt.Errorf("line %d: %w", number+1, err)
	}
	if report.Entries == 0 && !report.blank {
		return report, fmt.Errorf("no line holds an address or range %v", report.Problems[:min(1, len(report.Problems))])
	}
	return report, nil
}

func parseLine(line string) ([]netip.Prefix, error) {
	if strings.Contains(line, "\r") {
		return nil, fmt.Errorf("%.40q has a bare carriage return: save the file with LF or CRLF line ends", line)
	}
	columns := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t,|\"\u00a0", r) })
	if len(columns) == 0 {
		return nil, nil
	}
	first, last, isRange := strings.Cut(columns[0], "-")
	if len(columns) >= 3 && columns[1] == "-" {
		_, err := netip.ParseAddr(columns[2])
		last, isRange = columns[2], err == nil
	}
	if !isRange {
		prefix, err := subject.ParseRange(columns[0])
		if err != nil {
			return nil, err
		}
		return []netip.Prefix{prefix}, nil
	}
	from, _ := subject.ParseAddr(first)
	to, _ := subject.ParseAddr(last)
	if span := netipx.IPRangeFrom(from, to); span.IsValid() {
		return span.Prefixes(), nil
	}
	return nil, fmt.Errorf("%.60q is not a range from a lower to a higher address", first+"-"+last)
}
