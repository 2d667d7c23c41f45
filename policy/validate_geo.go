package policy

import (
	"fmt"
	"regexp"
)

var (
	asnPattern     = regexp.MustCompile(`^(?i)AS[1-9]\d{0,9}$`)
	countryPattern = regexp.MustCompile(`^(?i)country:[a-z]{2}$`)
)

// geo reports whether a text names an autonomous system or a country, and then asks for the file that it needs.
func (c *checker) geo(key, text string) bool {
	switch {
	case asnPattern.MatchString(text):
		c.reject(c.policy.Geo.ASNFile == "", key, fmt.Sprintf("nothing says which addresses %s has", text), "add geo: {asn_file: FILE}")
	case countryPattern.MatchString(text):
		c.reject(c.policy.Geo.CountryFile == "", key, fmt.Sprintf("nothing says which addresses %s has", text), "add geo: {country_file: FILE}")
	default:
		return false
	}
	return true
}
