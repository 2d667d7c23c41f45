// Package console holds the operator's pages. They are static, and call the admin API.
package console

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed web
var files embed.FS

// Trusted Types make the browser refuse any way of turning text into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Handler serves the pages, and leaves every other path to the API.
func Handler(api http.Handler) http.Handler {
	web, _ := fs.Sub(files, "web") // the name is valid
	pages := http.FileServerFS(web)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		if info, err := fs.Stat(web, strings.TrimPrefix(r.URL.Path, "/")); r.URL.Path != "/" && (err != nil || info.IsDir()) {
			api.ServeHTTP(w, r)
			return
		}
		header.Set("Cache-Control", "no-cache")
		pages.ServeHTTP(w, r)
	})
}
