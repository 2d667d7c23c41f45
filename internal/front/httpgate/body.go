package httpgate

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/iplock/iplock/internal/front/page"
)

// Body is a refusal as one client gets it.
type Body struct {
	Type, Text string
	// Language is set for the built-in page.
	Language string
}

// SetHeaders sets the headers that tell how the body was chosen.
func (b Body) SetHeaders(header http.Header) {
	header.Add("Vary", "Accept, Accept-Language")
	if b.Language != "" {
		header.Set("Content-Language", b.Language)
	}
}

// Body is the page for a browser, and JSON for any other client.
func (r *Refusal) Body(shown *page.Page, request http.Header) Body {
	if !wantsPage(request) {
		return r.JSON()
	}
	content := &page.Content{
		Kind: string(r.Kind), Status: r.Status, Phrase: r.phrase, Detail: r.detail, Reference: r.Reference(),
		RetryAfter: r.Decision.RetryAfter, Reload: r.reload, Challenge: r.Challenge, Form: r.form,
	}
	html, language := shown.Render(content, first(request, "Accept-Language"))
	return Body{Type: "text/html; charset=utf-8", Text: html, Language: language}
}

// JSON is always in English.
func (r *Refusal) JSON() Body {
	code := strings.ToLower(strings.ReplaceAll(http.StatusText(r.Status), " ", "_"))
	if r.Challenge != nil {
		code = "challenge_required"
	}
	text, _ := json.Marshal(struct { // plain data always encodes
		Error      string          `json:"error"`
		Message    string          `json:"message"`
		RetryAfter int             `json:"retry_after,omitempty"`
		Reference  string          `json:"reference,omitempty"`
		Challenge  json.RawMessage `json:"challenge,omitempty"`
	}{code, r.Message, int(r.Decision.RetryAfter.Seconds()), r.Reference(), r.Challenge})
	return Body{Type: "application/json", Text: string(text)}
}
