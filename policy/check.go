package policy

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	namePattern  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)
	tokenPattern = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$") // RFC 9110
)

// checker collects problems. Its methods here judge single values of any part of a policy.
type checker struct {
	policy   Policy
	problems Problems
}

func (c *checker) add(key, message, fix string) {
	c.problems = append(c.problems, Problem{Key: key, Message: message, Fix: fix})
}

func (c *checker) reject(wrong bool, key, message, fix string) {
	if wrong {
		c.add(key, message, fix)
	}
}

func (c *checker) name(key, name string) {
	c.reject(!namePattern.MatchString(name), key, fmt.Sprintf("%q is not a name", name), "use 1 to 64 letters, digits, - or _")
}

func (c *checker) token(key, token, example string) {
	c.reject(!tokenPattern.MatchString(token), key, fmt.Sprintf("%q is not valid in HTTP", token), "write one such as "+example)
}

func (c *checker) number(key string, n, least, most int) {
	c.reject(n < least || n > most, key, fmt.Sprintf("%d is out of range", n), fmt.Sprintf("use %d to %d", least, most))
}

func (c *checker) duration(key string, d, most time.Duration) {
	c.reject(d < time.Millisecond || d > most, key, FormatDuration(d)+" is out of range", "use 1ms to "+FormatDuration(most))
}

func (c *checker) optionalDuration(key string, d, most time.Duration) {
	if d != 0 {
		c.duration(key, d, most)
	}
}

func (c *checker) address(key, text string) {
	_, notPrefix := netip.ParsePrefix(text)
	_, notAddr := netip.ParseAddr(text)
	c.reject(notPrefix != nil && notAddr != nil, key,
		fmt.Sprintf("%q is not an address or range", text), "write one such as 192.0.2.7 or 192.0.2.0/24")
}

func (c *checker) addresses(key string, list []string) {
	for i, text := range list {
		if !c.geo(item(key, i), text) {
			c.address(item(key, i), text)
		}
	}
}

func (c *checker) network(key, name string) {
	_, inline := c.policy.Networks[name]
	_, inFiles := c.policy.NetworkFiles[name]
	c.reject(!inline && !inFiles && name != Shared && !c.geo(key, name), key, fmt.Sprintf("there is no network %q", name), "declare it under networks")
}

func (c *checker) globs(key string, globs []string) {
	for i, glob := range globs {
		c.reject(!strings.HasPrefix(glob, "/") || strings.ContainsAny(glob, `?#;[]{}\`), item(key, i),
			fmt.Sprintf("%q is not a path glob", glob), "start with /, leave out any query, and use * for one segment or ** for many")
	}
}

func (c *checker) statuses(key string, codes []int) {
	for i, code := range codes {
		if code < Status1xx || code > Status5xx {
			c.number(item(key, i), code, 100, 599)
		}
	}
}

// oneOf accepts the empty word, which stands for the default.
func oneOf[W ~string](c *checker, key string, word W, known ...W) {
	if word != "" && !slices.Contains(known, word) {
		c.add(key, fmt.Sprintf("%q is unknown", word), "use one of "+strings.ReplaceAll(strings.Trim(fmt.Sprint(known), "[]"), " ", ", "))
	}
}

func item(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
