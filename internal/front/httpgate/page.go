package httpgate

import (
	_ "embed"
	"encoding/json"
	"errors"
	"html/template"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// MaxPage is the largest template that an operator can give.
const MaxPage = 16 << 10

//go:embed refusal.html
var builtInHTML string

//go:embed pbkdf2.js
var pbkdf2Script string

var builtInPage = &Page{parseBuiltIn()}

func parseBuiltIn() *template.Template {
	page := template.Must(template.New("built-in").Parse(builtInHTML))
	template.Must(page.New("pbkdf2").Parse(pbkdf2Script))
	return page
}

// Page is the template of what a refused browser is shown.
type Page struct{ template *template.Template }

// pageData is what a template sees. docs/reverse-proxy.md describes the fields, which are fixed.
type pageData struct {
	Kind      Kind
	Status    int
	Title     string
	Message   string
	Reference string
	Language  string

	// Wait is in English words, and empty if waiting does not help. The numbers are rounded up.
	Wait    string
	Seconds int
	Minutes int
	Hours   int

	Challenge json.RawMessage
	Form      []FormField
	Reload    bool
}

var titles = map[Kind]string{
	KindLimit:       "Too Many Requests",
	KindLogin:       "Too Many Failed Logins",
	KindDenied:      "No Access",
	KindChallenge:   "One Moment",
	KindInvalid:     "That Did Not Work",
	KindUnavailable: "Not Available Just Now",
}

// ParsePage reads an operator's html/template, and tries it on every kind of refusal.
func ParsePage(text string) (*Page, error) {
	if len(text) > MaxPage {
		return nil, errors.New("it is over 16 KiB")
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("it is not UTF-8: save it in that encoding")
	}
	parsed := parseBuiltIn().New("page") // so that it can use "check"
	if _, err := parsed.Parse(strings.TrimPrefix(text, "\ufeff")); err != nil {
		return nil, err
	}
	const marker = `"the challenge"`
	for kind := range titles {
		var shown strings.Builder
		data := pageData{Kind: kind}
		if kind == KindChallenge {
			data.Challenge = json.RawMessage(marker)
		}
		if err := parsed.Execute(&shown, data); err != nil {
			return nil, err
		}
		if kind == KindChallenge && !strings.Contains(shown.String(), marker) {
			return nil, errors.New(`no browser could pass a challenge: add {{template "check" .}} at the end`)
		}
	}
	return &Page{parsed}, nil
}

var languageTag = regexp.MustCompile(`^[A-Za-z]{2,3}\b`)

// render falls back on the built-in page, since a visitor must be told something.
func (p *Page) render(r *Refusal, request http.Header) string {
	wait := r.Decision.RetryAfter
	data := pageData{
		Kind: r.Kind, Status: r.Status, Title: titles[r.Kind], Message: r.Message, Reference: r.Reference(),
		Language: strings.ToLower(languageTag.FindString(request.Get("Accept-Language"))),
		Seconds:  roundUp(wait, time.Second), Minutes: roundUp(wait, time.Minute), Hours: roundUp(wait, time.Hour),
		Challenge: r.Challenge, Form: r.Form, Reload: r.Reload,
	}
	if wait > 0 {
		data.Wait = inWords(wait)
	}
	if r.Kind == KindLimit || r.Kind == KindLogin { // the title says the rest
		data.Message = "Try again in " + data.Wait + "."
	}
	var shown strings.Builder
	if p == nil || p.template.Execute(&shown, data) != nil {
		shown.Reset()
		_ = builtInPage.template.Execute(&shown, data) // a fixed template, writing to memory
	}
	return shown.String()
}
