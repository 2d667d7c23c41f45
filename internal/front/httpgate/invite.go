package httpgate

import (
	"errors"
	"net/http"
	"net/netip"

	"github.com/iplock/iplock/internal/decision"
)

var (
	errUsedInvite = NewRefusal(KindInvalid, http.StatusGone, "used_link", "")
	errNotNow     = NewRefusal(KindUnavailable, http.StatusServiceUnavailable, "not_now", "")
)

// acceptInvite makes the browser a known device, and sends it to the front page.
func (g *Gate) acceptInvite(w http.ResponseWriter, r *http.Request, client netip.Addr) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	if r.Method != http.MethodGet { // a preview of the link must not use it up
		w.Header().Set("Allow", http.MethodGet)
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	tokens, err := g.engine.Redeem(r.Context(), r.URL.Query(), client)
	switch {
	case errors.Is(err, decision.ErrInvalid):
		g.Refuse(w, r, errUsedInvite)
	case err != nil:
		g.Refuse(w, r, errNotNow)
	default:
		RememberDevice(w.Header(), r, tokens...)
		http.Redirect(w, r, "/", http.StatusSeeOther)
	}
}
