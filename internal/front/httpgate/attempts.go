package httpgate

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/base/recent"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
)

const (
	// maxSharers requests may go through on one attempt.
	maxSharers = 32
	// workedFor is how long Basic credentials that did not fail may share an attempt.
	workedFor     = 5 * time.Minute
	maxRemembered = 20_000
	// Once maxRefusingPaths paths have refused Basic credentials that work elsewhere, their repeats are limited on every path.
	maxRefusingPaths = 16
	// unknownGuess is the digest of a guess that cannot be compared with others, and so shares no attempt.
	unknownGuess = 0
)

// openAttempts lets requests that repeat one guess share its attempt. Otherwise a client's parallel
// uploads, or a person's impatient taps, would fill the account's limit with the right password.
// Sharing gives a guesser nothing, since the same password is the same guess.
type openAttempts struct {
	seed    maphash.Seed
	mu      sync.Mutex
	byGuess map[uint64][]*sharedAttempt
	// worked is when each guess last got an answer that was no failure.
	worked *recent.Map[uint64, time.Time]
	// mixed has the paths that refuse Basic credentials which other paths have taken.
	mixed *recent.Map[uint64, []uint64]
}

// sharedAttempt is an attempt and the requests that go through on it.
type sharedAttempt struct {
	guess uint64
	began time.Time

	// These two are under the lock of openAttempts.
	clients []context.Context
	running int

	// mu is held while the attempt is begun or settled.
	mu          sync.Mutex
	ticket      *engine.Ticket // nil if it was refused
	settled     bool
	deviceToken string
	// patience settles the attempt as unanswered, just before it would lapse into a failure.
	patience *time.Timer
}

func newOpenAttempts() *openAttempts {
	return &openAttempts{
		seed: maphash.MakeSeed(), byGuess: map[uint64][]*sharedAttempt{},
		worked: recent.New[uint64, time.Time](maxRemembered), mixed: recent.New[uint64, []uint64](maxRemembered),
	}
}

// begin sets g.attempt, unless the guess is refused.
func (o *openAttempts) begin(v *visit, g *guess) (decision.Decision, error) {
	client := v.r.Context()
	// The gate settles this attempt itself, so its response is judged like any other unless it fails.
	unwatched := engine.WatchAttempts(client, new(atomic.Bool))
	scene := g.description.Scene
	attempt := &sharedAttempt{guess: o.digest(v, g), began: time.Now(), clients: []context.Context{client}, running: 1}
	attempt.mu.Lock()
	defer attempt.mu.Unlock()

	if joined := o.joinOrList(attempt, scene.AttemptTimeout/2); joined != nil {
		if joined.awaitBegin() {
			return o.share(unwatched, v, g, joined)
		}
		o.leave(joined)
	}
	g.req.MayRepeat = o.worksElsewhere(attempt.guess, g.req.Path)
	d, ticket, err := v.engine.Begin(unwatched, scene.Name, &g.req)
	attempt.ticket = ticket
	if ticket == nil {
		o.leave(attempt)
	} else {
		g.attempt = attempt
		attempt.patience = time.AfterFunc(scene.AttemptTimeout*9/10, func() { attempt.giveUp(v.engine) })
	}
	return d, err
}

// giveUp is for an application that hangs, which is no evidence against the client.
func (a *sharedAttempt) giveUp(engine verbs) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.settled {
		_, _ = engine.Settle(a.ticket, decision.Unanswered) // the engine reports faults
		a.settled = true
	}
}

// share lets a request through on another's attempt, unless a list or an operator's ban refuses it.
func (o *openAttempts) share(ctx context.Context, v *visit, g *guess, attempt *sharedAttempt) (decision.Decision, error) {
	req := g.req
	req.Pass = &decision.Pass{Later: true} // with no rule due, since the attempt has passed them all
	req.ChallengePassed = true
	d, _, err := v.engine.Begin(ctx, g.description.Scene.Name, &req)
	if d.Allowed() {
		g.attempt = attempt
	} else {
		o.finish(v, attempt, decision.Cancel)
	}
	return d, err
}

// digest is the same for two requests that make the same guess.
func (o *openAttempts) digest(v *visit, g *guess) uint64 {
	if g.Password == "" || v != v.outermost {
		return unknownGuess
	}
	var body []byte
	if !g.description.BasicAuth { // the form may hold a second secret, such as a one-time code
		body, _ = v.req.Body.Bytes()
	}
	return maphash.Comparable(o.seed, [...]string{
		g.description.Scene.Name, g.Account, g.Password, g.req.IP.String(), g.req.DeviceToken, string(body),
	})
}

