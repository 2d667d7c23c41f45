package netlist

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go4.org/netipx"

	"github.com/iplock/iplock/internal/base/subject"
)

var (
	// command fits what nginx, Apache, ipset, iptables, ufw, RouterOS and TCP wrappers put before an address.
	command = regexp.MustCompile(`(?i)^(?:(?:deny|allow|block|drop|permit)(?: from)?|set_real_ip_from|RemoteIP\w+|Require(?: not)? ip|` +
		`(?:ipset )?(?:-exist )?(?:add|-A) \S+|ufw (?:deny|allow) from|(?:ip6?tables )?-[AI] \S+ -s|add(?: list=\S+)? address=|[\w.-]+(?:, ?[\w.-]+)* ?:)\s*$`)
	// exception fits the words that take an address out of what the rest of the file says.
	exception = regexp.MustCompile(`\bEXCEPT\b|\bnomatch\b|!|(?i: : allow$)`)
	// dash fits the ways to write "first to last".
	dash = regexp.MustCompile(`([\da-fA-F:])(?:\s*[-–—~]\s*| to |\.\.)([\da-fA-F:]*[.:][\da-fA-F.:]+)`)
	// shortDash may end in the last number of a range, or in a count.
	shortDash    = regexp.MustCompile(`\.\d+(?:\s+-\s*|-\s+|\s*[–—~]\s*| to |\.\.)\d{1,3}(?:$|[,;])`)
	ordinal      = regexp.MustCompile(`^\d+\.\s+`)
	lengthColumn = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:mask|bits|len|prefix|cidr)`)
	firstColumn  = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:start|first|from|begin|low)`)
	lastColumn   = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:end|last|to|high)`)
)

func isSeparator(r rune) bool { return strings.ContainsRune(" \t,;|\"'=\u00a0", r) }

func hasAddress(text string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(text, isSeparator), looksLikeAddress)
}

// readLine takes a line without its comment.
func (p *parser) readLine(line string) ([]netip.Prefix, error) {
	if prefix, err := subject.ParseRange(line); err == nil { // as most lines are
		return []netip.Prefix{prefix}, nil
	}
	if strings.ContainsAny(line, "-–—~") || strings.Contains(line, " to ") || strings.Contains(line, "..") {
		line = dash.ReplaceAllString(line, "$1-$2")
		if shortDash.MatchString(line) {
			return nil, fmt.Errorf("%.60q may be a range: write both ends in full, or the address alone", line)
		}
	}
	if number := ordinal.FindString(line); number != "" && hasAddress(line[len(number):]) {
		line = line[len(number):]
	}
	words := strings.FieldsFunc(line, isSeparator)
	first := slices.IndexFunc(words, looksLikeAddress)
	if first < 0 {
		return nil, p.readHeader(line, words)
	}
	for cell := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(",;|\t", r) }) {
		p.noteWord(cell)
	}
	shape := p.shape
	if first > 0 {
		lead, _, _ := strings.Cut(line, words[first])
		if err := p.readLead(line, lead); err != nil {
			return nil, err
		}
		shape.listed = strings.HasSuffix(strings.TrimSpace(lead), ":")
	}
	return readWords(words[first:], shape)
}

// readHeader returns an error unless the line is blank, names columns, or only sets a list up.
func (p *parser) readHeader(line string, words []string) error {
	if len(words) == 0 || words[0] == "create" || words[0] == "flush" || slices.Contains([]string{"allow all", "deny all"}, strings.TrimSuffix(line, ";")) {
		return nil
	}
	if p.Entries > 0 || len(words) < 2 || !strings.ContainsAny(line, ",;|\t") {
		return fmt.Errorf("%.60q is not an address or range", line)
	}
	p.shape.ranged = firstColumn.MatchString(line) && lastColumn.MatchString(line)
	p.shape.sized = lengthColumn.MatchString(line)
	return nil
}

// readLead accepts what stands before the address if it is a known command, or the earlier cells of a row.
// An address in a sentence is none of the list's: the sentence may be a server's error page.
func (p *parser) readLead(line, lead string) error {
	cells := strings.TrimRight(lead, ` "'`)
	isRow := cells != "" && strings.ContainsAny(cells[len(cells)-1:], ",;|\t")
	if !isRow && !command.MatchString(lead) {
		return fmt.Errorf("%.60q does not start with an address", line)
	}
	if exception.MatchString(line) {
		return fmt.Errorf("%.60q makes an exception, which a list cannot have", line)
	}
	p.noteCommand(line)
	return nil
}

