package subject

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/iplock/iplock/policy"
)

// maxName is far above the longest name that such an application has.
const maxName = 1024

var (
	// markup is what applications strip from a name, each in its own way: tags, entities, octets and NUL.
	markup = regexp.MustCompile(`<|(?s:&.+;)|%[0-9A-Fa-f]{2}|[\x00\\ßẞ]`)
	// latinLetters have no accent to take off, but are read as ASCII. MariaDB ignores quotes around a name.
	latinLetters = strings.NewReplacer("ø", "o", "đ", "d", "ð", "d", "ł", "l", "ħ", "h", "ı", "i", "æ", "ae", "œ", "oe", "þ", "th", "'", "")
	accents      = &unicode.RangeTable{R16: []unicode.Range16{{Lo: 0x300, Hi: 0x362, Stride: 1}}}
)

// CleanName folds a name as an application does that keeps its names in ASCII. It reports false if
// the application might read the name as another one: that would give a guesser a count for each spelling.
func CleanName(typed string) (name string, ok bool) {
	name = typed[:min(len(typed), maxName)]
	if !isPrintableASCII(name) {
		name = strings.Join(strings.Fields(name), " ")
		name = fold(name, policy.Fold)
		name = norm.NFC.String(without(norm.NFD.String(name), accents))
	}
	name = strings.Join(strings.Fields(latinLetters.Replace(name)), " ")
	// A letter of another script makes it a name that no ASCII one can be mistaken for.
	isPlain := isPrintableASCII(name) || strings.ContainsFunc(name, isOfAnotherScript)
	return name, isPlain && len(typed) <= maxName && !markup.MatchString(typed)
}

func isOfAnotherScript(r rune) bool {
	return unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lo) && !unicode.In(r, unicode.Latin, unicode.Common)
}
