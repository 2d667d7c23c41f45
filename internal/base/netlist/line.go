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
	allowing = regexp.MustCompile(`(?i)^(?:ufw )?(?:allow|permit|Require ip)\b|-j ACCEPT`)
	denying  = regexp.MustCompile(`(?i)^(?:ufw )?(?:deny|block|drop|Require not)\b|-j (?:DROP|REJECT)`)
	// exception fits the words that take an address out of what the rest of the file says.
	exception = regexp.MustCompile(`\bEXCEPT\b|\bnomatch\b|!|(?i: : allow$)`)
	// dash fits the ways to write "first to last".
	dash        = regexp.MustCompile(`([\da-fA-F:])(?: *[-–—~] *| to |\.\.)([\da-fA-F:]*[.:][\da-fA-F.:]+|\d{1,3}(?:$|[\s,;]))`)
	firstColumn = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:start|first|from|begin|low)`)
	lastColumn  = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:end|last|to|high)`)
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
	}
	words := strings.FieldsFunc(line, isSeparator)
	first := slices.IndexFunc(words, looksLikeAddress)
	if first < 0 {
		return nil, p.readHeader(line, words)
	}
	if first > 0 {
		if err := p.readLead(line, line[:strings.Index(line, words[first])]); err != nil {
			return nil, err
		}
	}
	return readWords(words[first:], p.ranged)
}

// readHeader returns an error unless the line is blank, names columns, or only sets a list up.
func (p *parser) readHeader(line string, words []string) error {
	if len(words) == 0 || words[0] == "create" || words[0] == "flush" || slices.Contains([]string{"allow all", "deny all"}, strings.TrimSuffix(line, ";")) {
		return nil
	}
	if p.Entries > 0 || len(words) < 2 || !strings.ContainsAny(line, ",;|\t") {
		return fmt.Errorf("%.60q is not an address or range", line)
	}
	p.ranged = firstColumn.MatchString(line) && lastColumn.MatchString(line)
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
	p.allows = p.allows || allowing.MatchString(line)
	p.denies = p.denies || denying.MatchString(line)
	return nil
}

var errTwoAddresses = errors.New("two addresses may be a range or not: write first-last, or one a line")

// readWords takes a line's words from its first address on. With ranged, two addresses are a range's ends.
func readWords(words []string, ranged bool) ([]netip.Prefix, error) {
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
	if len(words) > 1 {
		next = words[1]
	}
	switch {
	case len(spans) == 1 && mayBeLength(spans[0], next):
		return nil, fmt.Errorf("%s may be the length of a range: write %s/%[1]s, or the address alone", next, words[0])
	case len(spans) == 2 && isSingle(spans[0]) && isSingle(spans[1]):
		return readPair(spans[0].From(), spans[1].From(), ranged, len(words) == 2)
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

// mayBeLength tells "203.0.113.0 24" from an address with a count: only the first is the start of such a range.
func mayBeLength(span netipx.IPRange, word string) bool {
	bits, err := strconv.Atoi(strings.TrimPrefix(word, "/"))
	prefix := netip.PrefixFrom(span.From(), bits)
	const fewestHostBits = 8
	isLength := strings.HasPrefix(word, "/") || prefix.Masked() == prefix && bits >= 8 && bits <= span.From().BitLen()-fewestHostBits
	return err == nil && isSingle(span) && isLength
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
