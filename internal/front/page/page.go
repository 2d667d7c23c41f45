// Package page is what a refused or challenged browser is shown: the template, its words in each language, and its scripts.
package page

import (
	_ "embed"
	"encoding/json"
	"errors"
	"html/template"
	"strings"
	"unicode/utf8"
)

// maxSize is the largest template that an operator can give.
const maxSize = 16 << 10

//go:embed page.html
var builtInHTML string

// Page is a template for every kind of refusal.
type Page struct {
	template *template.Template
	// isOwn is set for an operator's, which may be in any language.
	isOwn bool
}

var (
	// BuiltIn is the page of a site that has none of its own.
	BuiltIn = &Page{template: parseBuiltIn(true)}
	// Small is BuiltIn without the copies of its style and scripts, so it needs [Path] to reach iplock.
	Small = &Page{template: parseBuiltIn(false)}
)

func parseBuiltIn(withCopies bool) *template.Template {
	page := template.Must(template.New("built-in").Parse(builtInHTML))
	for name, file := range files {
		template.Must(page.New(name).Parse(file.tags(name, withCopies)))
	}
	return page
}

// Parse reads an operator's html/template, and tries it on every kind of refusal.
func Parse(text string) (*Page, error) {
	if len(text) > maxSize {
		return nil, errors.New("it is over 16 KiB")
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("it is not UTF-8: save it in that encoding")
	}
	parsed := parseBuiltIn(true).New("page") // so that it can use "check" and "countdown"
	if _, err := parsed.Parse(strings.TrimPrefix(text, "\ufeff")); err != nil {
		return nil, err
	}
	for _, kind := range []string{"limit", "login", "denied", "invalid", "unavailable"} {
		if _, err := execute(parsed, newData(&Content{Kind: kind}, "")); err != nil {
			return nil, err
		}
	}
	const marker = `"the challenge"`
	shown, err := execute(parsed, newData(&Content{Kind: "challenge", Challenge: json.RawMessage(marker)}, ""))
	if err != nil {
		return nil, err
	}
	if !strings.Contains(shown, marker) {
		return nil, errors.New(`no browser could pass a challenge: add {{template "check" .}} at the end`)
	}
	return &Page{template: parsed, isOwn: true}, nil
}

// Render returns the page for a browser, and its language if that is known.
func (p *Page) Render(content *Content, acceptLanguage string) (html, language string) {
	data := newData(content, acceptLanguage)
	html, err := execute(p.template, data)
	if !p.isOwn {
		return html, data.Lang
	}
	if err != nil { // a visitor must be told something
		return BuiltIn.Render(content, acceptLanguage)
	}
	return html, ""
}

func execute(page *template.Template, data *data) (string, error) {
	var shown strings.Builder
	err := page.Execute(&shown, data)
	return shown.String(), err
}
