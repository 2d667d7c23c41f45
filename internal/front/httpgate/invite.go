package httpgate

import (
	"errors"
	"net/http"

	"github.com/iplock/iplock/internal/decision"
)

var (
	errUsedInvite = &Refusal{Kind: KindInvalid, Status: http.StatusGone, Message: "This link has been used, or is too old. Ask for a new one."}
	errNotNow     = &Refusal{Kind: KindUnavailable, Status: http.StatusServiceUnavailable, Message: "This cannot be done just now. Try again in a moment."}
)

// acceptInvite makes the browser a known device, and sends it to the front page.
func (v *visit) acceptInvite(w http.ResponseWriter) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	if v.r.Method != http.MethodGet { // a preview of the link must not use it up
		w.Header().Set("Allow", http.MethodGet)
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	tokens, err := v.engine.Redeem(v.r.Context(), v.r.URL.Query(), v.client.Addr)
	switch {
	case errors.Is(err, decision.ErrInvalid):
		v.refuse(w, errUsedInvite)
	case err != nil:
		v.refuse(w, errNotNow)
	default:
		RememberDevice(w.Header(), v.r, tokens...)
		http.Redirect(w, v.r, "/", http.StatusSeeOther)
	}
}
