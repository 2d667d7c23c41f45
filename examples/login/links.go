package main

import (
	"crypto/rand"
	"log"
	"net/http"
	"sync"
	"time"
)

const linkLife = 15 * time.Minute

// links are the e-mail links by which an owner gets past a lock that strangers have caused.
type links struct {
	mail     func(account, path string)
	mu       sync.Mutex
	accounts map[string]link // one for each account that exists
}

type link struct {
	secret string
	sent   time.Time
}

func (s site) sendLink(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 8<<10)
	account := accountOf(r.PostFormValue("account"))
	s.links.mu.Lock()
	defer s.links.mu.Unlock()
	if _, exists := s.users.hashes[account]; exists && time.Since(s.links.accounts[account].sent) > time.Minute {
		fresh := link{secret: rand.Text(), sent: time.Now()}
		s.links.accounts[account] = fresh
		s.links.mail(account, "/link?secret="+fresh.secret)
	}
	render(w, http.StatusOK, view{Account: account, Problem: "If that account exists, a link is on its way."})
}

// take returns the account that a secret was sent to, once.
func (l *links) take(secret string) (account string, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for account, sent := range l.accounts {
		if sent.secret == secret && time.Since(sent.sent) < linkLife {
			delete(l.accounts, account)
			return account, true
		}
	}
	return "", false
}

// askToConfirm spends nothing, since mail scanners fetch every link in a message.
func askToConfirm(w http.ResponseWriter, r *http.Request) {
	render(w, http.StatusOK, view{Secret: r.URL.Query().Get("secret")})
}

// confirmLink makes this browser and its network known. The password is still needed, and strangers stay locked out.
func (s site) confirmLink(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 8<<10)
	account, ok := s.links.take(r.PostFormValue("secret"))
	if !ok {
		render(w, http.StatusForbidden, view{Problem: "That link has been used, or is too old."})
		return
	}
	req, err := s.front.Request(r)
	req.Account = account
	var token string
	if err == nil {
		token, err = s.guard.Trust(r.Context(), "login", req)
	}
	if err != nil {
		log.Print(err)
		render(w, http.StatusInternalServerError, view{Problem: "Something went wrong. Ask for a new link."})
		return
	}
	s.front.RememberDevice(w, r, token)
	render(w, http.StatusOK, view{Account: account})
}
