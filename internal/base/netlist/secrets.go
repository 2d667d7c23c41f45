package netlist

import (
	"regexp"
	"strings"
)

const hidden = "(hidden)"

var (
	// A URL ends where YAML would end it. A comma, a bracket or a single quote does only if nothing but such signs follow.
	urlInText = regexp.MustCompile(`https?://[^\s"]*[^\s"',\]}]`)
	userInfo  = regexp.MustCompile(`//[^/]*@`)
	query     = regexp.MustCompile(`\?[^#]*`)
	// A token in a path is a long run of letters and digits, perhaps with dashes.
	longWord = regexp.MustCompile(`[\w-]{16,}`)
)

// HideSecrets takes out of each URL in a text its password, its query, and whatever looks like a token in its path.
func HideSecrets(text string) string {
	return urlInText.ReplaceAllStringFunc(text, func(url string) string {
		url = userInfo.ReplaceAllLiteralString(url, "//"+hidden+"@")
		url = query.ReplaceAllLiteralString(url, "?"+hidden)
		scheme, rest, _ := strings.Cut(url, "//")
		host, path, hasPath := strings.Cut(rest, "/")
		if !hasPath {
			return url
		}
		return scheme + "//" + host + "/" + longWord.ReplaceAllStringFunc(path, hideToken)
	})
}

func hideToken(word string) string {
	if strings.ContainsAny(word, "0123456789") || word != strings.ToLower(word) {
		return hidden
	}
	return word
}
