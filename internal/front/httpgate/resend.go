package httpgate

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/internal/front/page"
)

// resumeField holds a whole form in base64: its envelope as JSON, a newline and its body.
const resumeField = "iplock_resume"

const urlEncoded = "application/x-www-form-urlencoded"

// formTypes are all that a browser's form can send.
var formTypes = []string{urlEncoded, "multipart/form-data", "text/plain"}

// envelope is what a challenged form came with.
type envelope struct {
	Type    string      `json:"type"`
	Foreign *provenance `json:"foreign,omitempty"`
}

// formToResend returns the form that brings the request back, or nil if the visitor has to send it again.
func (g *Gate) formToResend(r *http.Request) *page.Form {
	kind := r.Header.Get("Content-Type")
	if r.Method != http.MethodPost || !isFormType(kind) || !wantsPage(r.Header) {
		return nil
	}
	body, err := g.bodyOf(r).Bytes()
	hasBytes := err == nil && r.PostForm == nil // they are gone once the application has parsed them
	hasFields := len(r.PostForm) > 0 && strings.HasPrefix(kind, urlEncoded)
	canUnpack := g.visitOf(r) != nil
	switch {
	case hasBytes && canUnpack:
		return pack(r, body)
	case hasFields && isOwnFormPost(r):
		return plainForm(r.PostForm)
	case hasFields && canUnpack:
		return pack(r, []byte(r.PostForm.Encode()))
	}
	return nil
}

func plainForm(values url.Values) *page.Form {
	form := new(page.Form)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			form.Fields = append(form.Fields, page.Field{Name: name, Value: value})
		}
	}
	return form
}

func pack(r *http.Request, body []byte) *page.Form {
	form := new(page.Form)
	sent := envelope{Type: r.Header.Get("Content-Type")}
	if !isOwnFormPost(r) {
		sent.Foreign = provenanceOf(r)
		form.IsForeign = true
		form.Sender = senderOf(r)
	}
	if r.Header.Get("Sec-Fetch-Site") == "" { // isOwnFormPost will have only the host to go by
		form.Host = r.Host
	}
	head, _ := json.Marshal(sent) // plain data always encodes
	packed := slices.Concat(head, []byte("\n"), body)
	form.Fields = []page.Field{{Name: resumeField, Value: base64.RawURLEncoding.EncodeToString(packed)}}
	return form
}

func unpack(posted []byte) (sent envelope, body []byte, isPacked bool) {
	packed, isPacked := bytes.CutPrefix(posted, []byte(resumeField+"="))
	if !isPacked {
		return sent, nil, false
	}
	unpacked, err := base64.RawURLEncoding.AppendDecode(nil, packed)
	if err != nil {
		return sent, nil, false
	}
	head, body, _ := bytes.Cut(unpacked, []byte("\n"))
	err = json.Unmarshal(head, &sent)
	return sent, body, err == nil && isFormType(sent.Type)
}

func isFormType(contentType string) bool {
	kind, _, err := mime.ParseMediaType(contentType)
	return err == nil && slices.Contains(formTypes, kind)
}

// restoreForm turns what the challenge's page has sent back into the request that was challenged, byte for byte.
// Only a page of this site may send that, since the envelope says where the form came from.
func restoreForm(r *http.Request) {
	const maxPacked = 2 * payload.MaxBody
	mayBePacked := r.ContentLength > 0 && r.ContentLength <= maxPacked && r.Header.Get("Content-Type") == urlEncoded
	if !mayBePacked || !isOwnFormPost(r) || cookieValue(r.Header, solutionCookie) == "" {
		return
	}
	posted, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(posted), r.Body))
	sent, body, isPacked := unpack(posted)
	if err != nil || !isPacked {
		return
	}
	r.Header = r.Header.Clone()
	r.Header.Set("Content-Type", sent.Type)
	r.Header.Set("Content-Length", strconv.Itoa(len(body)))
	r.ContentLength = int64(len(body))
	r.Body = io.NopCloser(bytes.NewReader(body))
	if sent.Foreign != nil {
		sent.Foreign.restore(r.Header)
	}
}
