package learn

import "slices"

// madeUpName is what the operator is asked to type. It passes for a user name and for an e-mail address.
const madeUpName = "nobody@example.org"

// findAccount returns the field with the account, which is empty if the login has none.
// logins[1] had the right password. A third login, if any, is one that the operator was asked to make under another name.
func findAccount(page inputs, logins []*exchange) (field string, certain bool) {
	possible := filter(logins[1].fieldNames(), page.mayBeAccount)
	if len(possible) == 0 {
		return "", true
	}
	likely := filter(possible, page.isTyped)
	if len(likely) == 0 {
		likely = filter(possible, page.looksLikeAccount)
	}
	hadMadeUpName := func(field string) bool { return slices.Contains(valuesOf(field, logins), madeUpName) }
	// Among three logins, a name comes twice. A nonce never does.
	hadTwoValues := func(field string) bool { return len(valuesOf(field, logins)) == 2 }

	clues := [][]string{filter(possible, hadMadeUpName)}
	if len(logins) > 2 {
		clues = append(clues, filter(likely, hadTwoValues), filter(possible, hadTwoValues))
	} else {
		clues = append(clues, likely, filter(filter(likely, isNamedLikeAccount), hadTwoValues))
	}
	for _, fields := range clues {
		if len(fields) == 1 {
			return fields[0], true
		}
	}
	changed := func(field string) bool { return len(valuesOf(field, logins)) > 1 }
	hasNoName := len(logins) > 2 && len(likely) == 0 && !slices.ContainsFunc(possible, changed)
	return "", hasNoName
}

// valuesOf returns the different values that a field had.
func valuesOf(field string, logins []*exchange) (values []string) {
	for _, seen := range logins {
		values = append(values, seen.value(field))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func filter(fields []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return !keep(field) })
}
