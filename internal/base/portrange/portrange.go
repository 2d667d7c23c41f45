// Package portrange reads and writes runs of ports, such as 40000-40100.
package portrange

import (
	"fmt"
	"strconv"
	"strings"
)

// Range includes both of its ends.
type Range struct{ First, Last int }

// Parse reads a port, or two with a dash or a colon between them.
func Parse(text string) (Range, error) {
	first, last, isRange := strings.Cut(strings.Replace(text, ":", "-", 1), "-")
	if !isRange {
		last = first
	}
	r := Range{number(first), number(last)}
	if r.First == 0 || r.Last < r.First {
		return Range{}, fmt.Errorf("%.40q is not a port from 1 to 65535, or a range of them", text)
	}
	return r, nil
}

// number is zero for what is no port.
func number(text string) int {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}

// Of joins the ports that follow one another.
func Of[Port ~int](ports []Port) (ranges []Range) {
	for _, port := range ports {
		if last := len(ranges) - 1; last >= 0 && ranges[last].Last+1 == int(port) {
			ranges[last].Last++
		} else {
			ranges = append(ranges, Range{int(port), int(port)})
		}
	}
	return ranges
}

// Format writes ports as "22, 40000-40100".
func Format[Port ~int](ports []Port) string {
	var texts []string
	for _, r := range Of(ports) {
		text := strconv.Itoa(r.First)
		if r.Last > r.First {
			text += "-" + strconv.Itoa(r.Last)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ", ")
}
