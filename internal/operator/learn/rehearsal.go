package learn

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/policy"
)

// rehearsal is the real gate and engine, with recorded answers in place of the application.
type rehearsal struct {
	gate         *httpgate.Gate
	accountField string
	// sent counts the logins, so that each has a password of its own.
	sent int
	last result
}

// result is what became of a login.
type result struct {
	// refusal is nil if the login went through.
	refusal *httpgate.Refusal
	// outcome is empty if it was not taken for a login.
	outcome decision.Outcome
	account string
}

func newRehearsal(ctx context.Context, p policy.Policy, accountField string) (*rehearsal, error) {
	core, err := node.NewCore(p, node.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	core.Sync(ctx)
	r := &rehearsal{gate: httpgate.New(&node.Node{Core: core}), accountField: accountField}
	r.gate.Render = func(_ http.ResponseWriter, _ *http.Request, refusal *httpgate.Refusal) { r.last.refusal = refusal }
	core.Events.Subscribe(func(settled events.Event) {
		r.last.outcome = settled.Outcome
		r.last.account = settled.Account
	}, events.Settled)
	return r, nil
}

// send plays a recorded login under an account. Each number of a client stands for another address.
func (r *rehearsal) send(ctx context.Context, recorded *exchange, account string, client int) (result, error) {
	r.sent++
	req, err := recorded.with(ctx, r.accountField, account, fmt.Sprint("password-", r.sent))
	if err != nil {
		return result{}, err
	}
	req.RemoteAddr = fmt.Sprintf("[2001:db8:%x::1]:1234", client)
	application := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), recorded.answer.Header.Clone())
		w.WriteHeader(recorded.answer.Status)
		_, _ = w.Write(recorded.answerAsSent) // it goes to memory
	})
	r.last = result{}
	r.gate.Wrap(application).ServeHTTP(httptest.NewRecorder(), req)
	return r.last, nil
}

func (r result) String() string {
	switch {
	case r.refusal != nil:
		return fmt.Sprintf("is refused with %d (%s)", r.refusal.Status, r.refusal.Message)
	case r.outcome == "":
		return "is not recognised as a login"
	case r.outcome == decision.Cancel:
		return "counts for nothing"
	}
	return fmt.Sprintf("counts as a %s for %.100q", r.outcome, r.account)
}
