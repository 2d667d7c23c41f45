package subject

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/iplock/iplock/policy"
)

// maxFolded bytes of a value are folded; the rest is ignored, so that a huge one costs no more.
const maxFolded = 16 << 10

// maxExpanded bytes of a value that is not ASCII are folded. One character can stand for 18, and each costs time.
const maxExpanded = 1 << 10

// AppendNormalized writes the spelling that the value is counted under.
func AppendNormalized(b []byte, value string, mode policy.Normalize) []byte {
	if mode == policy.Exact {
		return append(b, value...)
	}
	if mode == policy.ASCII {
		value, _ = CleanName(value)
	} else if !isPrintableASCII(value) {
		value = fold(value, mode)
	}
	value = strings.TrimSpace(value)
	start := len(b)
	for i := range min(len(value), maxFolded) {
		switch c := value[i]; {
		case mode == policy.Digits && (c < '0' || c > '9'):
		case c >= 'A' && c <= 'Z':
			b = append(b, c+'a'-'A')
		default:
			b = append(b, c)
		}
	}
	if mode == policy.Digits {
		return appendDialled(b, start)
	}
	return b
}

func isPrintableASCII(value string) bool {
	for i := range len(value) {
		if value[i] < ' ' || value[i] >= utf8.RuneSelf-1 {
			return false
		}
	}
	return true
}

func fold(value string, mode policy.Normalize) string {
	// Databases commonly ignore these when they compare names.
	value = strings.TrimSpace(without(value, unicode.Cc, unicode.Cf, unicode.Variation_Selector))
	if mode == policy.FoldAccents && len(value) > maxExpanded { // or marks could push the letters past the cut
		value = without(value, unicode.Mn)
	}
	value = cases.Fold().String(norm.NFKC.String(value[:min(len(value), maxExpanded)]))
	switch mode {
	case policy.FoldAccents:
		value = without(norm.NFD.String(value), unicode.Mn)
	case policy.Digits:
		value = strings.Map(asciiDigit, value)
	}
	return norm.NFKC.String(value)
}

func without(value string, classes ...*unicode.RangeTable) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, classes...) {
			return -1
		}
		return r
	}, value)
}

// asciiDigit relies on Unicode laying out each script's digits from zero to nine.
func asciiDigit(r rune) rune {
	zero := r
	for unicode.IsDigit(zero) && unicode.IsDigit(zero-1) {
		zero--
	}
	if !unicode.IsDigit(r) {
		return -1
	}
	return '0' + (r-zero)%10
}
