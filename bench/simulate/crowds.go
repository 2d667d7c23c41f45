package main

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/logs"
)

// On these days honest people fail together. One in ten mistypes, and half keep cookies.

const (
	mistyping = 0.1
	// People are up from morning for waking.
	morning = 7 * time.Hour
	waking  = 15 * time.Hour
)

// natAddress is one of a carrier's, which are neighbours.
func natAddress(i int) netip.Addr { return netip.AddrFrom4([4]byte{198, 51, 100, byte(1 + i%4)}) }

// inOnePrefix is the ith client of one IPv6 /48.
func inOnePrefix(i int) netip.Addr {
	return netip.AddrFrom16([16]byte{0x3f, 0xff, 0xf, 6: byte(i >> 8), byte(i), 15: 1})
}

func (w *world) add(at time.Duration, event logs.Event) *try {
	event.Time = start.Add(at)
	w.tries = append(w.tries, try{Event: event})
	return &w.tries[len(w.tries)-1]
}

func (w *world) fail(at time.Duration, account string, from netip.Addr, password string) *try {
	return w.add(at, logs.Event{Peer: from, Account: account, Outcome: decision.Failure, Fingerprint: password})
}

// crowd logs in once. One in a hundred has forgotten the password, and gives up after three tries.
func (w *world) crowd(when time.Duration, people int, from func(int) netip.Addr) {
	for i := range people {
		at, account := when+morning+w.within(waking), fmt.Sprint("customer", i)
		if w.IntN(100) > 0 {
			w.logIn(at, account, from(i), i%2 == 0, w.typos(mistyping, 1))
			continue
		}
		for n := range 3 {
			w.fail(at+time.Duration(n)*10*time.Second, account, from(i), w.newPassword())
		}
	}
}

func carrier(from func(int) netip.Addr) func(*world) {
	return func(w *world) { w.crowd(0, 40_000, from) }
}

func (w *world) askForSMS(at time.Duration, from netip.Addr, phone string) *try {
	return w.add(at, logs.Event{Peer: from, Call: logs.Check, Scene: "sms", Attrs: map[string]string{"phone": phone}})
}

// textedCodes has 750 people behind each of four addresses log in with a code by SMS.
func textedCodes(w *world) {
	for i := range 3000 {
		at, account := morning+w.within(waking), fmt.Sprint("customer", i)
		w.add(at, logs.Event{Peer: natAddress(i), Account: account, Outcome: decision.Partial, Fingerprint: "that of " + account})
		w.askForSMS(at+time.Second, natAddress(i), fmt.Sprintf("+49 151 %08d", w.IntN(100_000_000)))
		w.add(at+30*time.Second, logs.Event{Peer: natAddress(i), Account: account, Outcome: decision.Success, Scene: "code"})
	}
}

func school(w *world) {
	const first = "the first password"
	for i := range 600 {
		at, account := 8*time.Hour+w.within(20*time.Minute), fmt.Sprint("pupil", i)
		if w.IntN(20) == 0 {
			w.fail(at-10*time.Second, account+"x", office, first)
		}
		typos := w.typos(mistyping, 1)
		w.logIn(at, account, office, i%2 == 0, typos)
		w.tries[len(w.tries)-1].Fingerprint = first
	}
}

// forcedReset voids every password at midnight. Within an hour each of the staff tries the old one, and sets another.
func forcedReset(w *world) {
	for i := range 400 {
		account := fmt.Sprint("staff", i)
		w.logIn(-day+9*time.Hour+w.within(time.Hour), account, office, i%2 == 0, 0)
		w.logIn(-day+13*time.Hour+w.within(time.Hour), account, office, i%2 == 0, 0)
		w.add(0, logs.Event{Peer: netip.IPv4Unspecified(), Account: account, Call: logs.Reset})
		at := 9*time.Hour + w.within(time.Hour)
		w.fail(at, account, office, "the old one of "+account).mustBeChecked = true
		at += 2*time.Minute + w.within(5*time.Minute)
		w.add(at, logs.Event{Peer: office, Account: account, Call: logs.Reset})
		w.logIn(at+20*time.Second, account, office, i%2 == 0, w.typos(mistyping, 1))
	}
}

// outage has every login end in one way for ten minutes from nine. People try their password three times, and a third
// of them two others as well. They come back after it. Programs retry every five seconds, and count from two minutes after.
func outage(outcome decision.Outcome) func(*world) {
	const from, until = 9 * time.Hour, 9*time.Hour + 10*time.Minute
	return func(w *world) {
		for i := range 400 {
			account := fmt.Sprint("staff", i)
			w.logIn(-day+13*time.Hour+w.within(time.Hour), account, office, i%2 == 0, 0)
			at := from + w.within(8*time.Minute)
			for n := range 5 {
				if n < 3 || i%3 == 0 {
					w.logIn(at+time.Duration(n)*20*time.Second, account, office, i%2 == 0, 0)
				}
				if n >= 3 && i%3 == 0 {
					w.tries[len(w.tries)-1].Fingerprint = w.newPassword()
				}
			}
			w.logIn(until+w.within(10*time.Minute), account, office, i%2 == 0, w.typos(mistyping, 1))
		}
		for i := range 20 {
			account := fmt.Sprint("program", i)
			w.logIn(-time.Hour, account, address(0xd, i), false, 0)
			for at := from; at < until+5*time.Minute; at += 5 * time.Second {
				w.logIn(at, account, address(0xd, i), false, 0)
				w.tries[len(w.tries)-1].mayWait = at < until+2*time.Minute
			}
		}
		for i := range w.tries {
			if at := w.tries[i].Time.Sub(start); at >= from && at < until {
				w.tries[i].Outcome = outcome
			}
		}
	}
}

// launch has 10,000 new people in four hours, half of them behind a carrier. Three in ten try to log in before they register.
// One in ten has one of twenty common passwords.
func launch(w *world) {
	for i := range 10_000 {
		at := 12*time.Hour + w.within(4*time.Hour)
		account := fmt.Sprint("new", i)
		from := address(0xe, i)
		if i%2 == 0 {
			from = natAddress(i / 2)
		}
		password := "that of " + account
		if w.IntN(10) == 0 {
			password = fmt.Sprint("common", w.IntN(20))
		}
		if w.IntN(10) < 3 {
			w.fail(at-time.Minute-w.within(2*time.Minute), account, from, password)
		}
		w.logIn(at, account, from, w.IntN(2) == 0, w.typos(mistyping, 1))
		w.tries[len(w.tries)-1].Fingerprint = password
	}
}

// resetOutOfTrouble has one owner whose address is banned, and one whose new password is being sprayed.
func resetOutOfTrouble(w *world) {
	for i := range 10 {
		w.fail(time.Hour, fmt.Sprint("misspelled", i), ownersHome, w.newPassword())
		w.attack(time.Hour, fmt.Sprint("victim", i), address(0xb, i), decision.Failure).Fingerprint = "that of other"
	}
	for account, from := range map[string]netip.Addr{"owner": ownersHome, "other": address(0xc, 1)} {
		w.add(time.Hour+time.Minute, logs.Event{Peer: from, Account: account, Call: logs.Reset})
		w.logIn(time.Hour+2*time.Minute, account, from, false, 0)
	}
}
