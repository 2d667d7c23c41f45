package policy

import (
	"fmt"
	"regexp"
	"slices"
)

const maxHosts = 100

// hostName ends in letters, so that a mistyped address is not taken for one.
var hostName = regexp.MustCompile(`^(?i)(?:[a-z\d][a-z\d-]{0,62}\.){1,10}[a-z]{2}[a-z\d-]{0,61}\.?$`)

// AllowedHosts returns the host names on the allow list.
func (l Lists) AllowedHosts() []string {
	return slices.DeleteFunc(slices.Clone(l.Allow), func(entry string) bool { return !hostName.MatchString(entry) })
}

func (c *checker) allowList(l Lists) {
	c.reject(len(l.AllowedHosts()) > maxHosts, "lists.allow", "it has too many host names", fmt.Sprintf("use at most %d", maxHosts))
	for i, entry := range l.Allow {
		key := item("lists.allow", i)
		if !hostName.MatchString(entry) && !c.geo(key, entry) {
			c.address(key, entry)
		}
	}
}
