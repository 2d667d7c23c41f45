package main

import (
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/logs"
)

// These attacks are spread over addresses, spellings or other doors than the password's.

// stolenPairs tries each on an account of its own. One in fifty is right.
func (w *world) stolenPairs(pairs int, from func(int) netip.Addr) (times []time.Duration) {
	for i := range pairs {
		at := w.within(day - time.Minute)
		account := fmt.Sprint("victim", i)
		outcome := decision.Failure
		if w.IntN(50) == 0 {
			account = fmt.Sprint("user", i%2000)
			outcome = decision.Success
		}
		w.attack(at, account, from(i), outcome)
		times = append(times, at)
	}
	return times
}

func inPool(i int) netip.Addr { return address(0xb, i) }

// lockOut makes 20 guesses at each account in turn, within the short limit. The owners then log in from new places.
func lockOut(w *world) {
	for i := range 2000 {
		account := fmt.Sprint("user", i)
		for n := range 20 {
			w.attack(time.Duration(i)*20*time.Second+time.Duration(n/4)*16*time.Minute, account, inOnePrefix(20*i+n), decision.Failure)
		}
		w.logIn(14*time.Hour+w.within(8*time.Hour), account, address(0xe, i), false, 0)
	}
}

func paddedPairs(w *world) {
	for i, at := range w.stolenPairs(5000, inPool) {
		w.attack(at+time.Second, "fake", inPool(i), decision.Success)
		w.attack(at+2*time.Second, "fake", address(0xd, i), decision.Success)
	}
}

func busySite(pairs int) func(*world) {
	return func(w *world) {
		atHome := func(i int) netip.Addr { return address(0xe, i) }
		w.crowd(-day, 40_000, atHome)
		w.crowd(0, 40_000, atHome)
		w.stolenPairs(pairs, inPool)
	}
}

func accents(w *world) {
	plain, accented := []rune("aeiouyns"), []rune("áéíóúýñś")
	for i := range 5000 {
		var name strings.Builder
		for n := range plain {
			name.WriteRune([][]rune{plain, accented}[i>>n&1][n])
		}
		w.attack(w.within(day), name.String(), inPool(i), decision.Failure)
	}
}

// secondFactor has the password, and guesses a code each minute. The owner logs in hourly on a known device.
func secondFactor(w *world) {
	logIn := func(at time.Duration, from netip.Addr, code decision.Outcome, isOwner bool) {
		password := w.add(at, logs.Event{Peer: from, Account: "owner", Outcome: decision.Partial, Fingerprint: "that of owner"})
		password.keepsCookies = isOwner
		password.hostile = !isOwner
		second := w.add(at+10*time.Second, logs.Event{Peer: from, Account: "owner", Outcome: code, Scene: "code"})
		second.keepsCookies = isOwner
		second.hostile = !isOwner
	}
	for at := -day; at < day; at += time.Hour {
		logIn(at+20*time.Minute, ownersHome, decision.Success, true)
	}
	for i := range 1439 {
		logIn(time.Duration(i)*time.Minute, inPool(i), decision.Failure, false)
	}
}

func smsPumping(w *world) {
	for i := range 20_000 {
		w.askForSMS(w.within(day), inPool(i%200), fmt.Sprintf("+49 151 123%05d", i)).hostile = true
	}
}

func smsSpellings(w *world) {
	for i := range 300 {
		prefix := []string{"+49 151", "0049 151", "+49 (0)151"}[i%3]
		w.askForSMS(time.Duration(i)*2*time.Minute, inPool(i), prefix+" 12345678").hostile = true
	}
}

func signUps(w *world) {
	for at := time.Duration(0); at < day; at += 2 * time.Second {
		w.add(at, logs.Event{Peer: attacker, Call: logs.Check, Scene: "signup"}).hostile = true
	}
}
