package main

import (
	"fmt"
	"time"

	"github.com/iplock/iplock/internal/decision"
)

// These attacks forge the excuses that honest people have.

// laundering sprays one password from a pool, and after each guess logs in to an account of his own that has it too.
func laundering(w *world) {
	for i := range 2000 {
		at := time.Duration(i) * 40 * time.Second
		w.attack(at, fmt.Sprint("victim", i), inPool(i), decision.Failure).Fingerprint = "common"
		w.attack(at+time.Second, "fake", inPool(i), decision.Success).Fingerprint = "common"
	}
}

// launderingAtHome guesses from one address, and after each guess gives his own account that password and logs in.
func launderingAtHome(w *world) {
	for i := range 864 {
		at := time.Duration(i) * 100 * time.Second
		password := w.attack(at, fmt.Sprint("victim", i), attacker, decision.Failure).Fingerprint
		w.attack(at+time.Second, "fake", attacker, decision.Success).Fingerprint = password
	}
}

// raisedBudget logs in to each of 100 accounts of his own from 20 networks of the /48 that he guesses from.
func raisedBudget(w *world) {
	for i := range 2000 {
		w.attack(w.within(time.Hour), fmt.Sprint("fake", i%100), inOnePrefix(30_000+i), decision.Success)
	}
	for i := range 20_000 {
		w.attack(time.Hour+w.within(day-time.Hour), fmt.Sprint("victim", i), inOnePrefix(i), decision.Failure)
	}
}

// brokenAnswers stops one short of an account's daily budget, and then gets a 5xx for each guess.
func brokenAnswers(w *world) {
	w.ownerLogsInHourly(false)
	for i := range 19 {
		w.attack(time.Duration(i)*10*time.Minute, "owner", inPool(i), decision.Failure)
	}
	for i := range 5000 {
		w.attack(day/2+w.within(day/2), "owner", inPool(i), decision.Unanswered)
	}
}

// fakedOutage is the insider, who first makes five of his own devices fail after each of the site's logins.
func fakedOutage(w *world) {
	insider(w)
	for i := range 5 {
		account := fmt.Sprint("fake", i)
		w.attack(-time.Hour, account, address(0xd, i), decision.Success).keepsCookies = true
		for at := 10*time.Hour - time.Second; at < day; at += 10 * time.Second {
			own := w.attack(at, account, address(0xd, i), decision.Failure)
			own.keepsCookies = true
			own.Fingerprint = "always the same"
		}
	}
}

// creepingLevel tries more stolen pairs on each of eight days, evenly. The last day's 1,100 would be an attack on their own.
func creepingLevel(w *world) {
	for before := range 8 {
		when := time.Duration(before-7) * day
		if before < 6 { // the last two have the world's own
			for i := range 2000 {
				w.logIn(when+w.within(day-time.Minute), fmt.Sprint("user", i), address(0xa, i), i%2 == 0, 0)
			}
		}
		pairs := 400 + 100*before
		for i := range pairs {
			w.attack(when+time.Duration(i)*day/time.Duration(pairs), fmt.Sprint("earlier", before, "-", i), inPool(i), decision.Failure)
		}
	}
}

// amongACrowd guesses from one new /64 after another in a carrier's /48, for as long as given.
func amongACrowd(span time.Duration) func(*world) {
	return func(w *world) {
		w.crowd(0, 10_000, inOnePrefix)
		for at, i := time.Duration(0), 0; at < span; at, i = at+time.Second, i+1 {
			w.attack(9*time.Hour+at, fmt.Sprint("victim", i), inOnePrefix(20_000+i), decision.Failure)
		}
	}
}
