package netlist

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
	Purpose  Purpose
}

var jsonStart = regexp.MustCompile(`^\s*(?:\{|\[\s*["{\[\]])`)

// Parse reads a list as it is published, or as a firewall saves it. docs/policy.md has the forms.
// A line that seems to hold more than was understood, or that add refuses, is reported and the rest are read.
func Parse(r io.Reader, add func(prefix netip.Prefix, comment string) error) (Report, error) {
	text := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	p := &parser{add: add}
	var err error
	if start, _ := text.Peek(256); jsonStart.Match(start) { // a shorter list has less
		err = p.readJSON(text)
	} else {
		err = p.readLines(text)
	}
	if err == nil {
		p.Purpose, err = p.purpose()
	}
	if err == nil && p.Entries == 0 && p.hasText {
		err = fmt.Errorf("no line holds an address or range %v", p.Problems[:min(1, len(p.Problems))])
	}
	return p.Report, err
}

type parser struct {
	Report
	add     func(netip.Prefix, string) error
	hasText bool
	shape   shape
	verdicts
}

func (p *parser) readLines(text io.Reader) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLine)
	number := 0
	for lines.Scan() {
		number++
		line := strings.TrimSpace(lines.Text())
		p.hasText = p.hasText || line != ""
		if strings.Contains(line, "\r") {
			p.reject("line", number, fmt.Errorf("%.40q has a bare carriage return: save the file with LF or CRLF line ends", line))
			continue
		}
		line, comment := cutComment(line)
		prefixes, err := p.readLine(line)
		if err := p.take("line", number, prefixes, comment, err); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("line %d: %w", number+1, err)
	}
	return nil
}

// take adds what one line, or one item of JSON, has yielded.
func (p *parser) take(unit string, number int, prefixes []netip.Prefix, comment string, problem error) error {
	for _, prefix := range prefixes {
		problem = cmp.Or(problem, p.add(prefix, comment))
	}
	if problem != nil {
		p.reject(unit, number, problem)
	}
	p.Entries += len(prefixes)
	if p.Entries > maxEntries {
		return fmt.Errorf("%s %d: the list has over %d entries", unit, number, maxEntries)
	}
	return nil
}

func (p *parser) reject(unit string, number int, problem error) {
	p.BadLines++
	if p.BadLines <= maxReported {
		p.Problems = append(p.Problems, fmt.Sprintf("%s %d: %v", unit, number, problem))
	}
}

// cutComment takes a semicolon for a separator until an address has come, and also if another follows at once.
func cutComment(line string) (rest, comment string) {
	rest, comment, _ = strings.Cut(line, "#")
	for start := 0; ; {
		i := strings.IndexByte(rest[start:], ';')
		if i < 0 {
			return strings.TrimSpace(rest), strings.TrimSpace(comment)
		}
		before, after := rest[:start+i], rest[start+i+1:]
		next, _, _ := strings.Cut(strings.TrimSpace(after), ";")
		isLast := hasAddress(before) && !hasAddress(next) || strings.HasSuffix(before, " ")
		if before == "" || isLast {
			return strings.TrimSpace(before), strings.TrimSpace(line[start+i+1:])
		}
		start += i + 1
	}
}
