// Package plural puts a number before an English noun.
package plural

import "fmt"

// Of returns "1 ban" or "2 bans".
func Of(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
