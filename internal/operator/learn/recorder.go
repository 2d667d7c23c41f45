// Package learn works out a login's description from one wrong and one right login that pass through it.
package learn

import (
	"bytes"
	"context"
	"hash/maphash"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"

	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/internal/front/login"
	"github.com/iplock/iplock/policy"
)

// exchange is a login and its answer. It has a keyed hash of the password, and never the password.
type exchange struct {
	path string
	// mutation is the GraphQL field that was called, if any.
	mutation      string
	basicAuth     bool
	format        policy.Format
	passwordField string
	passwordHash  uint64
	// others are the request's other fields that could be the account, the likeliest first.
	others []payload.Named
	answer login.Answer
}

// Recorder stands in front of an application until it has seen two logins.
type Recorder struct {
	// Seen is told the number of each login that has been answered: 1, and then 2.
	Seen chan int

	proxy *httputil.ReverseProxy
	seed  maphash.Seed

	mu        sync.Mutex
	exchanges []*exchange
	// passwordInputs are the names of the password inputs on the pages that were shown.
	passwordInputs []string
}

type exchangeKey struct{}

// New returns a recorder that passes requests on as the proxy does.
func New(proxy *httputil.ReverseProxy) *Recorder {
	r := &Recorder{Seen: make(chan int, 2), proxy: proxy, seed: maphash.MakeSeed()}
	proxy.ModifyResponse = r.readResponse
	return r
}

func (r *Recorder) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	login.AskForReadableAnswer(req.Header)
	found := r.readLogin(req)
	if found == nil {
		r.proxy.ServeHTTP(w, req)
		return
	}
	r.proxy.ServeHTTP(w, req.WithContext(context.WithValue(req.Context(), exchangeKey{}, found)))
	if found.answer.Status != 0 {
		r.keep(found)
	}
}

var (
	passwordName = regexp.MustCompile(`(pass(word|wd|wort|phrase|code)?|pwd|pw|secret|kennwort)$`)
	firstCall    = regexp.MustCompile(`\{\s*(\w+)\s*\(`)
	accountName  = regexp.MustCompile(`user|login|^log$|mail|account|name|phone|ident|uid`)
	// A form's own bookkeeping is never the account.
	bookkeepingName = regexp.MustCompile(`csrf|token|nonce|redirect|next|return|session|submit|remember|cookie|route|server|lang|^query$|operationname|grant|client|scope`)
)

// readLogin returns nil unless the request has a password.
func (r *Recorder) readLogin(req *http.Request) *exchange {
	found := &exchange{path: req.URL.EscapedPath()}
	fields, _ := payload.Of(req).All() // a body that cannot be read has no login that iplock could guard
	password := slices.IndexFunc(fields, r.isPassword)
	if password < 0 {
		account, secret, isBasic := req.BasicAuth()
		if !isBasic {
			return nil
		}
		found.basicAuth = true
		found.passwordHash = maphash.String(r.seed, account+":"+secret)
		return found
	}
	found.passwordField = fields[password].Name
	found.passwordHash = maphash.String(r.seed, fields[password].Text)
	found.format = policy.FormatForm
	if fields[password].Place == payload.InJSON {
		found.format = policy.FormatJSON
	}
	for _, field := range fields {
		if called := firstCall.FindStringSubmatch(field.Text); called != nil && field.Name == "query" && payload.IsGraphQL(found.passwordField) {
			found.mutation = called[1]
		}
		isSecret := r.isPassword(field) || field.Text == fields[password].Text
		if field.Text != "" && !isSecret && !bookkeepingName.MatchString(payload.Loose(field.Name)) {
			found.others = append(found.others, field)
		}
	}
	unlikely := func(field payload.Named) int {
		if accountName.MatchString(payload.Loose(field.Name)) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(found.others, func(a, b payload.Named) int { return unlikely(a) - unlikely(b) })
	return found
}

func (r *Recorder) isPassword(field payload.Named) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := payload.Loose(field.Name)
	return field.Text != "" && (slices.Contains(r.passwordInputs, name) || passwordName.MatchString(name) && !bookkeepingName.MatchString(name))
}

// readResponse keeps a login's answer, and notes a page's password inputs.
func (r *Recorder) readResponse(resp *http.Response) error {
	found, isLogin := resp.Request.Context().Value(exchangeKey{}).(*exchange)
	if !isLogin && !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		return nil
	}
	sent, err := io.ReadAll(io.LimitReader(resp.Body, login.MaxAnswer+1))
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(sent), resp.Body), resp.Body}
	body := login.Decode(resp.Header, sent)
	r.notePasswordInputs(body)
	if isLogin && err == nil {
		found.answer = login.Answer{Status: resp.StatusCode, Header: resp.Header.Clone(), URL: &url.URL{Path: found.path}, Carried: resp.Request.Header["Cookie"], Body: body}
	}
	return err
}

// maxInputs names are remembered.
const maxInputs = 100

func (r *Recorder) notePasswordInputs(page []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for tokens := html.NewTokenizer(bytes.NewReader(page)); tokens.Next() != html.ErrorToken && len(r.passwordInputs) < maxInputs; {
		tag := tokens.Token()
		attributes := map[string]string{}
		for _, attribute := range tag.Attr {
			attributes[attribute.Key] = attribute.Val
		}
		name := payload.Loose(attributes["name"])
		if tag.Data == "input" && strings.EqualFold(attributes["type"], "password") && !slices.Contains(r.passwordInputs, name) {
			r.passwordInputs = append(r.passwordInputs, name)
		}
	}
}

// keep takes the first login, and the next one with another password.
func (r *Recorder) keep(found *exchange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case len(r.exchanges) == 1 && r.exchanges[0].basicAuth && !found.basicAuth: // that was a gate in front of the real login
		r.exchanges[0] = found
	case len(r.exchanges) == 0, len(r.exchanges) == 1 && r.exchanges[0].passwordHash != found.passwordHash:
		r.exchanges = append(r.exchanges, found)
		r.Seen <- len(r.exchanges)
	}
}

// Describe returns the login's description, once two logins have been seen.
func (r *Recorder) Describe() (policy.Login, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return describe(r.exchanges[0], r.exchanges[1])
}
