package httpgate

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/internal/decision"
)

// resumeField holds a whole form, as its type, a newline and its body, in base64.
const resumeField = "iplock_resume"

// formTypes are all that a browser's form can send.
var formTypes = []string{"application/x-www-form-urlencoded", "multipart/form-data", "text/plain"}

// FormField is one field of the form that the page sends once the challenge is solved.
type FormField struct{ Name, Value string }

// solvers returns two tests of the request's solution, or nil if it can have none. A browser's
// cookie is a pass for many requests. A guess of a password must redeem it, which uses it up.
func (g *Gate) solvers(client netip.Addr, header http.Header) (passes, redeem func() bool) {
	if header[solutionHeader] == nil && header["Cookie"] == nil {
		return nil, nil
	}
	redeem = sync.OnceValue(func() bool {
		return g.challenger.Redeem(client, cmp.Or(header.Get(solutionHeader), cookieValue(header, solutionCookie)))
	})
	passes = func() bool {
		return g.challenger.IsPass(client, cookieValue(header, solutionCookie)) || header[solutionHeader] != nil && redeem()
	}
	return passes, redeem
}

// offerChallenges lets the engine test the request's solution, and returns the test that uses it up.
func (g *Gate) offerChallenges(req *decision.Request, header http.Header) (redeem func() bool) {
	req.Solved, redeem = g.solvers(req.IP, header)
	switch {
	case !wantsPage(header):
	case redeem == nil:
		req.Redeem = func() bool { return false }
	default:
		req.Redeem = redeem
	}
	return redeem
}

// Redeem reports whether the request carries a good solution to a challenge, and uses that up.
func (g *Gate) Redeem(r *http.Request) bool {
	_, redeem := g.solvers(g.Client(r).Addr, r.Header)
	if v := g.visitOf(r); v != nil {
		redeem = v.redeem
	}
	return redeem != nil && redeem()
}

// Challenge answers a request with a proof of work, for an application that has asked the guard itself.
func (g *Gate) Challenge(w http.ResponseWriter, r *http.Request) {
	refusal := g.challengeOf(&decision.Request{IP: g.Client(r).Addr, Method: r.Method}, &decision.Decision{})
	refusal.Form = g.formToResend(r)
	g.Refuse(w, r, refusal)
}

func (g *Gate) challengeOf(req *decision.Request, d *decision.Decision) *Refusal {
	refusal := &Refusal{
		Kind: KindChallenge, Status: http.StatusTooManyRequests, Message: "Your browser has to pass a short check before it can go on.",
		Decision: *d, Challenge: g.challenger.Issue(req.IP), Reload: req.Method == http.MethodGet,
	}
	refusal.Decision.Reference.Client = g.Node.Plan().ClientOf(req.IP).Addr()
	return refusal
}

// formToResend returns the fields that bring the request back, or nil if the visitor has to send it again.
func (g *Gate) formToResend(r *http.Request) []FormField {
	kind := r.Header.Get("Content-Type")
	if !isOwnFormPost(r) || !isFormType(kind) {
		return nil
	}
	if body, err := g.bodyOf(r).Bytes(); err == nil && r.PostForm == nil && g.visitOf(r) != nil {
		packed := base64.RawURLEncoding.EncodeToString(slices.Concat([]byte(kind+"\n"), body))
		return []FormField{{resumeField, packed}}
	}
	// The application has parsed the form, so its bytes are gone.
	var fields []FormField
	for _, name := range slices.Sorted(maps.Keys(r.PostForm)) {
		for _, value := range r.PostForm[name] {
			fields = append(fields, FormField{name, value})
		}
	}
	if !strings.HasPrefix(kind, formTypes[0]) {
		return nil
	}
	return fields
}

// isOwnFormPost reports whether a page of this site posted the request. The challenge must not launder a forged one.
func isOwnFormPost(r *http.Request) bool {
	if r.Method != http.MethodPost {
		return false
	}
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site == "same-origin"
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && origin.Host == r.Host
}

func isFormType(contentType string) bool {
	kind, _, err := mime.ParseMediaType(contentType)
	return err == nil && slices.Contains(formTypes, kind)
}

// restoreForm turns what the challenge's page has sent back into the request that was challenged, byte for byte.
func restoreForm(r *http.Request) {
	const maxPacked = 2 * payload.MaxBody
	mayBePacked := r.ContentLength > 0 && r.ContentLength <= maxPacked && r.Header.Get("Content-Type") == formTypes[0]
	if !mayBePacked || !isOwnFormPost(r) || cookieValue(r.Header, solutionCookie) == "" {
		return
	}
	sent, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(sent), r.Body))
	packed, isPacked := bytes.CutPrefix(sent, []byte(resumeField+"="))
	if err != nil || !isPacked {
		return
	}
	unpacked, err := base64.RawURLEncoding.AppendDecode(nil, packed)
	kind, body, _ := bytes.Cut(unpacked, []byte("\n"))
	if err != nil || !isFormType(string(kind)) {
		return
	}
	r.Header = r.Header.Clone()
	r.Header.Set("Content-Type", string(kind))
	r.Header.Set("Content-Length", strconv.Itoa(len(body)))
	r.ContentLength = int64(len(body))
	r.Body = io.NopCloser(bytes.NewReader(body))
}
