package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// suppliedNames need no declaring.
var suppliedNames = []string{ByIP, BySubnet, ByAccount, ByPath, ByScene, ByGuess, ByASN, ByCountry, ByPhoneBlock}

// shortestCompared keeps names such as id and zip from being taken for ip.
const shortestCompared = 4

// Undeclared returns the attributes that rules count by, but that the policy does not declare.
func (p Policy) Undeclared() []string {
	var names []string
	for _, scene := range p.Scenes {
		for _, rule := range scene.Rules {
			names = append(names, rule.By...)
			names = append(names, rule.Distinct)
			names = slices.AppendSeq(names, maps.Keys(rule.LimitBy))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" || p.knows(name) })
}

func (p Policy) knows(name string) bool {
	_, declared := p.Attributes[name]
	return declared || slices.Contains(suppliedNames, name)
}

// typo rejects acount for account: it would name an attribute that nobody sends, and the rule would never fire.
func (c *checker) typo(key, name string) {
	if c.policy.knows(name) {
		return
	}
	for _, known := range slices.Concat(suppliedNames, sortedKeys(c.policy.Attributes)) {
		if isSlipFor(strings.ToLower(name), strings.ToLower(known)) {
			c.add(key, fmt.Sprintf("%q is not declared, and looks like a slip for %s", name, known),
				fmt.Sprintf("write %s, or declare it with attributes: {%s: {}}", known, name))
			return
		}
	}
}

// isSlipFor reports whether one letter at most was added, dropped or changed, or two were swapped.
func isSlipFor(typed, known string) bool {
	if len(known) < shortestCompared {
		return typed == known || typed == known+"s"
	}
	for typed != "" && known != "" && typed[0] == known[0] {
		typed = typed[1:]
		known = known[1:]
	}
	for typed != "" && known != "" && typed[len(typed)-1] == known[len(known)-1] {
		typed = typed[:len(typed)-1]
		known = known[:len(known)-1]
	}
	swapped := len(typed) == 2 && len(known) == 2 && typed[0] == known[1] && typed[1] == known[0]
	return swapped || len(typed) <= 1 && len(known) <= 1
}
