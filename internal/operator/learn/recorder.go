// Package learn works out a login's description from the logins that pass through it, and proves the policy that it makes.
package learn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/internal/front/login"
)

// maxLogins are kept: a wrong one, the right one, and one more if those leave a doubt.
const maxLogins = 3

// Recorder stands in front of an application, and keeps the logins that it sees.
type Recorder struct {
	proxy *httputil.ReverseProxy
	// kept has a value for each login that has been added.
	kept chan struct{}
	// answered is how many prompts have had their login.
	answered int

	mu sync.Mutex
	recording
}

// recording is what a recorder has seen.
type recording struct {
	logins []*exchange
	page   inputs
	// earlierName is a field in which a name was sent without a password.
	earlierName string
}

type exchangeKey struct{}

// NewRecorder returns a recorder that passes requests on as the proxy does.
func NewRecorder(proxy *httputil.ReverseProxy) *Recorder {
	r := &Recorder{proxy: proxy, kept: make(chan struct{}, maxLogins), recording: recording{page: inputs{}}}
	modify := proxy.ModifyResponse
	proxy.ModifyResponse = func(resp *http.Response) error {
		return errors.Join(modify(resp), r.readResponse(resp))
	}
	return r
}

func (r *Recorder) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	login.AskForReadableAnswer(req.Header)
	found := r.readRequest(req)
	if found == nil {
		r.proxy.ServeHTTP(w, req)
		return
	}
	r.proxy.ServeHTTP(w, req.WithContext(context.WithValue(req.Context(), exchangeKey{}, found)))
	if found.answer.Status != 0 {
		r.keep(found)
	}
}

// readRequest returns nil unless the request is a login.
func (r *Recorder) readRequest(req *http.Request) *exchange {
	content := payload.Of(req)
	fields, err := content.All()
	var body []byte
	if err == nil {
		body, _ = content.Bytes() // it has been read already
	} else {
		fields = nil // a body that cannot be read has no login that iplock could guard
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	found := readLogin(req, body, fields, r.page)
	if found != nil {
		return found
	}
	for _, field := range fields {
		if r.page.isTyped(field.Name) && isNamedLikeAccount(field.Name) {
			r.earlierName = field.Name
		}
	}
	return nil
}

// readResponse keeps a login's answer, and notes a page's inputs.
func (r *Recorder) readResponse(resp *http.Response) error {
	found, isLogin := resp.Request.Context().Value(exchangeKey{}).(*exchange)
	if !isLogin && !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		return nil
	}
	sent, err := io.ReadAll(io.LimitReader(resp.Body, login.MaxAnswer+1))
	if err != nil {
		return err
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(sent), resp.Body), resp.Body}
	body := login.Decode(resp.Header, sent)
	if isLogin {
		found.answerAsSent = sent
		found.answer = login.Answer{
			Status: resp.StatusCode, Header: resp.Header.Clone(), Body: body,
			URL: &url.URL{Path: found.request.url.Path}, Carried: resp.Request.Header["Cookie"],
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.page.note(body)
	return nil
}

// keep adds a login, unless it repeats the one before.
func (r *Recorder) keep(found *exchange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.logins) > 0 {
		last := r.logins[len(r.logins)-1]
		if len(r.logins) == 1 && last.request.basicAuth && !found.request.basicAuth { // that was a gate in front of the real login
			r.logins[0] = found
			return
		}
		if len(r.logins) == maxLogins || last.request.basicAuth != found.request.basicAuth || found.repeats(last, r.page) {
			return
		}
	}
	r.logins = append(r.logins, found)
	r.kept <- struct{}{}
}

// ask shows the prompt, and returns the recording once it has the next login.
func (r *Recorder) ask(ctx context.Context, say func(string), prompt string) (recording, error) {
	say(prompt)
	select {
	case <-r.kept:
	case <-ctx.Done():
		return recording{}, fmt.Errorf("stopped before login %d. A login is seen only if it goes to this address, "+
			"as a form, JSON or Basic authentication with a password in it", r.answered+1)
	}
	r.answered++
	r.mu.Lock()
	defer r.mu.Unlock()
	return recording{logins: slices.Clone(r.logins[:r.answered]), page: maps.Clone(r.page), earlierName: r.earlierName}, nil
}