// joinOrList returns an open attempt of the same guess, which it has joined, if there is reason to share one.
// Otherwise it lists the fresh attempt for others to find, and returns nil.
func (o *openAttempts) joinOrList(fresh *sharedAttempt, maxAge time.Duration) *sharedAttempt {
	if fresh.guess == unknownGuess {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, open := range o.byGuess[fresh.guess] {
		abandoned := !slices.ContainsFunc(open.clients, func(c context.Context) bool { return c.Err() == nil })
		hasRoom := len(open.clients) < maxSharers && time.Since(open.began) < maxAge
		if hasRoom && (abandoned || o.workedLately(open)) {
			open.clients = append(open.clients, fresh.clients...)
			open.running++
			return open
		}
	}
	o.byGuess[fresh.guess] = append(o.byGuess[fresh.guess], fresh)
	return nil
}

// awaitBegin reports whether the attempt was allowed, and is still open.
func (a *sharedAttempt) awaitBegin() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.ticket != nil && !a.settled
}

func (o *openAttempts) workedLately(attempt *sharedAttempt) bool {
	at, known := o.worked.Get(attempt.guess)
	return known && time.Since(at) < workedFor
}

// worksElsewhere reports whether some page has taken the Basic credentials, and this path has not refused them.
// One path that answers 401 to a right password, again and again, must not close the others.
func (o *openAttempts) worksElsewhere(guess uint64, path string) bool {
	refusing, hasWorked := o.mixed.Get(guess)
	return hasWorked && len(refusing) < maxRefusingPaths && !slices.Contains(refusing, o.hashOfPath(path))
}

func (o *openAttempts) noteRefusingPath(guess uint64, path string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.worksElsewhere(guess, path) {
		refusing, _ := o.mixed.Get(guess)
		o.mixed.Put(guess, append(slices.Clone(refusing), o.hashOfPath(path)))
	}
}

func (o *openAttempts) hashOfPath(path string) uint64 {
	return maphash.String(o.seed, match.ParsePath(path).Clean)
}

// leave reports whether no request is left on the attempt.
func (o *openAttempts) leave(attempt *sharedAttempt) (last bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	attempt.running--
	if attempt.running > 0 {
		return false
	}
	others := slices.DeleteFunc(o.byGuess[attempt.guess], func(open *sharedAttempt) bool { return open == attempt })
	o.byGuess[attempt.guess] = others
	if len(others) == 0 {
		delete(o.byGuess, attempt.guess)
	}
	return true
}

// settle takes one request's outcome, and returns the device token that it has earned.
func (o *openAttempts) settle(v *visit, g *guess, outcome decision.Outcome) (deviceToken string) {
	isBasic := g.description.BasicAuth && g.attempt.guess != unknownGuess
	if outcome == decision.Failure {
		o.worked.Take(g.attempt.guess)
		o.noteRefusingPath(g.attempt.guess, g.req.Path)
	} else if isBasic && outcome != decision.Unanswered && !v.outermost.unreached.Load() {
		o.worked.Put(g.attempt.guess, time.Now())
		o.mixed.Keep(g.attempt.guess, nil)
	}
	wasSettled, deviceToken := o.finish(v, g.attempt, outcome)
	if wasSettled && isBasic && outcome == decision.Failure { // a header may have held a second secret, so each failure counts
		req := g.req
		req.ChallengePassed = true
		if _, ticket, _ := v.engine.Begin(context.Background(), g.description.Scene.Name, &req); ticket != nil {
			_, _ = v.engine.Settle(ticket, outcome) // the engine reports faults
		}
	}
	return deviceToken
}

// finish settles the attempt at its first success or failure. It is cancelled only when its last request is.
func (o *openAttempts) finish(v *visit, attempt *sharedAttempt, outcome decision.Outcome) (wasSettled bool, deviceToken string) {
	attempt.mu.Lock()
	defer attempt.mu.Unlock()
	last := o.leave(attempt)
	wasSettled = attempt.settled
	if !wasSettled && (last || outcome != decision.Cancel) {
		next, _ := v.engine.Settle(attempt.ticket, outcome) // the engine reports faults
		attempt.settled = true
		attempt.patience.Stop()
		attempt.deviceToken = next.DeviceToken
	}
	if outcome != decision.Success {
		return wasSettled, ""
	}
	return wasSettled, attempt.deviceToken
}
