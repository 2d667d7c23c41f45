package httpgate

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/login"
	"github.com/iplock/iplock/internal/plan"
)

// hangUpGrace is how long the application has to answer a login whose client has gone.
const hangUpGrace = 10 * time.Second

// guess is a password that the request tries, under one of the policy's logins.
type guess struct {
	login.Credentials
	description *plan.Login
	req         decision.Request
	attempt     *sharedAttempt
}

// beginLogins begins an attempt for each password in the request. After a refusal none is left open.
func (v *visit) beginLogins() *Refusal {
	for _, description := range v.Node.Plan().Logins(&v.req) {
		if v.hasGuessLike(description) {
			continue
		}
		if refusal := v.beginLogin(description); refusal != nil {
			v.outermost.unreached.Store(true)
			v.settleLogins(&login.Answer{})
			return refusal
		}
	}
	return nil
}

// hasGuessLike keeps one password from counting twice in a scene: the first login that finds it decides.
func (v *visit) hasGuessLike(description *plan.Login) bool {
	return slices.ContainsFunc(v.logins, func(g *guess) bool {
		return g.description.Scene == description.Scene && g.description.BasicAuth == description.BasicAuth
	})
}

func (v *visit) beginLogin(description *plan.Login) *Refusal {
	credentials, err := login.Read(v.r, v.req.Body, &description.Login)
	if err != nil && !description.Scene.Shadow {
		return unreadable(err)
	}
	if err != nil {
		credentials = new(login.Credentials)
	}
	if credentials == nil {
		return nil
	}
	g := &guess{Credentials: *credentials, description: description, req: v.req}
	g.Exact = g.Exact && description.IsOwnPath(v.req.Path)
	g.Account = v.accountOf(g.Account)
	g.req.Account = g.Account
	g.req.DeviceToken = DeviceToken(v.r)
	g.req.Solved = v.redeem
	// A login that describes no success is not challenged: its clients are programs, which solve none and never become known.
	g.req.ChallengePassed = description.Success.IsZero()
	if credentials.Exact {
		g.req.PasswordFingerprint = g.Password
	}
	d, err := v.attempts.begin(v, g)
	if g.attempt == nil {
		return v.refusalOfLogin(&g.req, d, err)
	}
	v.logins = append(v.logins, g)
	if login.ReadsBody(&description.Login) {
		v.r.Header = v.r.Header.Clone()
		login.AskForReadableAnswer(v.r.Header)
	}
	return nil
}

// unreadable refuses a login that cannot be read: passed on, it would be a guess that no account rule counted.
func unreadable(err error) *Refusal {
	refusal := NewRefusal(KindInvalid, http.StatusBadRequest, "bad_login", err.Error())
	switch {
	case errors.Is(err, payload.ErrTooLarge):
		refusal.Status = http.StatusRequestEntityTooLarge
	case errors.Is(err, payload.ErrUnsupported):
		refusal.Status = http.StatusUnsupportedMediaType
	case errors.Is(err, payload.ErrStalled):
		refusal.Status = http.StatusRequestTimeout
	}
	return refusal
}

// outlastHangUp keeps a login going when its client leaves, so that the application's answer decides.
// People tap Log in again, and browsers drop requests with Basic credentials whenever they leave a page.
func (v *visit) outlastHangUp() (release func()) {
	if len(v.logins) == 0 {
		return func() {}
	}
	client := v.r.Context()
	ctx, giveUp := context.WithCancel(context.WithoutCancel(client))
	stop := context.AfterFunc(client, func() { time.AfterFunc(hangUpGrace, giveUp) })
	v.r = v.r.WithContext(ctx)
	return func() {
		stop()
		giveUp()
	}
}

// needsBody reports whether some login cannot be settled by the answer's status and headers.
func (v *visit) needsBody(answer *login.Answer) bool {
	return slices.ContainsFunc(v.logins, func(g *guess) bool {
		_, certain := login.Outcome(&g.description.Login, answer)
		return !certain
	})
}

func (v *visit) settleLogins(answer *login.Answer) {
	var tokens []string
	for _, g := range v.logins {
		outcome := v.outcomeOf(g, answer)
		if outcome == decision.Failure || outcome == decision.Unanswered {
			v.outermost.isLogin.Store(true)
		}
		tokens = append(tokens, v.attempts.settle(v, g, outcome))
	}
	RememberDevice(answer.Header, v.r, tokens...)
}

func (v *visit) outcomeOf(g *guess, answer *login.Answer) decision.Outcome {
	gaveUp := v.r.Context().Err() != nil
	switch {
	case v.outermost.unreached.Load(), gaveUp && v.attempts.workedLately(g.attempt):
		return decision.Cancel
	case answer.Status == 0, gaveUp:
		return decision.Unanswered
	}
	outcome, _ := login.Outcome(&g.description.Login, answer)
	if outcome == decision.Success && !g.Exact { // the application may have let in another account, or one with a session
		return decision.Cancel
	}
	return outcome
}
