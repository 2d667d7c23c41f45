package page

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"
)

// Content is what a page has to say, in no language yet.
type Content struct {
	Kind   string
	Status int
	// Phrase is a key of the message files. Detail is for its placeholder, which otherwise gets the wait.
	Phrase, Detail string
	Reference      string
	RetryAfter     time.Duration
	// Reload means that the request was a GET, which the page can simply repeat.
	Reload bool

	// Challenge is a proof of work. Once that is solved the page sends Form, if there is one.
	Challenge json.RawMessage
	Form      *Form
}

// Form brings a challenged request back.
type Form struct {
	Fields []Field
	// IsForeign means that another site posted it, so the visitor is asked first. Sender is that site, if it is known.
	IsForeign bool
	Sender    string
	// Host, if set, is the only one from which the form will be taken back.
	Host string
}

// Field is a hidden input.
type Field struct{ Name, Value string }

// data is what a template sees. The names that docs/reverse-proxy.md describes are fixed.
type data struct {
	*Content
	Title   string
	Message string
	// Language is the browser's first, and Lang is that of the words.
	Language string
	Lang     string

	// Wait is empty if waiting does not help. The numbers are rounded up.
	Wait    string
	Seconds int
	Minutes int
	Hours   int

	words *Words
}

var firstLanguage = regexp.MustCompile(`^[A-Za-z]{2,3}\b`)

func newData(content *Content, acceptLanguage string) *data {
	words := wordsFor(acceptLanguage)
	d := &data{
		Content:  content,
		Title:    words.Say("title_"+content.Kind, ""),
		Language: strings.ToLower(firstLanguage.FindString(acceptLanguage)),
		Lang:     words.tag.String(),
		Seconds:  roundUp(content.RetryAfter, time.Second),
		Minutes:  roundUp(content.RetryAfter, time.Minute),
		Hours:    roundUp(content.RetryAfter, time.Hour),
		words:    words,
	}
	if content.RetryAfter > 0 {
		d.Wait = words.Wait(content.RetryAfter)
	}
	d.Message = words.Say(content.Phrase, cmp.Or(content.Detail, d.Wait))
	return d
}

// Say gives a template a phrase in the visitor's language, with the wait filled in.
func (d *data) Say(phrase string) (string, error) {
	if _, exists := d.words.Phrases[phrase]; !exists {
		return "", errors.New("there is no phrase " + phrase)
	}
	return d.words.Say(phrase, d.Wait), nil
}

// Question asks whether to send a form from another site.
func (d *data) Question() string {
	sender := cmp.Or(d.Form.Sender, d.words.Say("another_site", ""))
	return d.words.Say("foreign_form", sender)
}

// Countdown is what web/wait.js needs.
func (d *data) Countdown() map[string]any {
	return map[string]any{"seconds": d.Seconds, "lang": d.Lang, "phrase": d.words.Phrases[d.Phrase], "units": d.words.Units}
}
