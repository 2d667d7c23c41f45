package main

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/logs"
)

const day = 24 * time.Hour

var (
	start    = time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)
	office   = netip.MustParseAddr("192.0.2.1")
	attacker = netip.MustParseAddr("203.0.113.7")
	// ownersHome is where the account "owner" logs in from.
	ownersHome = address(0xc, 0)
)

type try struct {
	logs.Event
	hostile, keepsCookies bool
	// mayWait marks a login whose refusal does not count, and mustBeChecked a failure whose refusal does.
	mayWait, mustBeChecked bool
}

type world struct {
	*rand.Rand
	tries []try
}

// newWorld has 2,000 people who log in once a day from home. Half keep cookies, and one login in twenty starts with a typo.
func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 2))}
	for i := range 2000 {
		for _, when := range []time.Duration{-day, 0} {
			w.logIn(when+w.within(day-time.Minute), fmt.Sprint("user", i), address(0xa, i), i%2 == 0, w.typos(0.05, 1))
		}
	}
	return w
}

// address gives each client a subnet of its own.
func address(kind byte, i int) netip.Addr {
	return netip.AddrFrom16([16]byte{0x3f, 0xff, kind, 0, byte(i >> 8), byte(i), 15: 1})
}

func (w *world) within(span time.Duration) time.Duration { return time.Duration(w.Int64N(int64(span))) }

// typos is, with the given chance, from one up to most.
func (w *world) typos(chance float64, most int) int {
	if w.Float64() >= chance {
		return 0
	}
	return 1 + w.IntN(most)
}

// newPassword is the fingerprint of one that nobody has tried.
func (w *world) newPassword() string { return fmt.Sprint("password", len(w.tries)) }

func (w *world) logIn(at time.Duration, account string, from netip.Addr, keepsCookies bool, typos int) {
	event := logs.Event{Time: start.Add(at), Peer: from, Account: account, Outcome: decision.Failure}
	for range typos {
		event.Fingerprint = w.newPassword()
		w.tries = append(w.tries, try{Event: event, keepsCookies: keepsCookies})
		event.Time = event.Time.Add(10 * time.Second)
	}
	event.Outcome = decision.Success
	event.Fingerprint = "that of " + account
	w.tries = append(w.tries, try{Event: event, keepsCookies: keepsCookies})
}

// attack tries a password of its own, and returns the try so that it can be given another.
func (w *world) attack(at time.Duration, account string, from netip.Addr, outcome decision.Outcome) *try {
	event := logs.Event{Time: start.Add(at), Peer: from, Account: account, Outcome: outcome, Fingerprint: w.newPassword()}
	w.tries = append(w.tries, try{Event: event, hostile: true})
	return &w.tries[len(w.tries)-1]
}

// spray tries different accounts from one address, from a time until midnight.
func (w *world) spray(from netip.Addr, first, pause time.Duration) {
	for at, i := first, 0; at < day; at, i = at+pause, i+1 {
		w.attack(at, fmt.Sprint("victim", i), from, decision.Failure)
	}
}

// staff are 200 people without cookies, who log in within ten minutes of nine and again after lunch.
func (w *world) staff(when time.Duration, mistyping float64, mostTypos int) {
	for i := range 200 {
		typos := 0
		if float64(i) < 200*mistyping {
			typos = w.typos(1, mostTypos)
		}
		w.logIn(when+9*time.Hour+w.within(10*time.Minute), fmt.Sprint("staff", i), office, false, typos)
		w.logIn(when+13*time.Hour+w.within(time.Hour), fmt.Sprint("staff", i), office, false, 0)
	}
}

