package main

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/logs"
)

const day = 24 * time.Hour

var (
	start    = time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)
	office   = netip.MustParseAddr("192.0.2.1")
	attacker = netip.MustParseAddr("203.0.113.7")
)

type try struct {
	logs.Event
	hostile, keepsCookies bool
}

type world struct {
	*rand.Rand
	tries []try
}

// newWorld has 2,000 people who log in once a day from home. Half keep cookies, and one login in twenty starts with a typo.
func newWorld() *world {
	w := &world{Rand: rand.New(rand.NewPCG(1, 2))}
	for i := range 2000 {
		for _, when := range []time.Duration{-day, 0} {
			w.logIn(when+w.within(day-time.Minute), fmt.Sprint("user", i), address(0xa, i), i%2 == 0, w.Float64() < 0.05)
		}
	}
	return w
}

// address gives each client a subnet of its own.
func address(kind byte, i int) netip.Addr {
	return netip.AddrFrom16([16]byte{0x3f, 0xff, kind, 0, byte(i >> 8), byte(i), 15: 1})
}

func (w *world) within(span time.Duration) time.Duration { return time.Duration(w.Int64N(int64(span))) }

func (w *world) logIn(at time.Duration, account string, from netip.Addr, keepsCookies, mistypes bool) {
	event := logs.Event{Time: start.Add(at), Peer: from, Account: account, Outcome: decision.Failure}
	if mistypes {
		w.tries = append(w.tries, try{Event: event, keepsCookies: keepsCookies})
	}
	event.Time, event.Outcome = event.Time.Add(10*time.Second), decision.Success
	w.tries = append(w.tries, try{Event: event, keepsCookies: keepsCookies})
}

func (w *world) attack(at time.Duration, account string, from netip.Addr, outcome decision.Outcome) {
	w.tries = append(w.tries, try{Event: logs.Event{Time: start.Add(at), Peer: from, Account: account, Outcome: outcome}, hostile: true})
}

// spray tries different accounts from one address, from a time until midnight.
func (w *world) spray(from netip.Addr, first, pause time.Duration) {
	for at, i := first, 0; at < day; at, i = at+pause, i+1 {
		w.attack(at, fmt.Sprint("victim", i), from, decision.Failure)
	}
}

// staff are 200 people without cookies, who log in within ten minutes of nine and again after lunch.
func (w *world) staff(when time.Duration, mistyping float64) {
	for i := range 200 {
		w.logIn(when+9*time.Hour+w.within(10*time.Minute), fmt.Sprint("staff", i), office, false, float64(i) < 200*mistyping)
		w.logIn(when+13*time.Hour+w.within(time.Hour), fmt.Sprint("staff", i), office, false, false)
	}
}

func knownOffice(mistyping float64) func(*world) {
	return func(w *world) { w.staff(-day, 0); w.staff(0, mistyping) }
}

func registered(pause time.Duration) func(*world) {
	return func(w *world) {
		for i := range 21 {
			w.attack(time.Duration(i)*time.Second, fmt.Sprint("fake", i), attacker, decision.Success)
		}
		w.spray(attacker, time.Minute, pause)
	}
}

func pool(first, span time.Duration) func(*world) {
	return func(w *world) {
		for i := range 5000 {
			w.attack(first+w.within(span), fmt.Sprint("victim", i), address(0xb, i), decision.Failure)
		}
	}
}

func siege(keepsCookies bool) func(*world) {
	return func(w *world) {
		for at := -day; at < day; at += time.Hour {
			w.logIn(at+20*time.Minute, "owner", address(0xc, 0), keepsCookies, false)
		}
		for i := range 5000 {
			w.attack(w.within(day), "owner", address(0xb, i), decision.Failure)
		}
	}
}

var scenarios = []struct {
	name  string
	build func(*world)
}{
	{"1a. One address tries an account every 10 s", func(w *world) { w.spray(attacker, 0, 10*time.Second) }},
	{"1b. The same, staying under the limit", func(w *world) { w.spray(attacker, 0, 100*time.Second) }},
	{"2a. 5,000 addresses on one account; its owner logs in hourly on a known device", siege(true)},
	{"2b. The same, but the owner keeps no cookies", siege(false)},
	{"3a. An office of 200, 3% mistyping", knownOffice(0.03)},
	{"3b. The same, 10% mistyping", knownOffice(0.10)},
	{"3c. The same, on the office's first day", func(w *world) { w.staff(0, 0.10) }},
	{"4a. An attacker inside the office, from 10:00", func(w *world) { knownOffice(0.03)(w); w.spray(office, 10*time.Hour, 10*time.Second) }},
	{"4b. An attacker who first registers 21 accounts", registered(10 * time.Second)},
	{"4c. The same, staying under the limit", registered(100 * time.Second)},
	{"5a. 5,000 addresses, one guess each, in ten minutes", pool(12*time.Hour, 10*time.Minute)},
	{"5b. The same, spread over the day", pool(0, day)},
}
