package payload

import (
	"strconv"
	"strings"
)

// Applications drop the fields after some number, PHP those after 1,000. So a late field is not exact.
const maxExactFields = 200

// eachInForm reads a query or a URL-encoded body, both as those who split it at semicolons do and as those who do not.
func eachInForm(form string, place Place, visit func(field)) {
	read := func(pair string, exact bool) {
		name, text, _ := strings.Cut(pair, "=")
		visit(field{[]key{keyOf(unescapeForm(name))}, Value{Text: unescapeForm(text), Place: place, Exact: exact}})
	}
	count := 0
	for pair := range strings.SplitSeq(form, "&") {
		count++
		read(pair, count <= maxExactFields)
		_, afterSemicolon, _ := strings.Cut(pair, ";")
		if strings.Contains(afterSemicolon, "=") {
			for piece := range strings.SplitSeq(pair, ";") {
				read(piece, false)
			}
		}
	}
}

func unescapeForm(text string) string { return Unescape(strings.ReplaceAll(text, "+", " ")) }

// Unescape decodes what it can, as PHP and Python do. The standard library gives up on a whole text over one stray percent sign.
func Unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if n, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c = byte(n)
				i += 2
			}
		}
		decoded = append(decoded, c)
	}
	return string(decoded)
}