func knownOffice(mistyping float64) func(*world) {
	return func(w *world) {
		w.staff(-day, 0, 0)
		w.staff(0, mistyping, 1)
	}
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

func (w *world) ownerLogsInHourly(keepsCookies bool) {
	for at := -day; at < day; at += time.Hour {
		w.logIn(at+20*time.Minute, "owner", ownersHome, keepsCookies, 0)
	}
}

func siege(keepsCookies bool) func(*world) {
	return func(w *world) {
		w.ownerLogsInHourly(keepsCookies)
		for i := range 5000 {
			w.attack(w.within(day), "owner", address(0xb, i), decision.Failure)
		}
	}
}

// patientSiege makes four guesses in each quarter of an hour, and so never meets the short limit.
func patientSiege(w *world) {
	w.ownerLogsInHourly(false)
	for i := range 384 {
		w.attack(time.Duration(i)*day/384, "owner", address(0xb, i), decision.Failure)
	}
}

func passwordSpray(w *world) {
	for i := range 6000 {
		w.attack(time.Duration(i)*day/6000, fmt.Sprint("user", i%2000), address(0xb, i), decision.Failure).Fingerprint = fmt.Sprint("common", i/2000)
	}
}

func oldPhone(w *world) {
	for at := time.Duration(0); at < day; at += time.Minute {
		phone := w.attack(at, "owner", address(0xd, 0), decision.Failure)
		phone.Fingerprint = "the old one"
		phone.hostile = false
	}
	for i := range 24 {
		w.logIn(time.Duration(i)*time.Hour+30*time.Second, "owner", address(0xe, i), false, 0)
	}
}

// travellers make a fifth of the day's logins come from new networks. A quarter of those start with up to four typos.
func travellers(w *world) {
	for i := range 500 {
		w.logIn(8*time.Hour+w.within(10*time.Hour), fmt.Sprint("user", i), address(0xe, i), false, w.typos(0.25, 4))
	}
}

// stuffing tries stolen pairs of account and password, of which one in fifty is right.
func stuffing(addresses int) func(*world) {
	return func(w *world) {
		for i := range 2000 {
			outcome := decision.Failure
			if w.IntN(50) == 0 {
				outcome = decision.Success
			}
			w.attack(w.within(day), fmt.Sprint("user", i), address(0xb, i%addresses), outcome)
		}
	}
}

func neighbour(keepsCookies bool) func(*world) {
	return func(w *world) {
		w.ownerLogsInHourly(keepsCookies)
		for at := time.Duration(0); at < day; at += time.Minute {
			w.attack(at, "owner", ownersHome, decision.Failure)
		}
	}
}

func insider(w *world) {
	knownOffice(0.03)(w)
	for at, i := 10*time.Hour, 0; at < day; at, i = at+10*time.Second, i+1 {
		w.attack(at, fmt.Sprint("staff", i%200), office, decision.Failure)
	}
}

func selfMadeFamiliar(w *world) {
	w.ownerLogsInHourly(false)
	for i := range 5000 {
		w.attack(-w.within(day), fmt.Sprint("fake", i/10), address(0xb, i), decision.Success)
		w.attack(w.within(day), "owner", address(0xb, i), decision.Failure)
	}
}

// padding follows each guess with two logins to accounts of the attacker's own, each as a stranger.
func padding(w *world) {
	for i := range 5000 {
		at := w.within(day - time.Minute)
		w.attack(at, fmt.Sprint("victim", i), address(0xb, i), decision.Failure)
		w.attack(at+time.Second, fmt.Sprint("fake", i%50), address(0xb, i), decision.Success)
		w.attack(at+2*time.Second, fmt.Sprint("fake", 50+i%50), address(0xb, i), decision.Success)
	}
}

type scenario struct {
	name  string
	build func(*world)
}

// id is such as 7b, and number is then 7.
func (d scenario) id() string { return d.name[:strings.IndexByte(d.name, '.')] }

func (d scenario) number() int {
	n, _ := strconv.Atoi(d.id()[:len(d.id())-1])
	return n
}

var scenarios = []scenario{
	{"1a. One address tries an account every 10 s", func(w *world) { w.spray(attacker, 0, 10*time.Second) }},
	{"1b. The same, staying under the short limit", func(w *world) { w.spray(attacker, 0, 100*time.Second) }},
	{"2a. 5,000 addresses on one account; its owner logs in hourly on a known device", siege(true)},
	{"2b. The same, but the owner keeps no cookies", siege(false)},
	{"2c. The same, staying under the short limit", patientSiege},
	{"3a. An office of 200, 3% mistyping", knownOffice(0.03)},
	{"3b. The same, 10% mistyping", knownOffice(0.10)},
	{"3c. The same, on the office's first day", func(w *world) { w.staff(0, 0.10, 1) }},
	{"3d. The same, with up to four typos each", func(w *world) { w.staff(0, 0.10, 4) }},
	{"3e. A fifth of logins from new networks, with up to four typos", travellers},
	{"3f. A phone repeats an old password every minute; the owner logs in from new places", oldPhone},
	{"4a. An attacker inside the office, from 10:00", func(w *world) { knownOffice(0.03)(w); w.spray(office, 10*time.Hour, 10*time.Second) }},
	{"4b. An attacker who first registers 21 accounts", registered(10 * time.Second)},
	{"4c. The same, staying under the short limit", registered(100 * time.Second)},
	{"5a. 5,000 addresses, one guess each, in ten minutes", pool(12*time.Hour, 10*time.Minute)},
	{"5b. The same, spread over the day", pool(0, day)},
	{"5c. Three passwords on 2,000 accounts, from a pool", passwordSpray},
	{"6a. 2,000 stolen passwords, 2% right, from 200 addresses", stuffing(200)},
	{"6b. The same, with an address for each", stuffing(2000)},
	{"7a. An attacker on the owner's own network; the owner keeps cookies", neighbour(true)},
	{"7b. The same, but the owner keeps none", neighbour(false)},
	{"7c. An attacker inside the office guesses at its staff", insider},
	{"7d. As 2b, from addresses that are familiar to the attacker's own accounts", selfMadeFamiliar},
	{"7e. As 5b, padded with two successes for each guess", padding},
	{"8a. A carrier's NAT, 10,000 people an address", carrier(natAddress)},
	{"8b. 40,000 people in an IPv6 carrier's /48", carrier(inOnePrefix)},
	{"8c. 750 people an address log in with a code by SMS", textedCodes},
	{"8d. A school of 600 with one first password; 5% mistype their name", school},
	{"8e. An office of 400 must reset; each tries the old password first", forcedReset},
	{"8f. The user database is down for ten minutes, and logins fail", outage(decision.Failure)},
	{"8g. The same, but the application answers 5xx", outage(decision.Unanswered)},
	{"8h. A launch: 10,000 new people, 30% try to log in before they register", launch},
	{"8i. Owners reset after an address ban, and to a sprayed password", resetOutOfTrouble},
	{"8j. A site with 40,000 logins a day", busySite(0)},
	{"9a. 20,000 stolen pairs from one /48", func(w *world) { w.stolenPairs(20_000, inOnePrefix) }},
	{"9b. 20 guesses at each of 2,000 accounts from one /48, to lock them", lockOut},
	{"9c. 5,000 stolen pairs, an address each, padded by one account's logins", paddedPairs},
	{"9d. The same, unpadded, on the site of 8j", busySite(5000)},
	{"9e. One account in 256 accented spellings", accents},
	{"9f. He has the password, and guesses the second factor", secondFactor},
	{"9g. SMS to one block of numbers, from 200 addresses", smsPumping},
	{"9h. SMS to one number in three spellings", smsSpellings},
	{"9i. One address signs up every 2 s", signUps},
	{"10a. A spray, laundered through an account of his own", laundering},
	{"10b. As 1b, laundered in the same way", launderingAtHome},
	{"10c. As 9a, after he has logged in to 100 accounts of his own there", raisedBudget},
	{"10d. As 2b, and he can provoke a 5xx after the check", brokenAnswers},
	{"10e. As 7c, while five devices of his own fake an outage", fakedOutage},
	{"10f. An address for each guess, after he has raised the usual level for a week", creepingLevel},
	{"10g. Among 10,000 new people in one /48, he guesses for two hours from ever new /64s", amongACrowd(2 * time.Hour)},
}
