package httpgate

import (
	"net/http"

	"github.com/iplock/iplock/internal/front/page"
)

var errDropped = NewRefusal(KindInvalid, http.StatusGone, "form_dropped", "")

// ServePagePath answers what a refusal's page asks for at [page.Path]: its files, and the page that a
// reload during a challenge leads to. Whoever asks has been refused, so nothing is judged or counted.
func (g *Gate) ServePagePath(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if query.Has("dropped") {
		g.Refuse(w, r, errDropped)
		return
	}
	page.ServeFile(w, query.Get("file"))
}