var errTwoAddresses = errors.New("two addresses may be a range or not: write first-last, or one a line")

// shape is what a header or a command has said of a line's words.
type shape struct {
	ranged bool // two addresses are a range's ends
	listed bool // two addresses are two entries
	sized  bool // a column holds the length of a range
}

// readWords takes a line's words from its first address on.
func readWords(words []string, shape shape) ([]netip.Prefix, error) {
	var spans []netipx.IPRange
	for _, word := range words {
		if !looksLikeAddress(word) {
			continue
		}
		span, err := parseSpan(word)
		if err != nil {
			return nil, err
		}
		spans = append(spans, span)
	}
	next := ""
	if i := slices.IndexFunc(words[1:], func(word string) bool { return word != "/" && !lengthKey.MatchString(word) }); i >= 0 {
		next = words[1+i]
		shape.sized = shape.sized || i > 0
	}
	switch {
	case len(spans) == 1 && mayBeSize(spans[0], next, shape.sized):
		return nil, fmt.Errorf("%s may be the size of a range: write %s/LENGTH, or the address alone", next, words[0])
	case len(spans) == 2 && isSingle(spans[0]) && isSingle(spans[1]) && !shape.listed:
		return readPair(spans[0].From(), spans[1].From(), shape.ranged, len(words) == 2)
	case len(spans) > 1 && len(spans) < len(words) && !allWithin(spans):
		return nil, errors.New("it has several addresses among other words: write one a line")
	}
	var prefixes []netip.Prefix
	for _, span := range spans {
		prefixes = span.AppendPrefixes(prefixes)
	}
	return prefixes, nil
}

func isSingle(span netipx.IPRange) bool { return span.From() == span.To() }

// allWithin reports whether one of the spans holds the others, as in a row with a range and its two ends.
func allWithin(spans []netipx.IPRange) bool {
	return slices.ContainsFunc(spans, func(outer netipx.IPRange) bool {
		return !slices.ContainsFunc(spans, func(inner netipx.IPRange) bool { return !outer.Contains(inner.From()) || !outer.Contains(inner.To()) })
	})
}

// mayBeSize tells "203.0.113.0 24" and "203.0.113.0 256" from an address with a count: only they start such a range.
func mayBeSize(span netipx.IPRange, word string, expected bool) bool {
	number, err := strconv.Atoi(strings.TrimPrefix(word, "/"))
	if err != nil || !isSingle(span) {
		return false
	}
	addr := span.From()
	if addr.Is4() && number > 0 && number%256 == 0 { // a number of addresses, as the registries write it
		return addr.As4()[3] == 0
	}
	if expected || strings.HasPrefix(word, "/") {
		return number < addr.BitLen()
	}
	const fewestHostBits = 4
	prefix := netip.PrefixFrom(addr, number)
	return prefix.Masked() == prefix && number >= 8 && number <= addr.BitLen()-fewestHostBits
}

// readPair takes an address and its mask, a range's two ends, or two addresses, whichever alone makes sense.
func readPair(first, second netip.Addr, ranged, alone bool) ([]netip.Prefix, error) {
	if prefix, isMask := withMask(first, second); isMask {
		return []netip.Prefix{prefix}, nil
	}
	span := netipx.IPRangeFrom(first, second)
	_, isBlock := span.Prefix()
	switch {
	case ranged && span.IsValid(), isBlock:
		return span.Prefixes(), nil
	case !span.IsValid() && !ranged && alone:
		return []netip.Prefix{netip.PrefixFrom(first, first.BitLen()), netip.PrefixFrom(second, second.BitLen())}, nil
	}
	return nil, errTwoAddresses
}
