package page

import (
	"embed"
	"encoding/json"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/feature/plural"
	"golang.org/x/text/language"
)

//go:embed messages/*.json
var messageFiles embed.FS

// Words are the messages of one language.
type Words struct {
	tag language.Tag
	// Phrases have at most one placeholder each, such as {wait}.
	Phrases map[string]string `json:"phrases"`
	// Units has each unit of time by CLDR's plural forms, in the case that try_again_in needs.
	Units map[string]map[string]string `json:"units"`
}

// English is for JSON, and for a browser that asks for no language that has a file.
var English = readWords("en.json")

var (
	languages = readLanguages()
	matcher   = newMatcher()
)

func readWords(file string) *Words {
	words := &Words{tag: language.MustParse(strings.TrimSuffix(file, ".json"))}
	text, _ := messageFiles.ReadFile(path.Join("messages", file)) // it is embedded
	if err := json.Unmarshal(text, words); err != nil {
		panic(file + ": " + err.Error())
	}
	return words
}

// readLanguages puts English first, which is the matcher's default.
func readLanguages() []*Words {
	all := []*Words{English}
	files, _ := messageFiles.ReadDir("messages") // it is embedded
	for _, file := range files {
		if file.Name() != "en.json" {
			all = append(all, readWords(file.Name()))
		}
	}
	return all
}

func newMatcher() language.Matcher {
	var tags []language.Tag
	for _, words := range languages {
		tags = append(tags, words.tag)
	}
	return language.NewMatcher(tags)
}

// wordsFor picks the language that an Accept-Language header likes best.
func wordsFor(acceptLanguage string) *Words {
	const maxLength = 500 // a refusal must stay cheap, and no browser sends more
	if len(acceptLanguage) > maxLength {
		return English
	}
	_, best := language.MatchStrings(matcher, acceptLanguage)
	return languages[best]
}

// Say returns a phrase, with the value in place of its placeholder if it has one.
func (w *Words) Say(phrase, value string) string {
	return fill(w.Phrases[phrase], value)
}

func fill(text, value string) string {
	before, rest, hasPlaceholder := strings.Cut(text, "{")
	if !hasPlaceholder {
		return text
	}
	_, after, _ := strings.Cut(rest, "}")
	return before + value + after
}

var formNames = map[plural.Form]string{
	plural.Zero: "zero", plural.One: "one", plural.Two: "two", plural.Few: "few", plural.Many: "many", plural.Other: "other",
}

// Wait words a wait, such as "40 seconds". It rounds up, so that the wait is never too short.
func (w *Words) Wait(wait time.Duration) string {
	unit, length := unitOf(wait)
	count := roundUp(wait, length)
	form := plural.Cardinal.MatchPlural(w.tag, count, 0, 0, 0, 0) // the zeros say that it has no fraction
	return fill(w.Units[unit][formNames[form]], strconv.Itoa(count))
}

// unitOf has a twin in web/wait.js.
func unitOf(wait time.Duration) (name string, length time.Duration) {
	switch {
	case wait > 48*time.Hour:
		return "day", 24 * time.Hour
	case wait > 2*time.Hour:
		return "hour", time.Hour
	case wait > 90*time.Second:
		return "minute", time.Minute
	}
	return "second", time.Second
}

func roundUp(wait, unit time.Duration) int { return int((wait + unit - 1) / unit) }
