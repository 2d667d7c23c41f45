package api

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/front/callers"
)

// In an outage an attempt's reservations are in the memory of the node that began it: its home.
// A balancer may send the settle to another node, which passes it on. Otherwise the home would
// never learn of a failure, nor get the room back after a success.

// homeClient uses no proxy and follows no redirect, since its calls carry the API token.
var homeClient = &http.Client{
	Timeout:       time.Second,
	Transport:     &http.Transport{IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 16},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// noteHome writes into the ticket the address at which the caller has just reached this node.
func (s *server) noteHome(r *http.Request, ticket *engine.Ticket) {
	own, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if isTCP && r.TLS == nil && ticket.IsHeldLocally() { // not with TLS: the certificate is for a host name, which a node does not know
		ticket.Home = own.String() + " " + s.sign(own.String())
	}
}

// sign keeps a forged ticket from sending a call anywhere.
func (s *server) sign(address string) string {
	mac := hmac.New(sha256.New, s.callers.Secret())
	mac.Write([]byte("home " + address))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// homeOf returns the address of another node that holds the ticket's reservations.
func (s *server) homeOf(ticket *engine.Ticket) (address string, found bool) {
	address, signature, _ := strings.Cut(ticket.Home, " ")
	parsed, err := netip.ParseAddrPort(address)
	if err != nil || ticket.Node == s.node.Engine.ID || !hmac.Equal([]byte(signature), []byte(s.sign(address))) {
		return "", false
	}
	// Without API tokens anyone can make the signature, so then only a loopback address is trusted.
	return address, !s.callers.IsOpen() || parsed.Addr().IsLoopback()
}

// settleAtHome returns the home's answer. If there is none, this node settles the attempt as well as it can.
func (s *server) settleAtHome(r *http.Request, ticket *engine.Ticket, outcome string) (next decisionBody, settled bool) {
	address, found := s.homeOf(ticket)
	if !found {
		return next, false
	}
	ticket.Home = ""                                                                                     // so that it is passed on only once
	body, _ := json.Marshal(settleBody{Attempt: ticket.Token(), Outcome: outcome})                       // plain data always encodes
	passed, err := http.NewRequest(http.MethodPost, "http://"+address+r.URL.Path, bytes.NewReader(body)) //nolint:gosec // a node has signed the address
	if err != nil {
		return next, false
	}
	passed.Header.Set("Authorization", "Bearer "+callers.Of(r.Context()).Token)
	resp, err := homeClient.Do(passed) //nolint:gosec // as above
	if err != nil {
		return next, false
	}
	defer resp.Body.Close()
	err = json.NewDecoder(io.LimitReader(resp.Body, maxBody)).Decode(&next)
	return next, err == nil && resp.StatusCode == http.StatusOK
}
