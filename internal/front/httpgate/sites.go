package httpgate

import (
	"context"
	"net/http"
)

type siteKey struct{}

// ForSite makes the gates inside a handler count an account as "site/account", apart from other sites' accounts of that name.
func ForSite(site string, handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), siteKey{}, site)))
	})
}

// accountOf normalises the name before it puts the site in front, where a leading space would no longer be trimmed.
func (v *visit) accountOf(typed string) string {
	site, hasSite := v.r.Context().Value(siteKey{}).(string)
	if !hasSite {
		return typed
	}
	name := v.Node.Plan().Account.AppendNormalized(nil, typed)
	if len(name) == 0 {
		return typed
	}
	return site + "/" + string(name)
}
