package page

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
)

func TestAnOperatorsTemplateHasTheDocumentedFields(t *testing.T) {
	own, err := Parse(`{{.Kind}}|{{.Status}}|{{.Reference}}|{{.Seconds}}|{{.Minutes}}|{{.Hours}}|{{.Language}}|{{.Lang}}|` +
		`{{.Title}}|{{.Message}}|{{.Wait}}|{{.Say "or_wait"}}{{template "check" .}}`)
	expect.NoError(t, err)
	html, language := own.Render(&Content{Kind: "limit", Status: 429, Phrase: "try_again_in", Reference: "R", RetryAfter: 100 * time.Second}, "it-IT,fr;q=0.5")
	expect.Equal(t, "the page", html, "limit|429|R|100|2|1|it|fr|Trop de requêtes|Réessayez dans 2 minutes.|2 minutes|Ou réessayez dans 2 minutes.")
	expect.Equal(t, "its language, which only the operator knows", language, "")

	_, err = Parse(`{{.Say "nope"}}{{template "check" .}}`)
	expect.Equal(t, "a misspelled phrase is an error", err != nil, true)
}

func TestAVisitorsTextStaysText(t *testing.T) {
	const markup = `"><img src=x>{wait}`
	form := &Form{Fields: []Field{{markup, markup}}, IsForeign: true, Sender: markup, Host: markup}
	for _, content := range []*Content{{Phrase: "bad_request", Detail: markup}, {Challenge: json.RawMessage("{}"), Form: form}} {
		html, _ := BuiltIn.Render(content, markup)
		expect.Contains(t, html, "&lt;img src=x&gt;{wait}")
		expect.Equal(t, "it became markup", strings.Contains(html, "<img"), false)
	}
}
