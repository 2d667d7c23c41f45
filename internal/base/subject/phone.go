package subject

import (
	"strconv"
	"strings"
	"sync"

	"github.com/nyaruka/phonenumbers"
)

const (
	// A phone number with its prefixes has no more digits than this.
	maxPhoneDigits = 20
	// blockDigits tell the numbers of one block apart.
	blockDigits = 5
)

// appendDialled takes the digits at the end of b for an international phone number, and leaves them as
// E.164 has them: without 00, or a trunk prefix such as (0). Digits that are no such number stay as they are.
func appendDialled(b []byte, start int) []byte {
	digits := b[start:]
	if len(digits) > maxPhoneDigits || !hasPrefixToDrop(digits) {
		return b
	}
	number, err := phonenumbers.Parse("+"+strings.TrimPrefix(string(digits), "00"), "")
	if err != nil || !phonenumbers.IsPossibleNumber(number) {
		return b
	}
	return append(b[:start], phonenumbers.Format(number, phonenumbers.E164)[len("+"):]...)
}

// hasPrefixToDrop spares most numbers the parsing, which costs a hundred times as much as the rest of a check.
func hasPrefixToDrop(digits []byte) bool {
	const longestPrefix = 6
	for length := range min(len(digits), longestPrefix) {
		if prefixesToDrop()[string(digits[:length+1])] {
			return true
		}
	}
	return false
}

// prefixesToDrop has 00, and each country's code with its trunk prefix.
var prefixesToDrop = sync.OnceValue(func() map[string]bool {
	prefixes := map[string]bool{"00": true}
	for region := range phonenumbers.GetSupportedRegions() {
		if trunk := phonenumbers.GetNddPrefixForRegion(region, true); trunk != "" {
			prefixes[strconv.Itoa(phonenumbers.GetCountryCodeForRegion(region))+trunk] = true
		}
	}
	return prefixes
})

// PhoneBlock returns what a number has in common with its neighbours, or nothing for a very short one.
func PhoneBlock(number []byte) []byte { return number[:max(0, len(number)-blockDigits)] }
