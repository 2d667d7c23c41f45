package main

import (
	_ "embed"
	"fmt"
	"html/template"
	"log"
	"math"
	"net/http"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/httpguard"
)

//go:embed page.html
var pageHTML string

var page = template.Must(template.New("page").Parse(pageHTML))

type view struct {
	Account, Problem string
	SignedIn         bool
	// Locked offers the e-mail link.
	Locked bool
	// Secret is that of an e-mail link, which the visitor has yet to confirm.
	Secret string
}

type site struct {
	guard *iplock.Guard
	front *httpguard.Middleware
	users users
	links *links
}

func newSite(guard *iplock.Guard, users users, mail func(account, path string)) http.Handler {
	s := site{guard: guard, front: httpguard.New(guard), users: users, links: &links{mail: mail, accounts: map[string]link{}}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { render(w, http.StatusOK, view{}) })
	mux.HandleFunc("POST /{$}", s.login)
	mux.HandleFunc("POST /link", s.sendLink)
	mux.HandleFunc("GET /link", askToConfirm)
	mux.HandleFunc("POST /link/confirm", s.confirmLink)
	return s.front.Wrap(http.NewCrossOriginProtection().Handler(mux))
}

func (s site) login(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 8<<10)
	account := accountOf(r.PostFormValue("account"))
	req, err := s.front.Request(r) // the client's address, its device cookie, and any solved challenge
	req.Account = account
	req.PasswordFingerprint = r.PostFormValue("password") // in the process, iplock digests it at once

	// The attempt reserves its guess before the password is checked, so parallel guesses gain nothing.
	var attempt iplock.Attempt
	if err == nil {
		attempt, err = s.guard.Begin(r.Context(), "login", req)
	}
	switch {
	case err != nil:
		log.Print(err)
		render(w, http.StatusInternalServerError, view{Account: account, Problem: "Something went wrong. Try again."})
	case attempt.Verdict == iplock.Challenge:
		w.Header().Set("Retry-After", fmt.Sprint(attempt.RetryAfter.Seconds())) // for a visitor without JavaScript
		s.front.Challenge(w, r)
	case !attempt.Allowed():
		w.Header().Set("Retry-After", fmt.Sprint(attempt.RetryAfter.Seconds()))
		problem := fmt.Sprintf("Too many attempts. Try again in %.0f min. (Reference %s)", math.Ceil(attempt.RetryAfter.Minutes()), attempt.Reference())
		render(w, http.StatusTooManyRequests, view{Account: account, Problem: problem, Locked: true})
	case s.users.verify(account, r.PostFormValue("password")):
		next, err := attempt.Succeed(r.Context())
		logFault(next, err)
		s.front.RememberDevice(w, r, next.DeviceToken)
		render(w, http.StatusOK, view{Account: account, SignedIn: true})
	default:
		// One answer for an unknown account and a wrong password, and both are counted.
		logFault(attempt.Fail(r.Context()))
		render(w, http.StatusUnauthorized, view{Account: account, Problem: "Wrong account or password."})
	}
}

func logFault(_ iplock.Decision, err error) {
	if err != nil {
		log.Print(err)
	}
}

func render(w http.ResponseWriter, status int, v view) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	if err := page.Execute(w, v); err != nil {
		log.Print(err)
	}
}
