// Package rest serves typed JSON routes and describes them in OpenAPI.
package rest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// maxDrained bytes of a body that is too large are read and dropped, since many
// clients read no answer until they have sent everything.
const maxDrained = 32 << 20

// API is a set of routes.
type API struct {
	mux     *http.ServeMux
	doc     document
	maxBody int64
}

// New returns an API that takes bodies of up to maxBody bytes and serves its description at docPath.
func New(title, docPath string, maxBody int64) *API {
	a := &API{mux: http.NewServeMux(), doc: newDocument(title), maxBody: maxBody}
	a.mux.HandleFunc("GET "+docPath, func(w http.ResponseWriter, _ *http.Request) { WriteJSON(w, http.StatusOK, a.doc) })
	return a
}

// Route says where a handler is served, and who may call it.
type Route struct {
	Method, Path string
	Summary      string
	// TextType is the media type of a route that answers text. The default is text/plain.
	TextType string
	// MaxBody, if set, replaces the API's.
	MaxBody int64
	// Authorize is nil for a public route. It may return a request that names the caller.
	Authorize func(*http.Request) (*http.Request, error)
}

// Handle adds a route. In is read from the JSON body or, for GET, from the query.
func Handle[In, Out any](a *API, route Route, handle func(*http.Request, *In) (Out, error)) {
	describe[In, Out](&a.doc, route)
	sameOrigin := http.NewCrossOriginProtection()
	serve := func(w http.ResponseWriter, r *http.Request) (out Out, err error) {
		if sameOrigin.Check(r) != nil {
			return out, &Problem{Status: http.StatusForbidden, Detail: "a page of another site may not call this route"}
		}
		if route.Authorize != nil {
			if r, err = route.Authorize(r); err != nil {
				return out, err
			}
		}
		var in In
		if route.Method == http.MethodGet {
			err = readQuery(r.URL.Query(), &in)
		} else {
			err = readBody(w, r, cmp.Or(route.MaxBody, a.maxBody), &in)
		}
		if err != nil {
			return out, err
		}
		return handle(r, &in)
	}
	a.mux.HandleFunc(route.Method+" "+route.Path, func(w http.ResponseWriter, r *http.Request) {
		r = withExchange(w, r)
		if out, err := serve(w, r); err != nil {
			WriteProblem(w, err)
		} else {
			WriteJSON(w, http.StatusOK, out)
		}
	})
}

// HandleText adds a route that answers text, and 304 to a caller that has it already.
func (a *API) HandleText(route Route, handle func(*http.Request) (string, error)) {
	describe[struct{}, string](&a.doc, route)
	textType := cmp.Or(route.TextType, "text/plain")
	a.doc.Paths[route.Path]["get"].Responses["200"] = bodyOf("The answer.", textType, schemaOf[string]())
	a.mux.HandleFunc(route.Method+" "+route.Path, func(w http.ResponseWriter, r *http.Request) {
		text := ""
		r, err := route.Authorize(r)
		if err == nil {
			text, err = handle(r)
		}
		if err != nil {
			WriteProblem(w, err)
			return
		}
		w.Header().Set("Content-Type", textType+"; charset=utf-8")
		w.Header().Set("Cache-Control", "private, no-cache")
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(text))))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
	})
}

// SetCookie adds a cookie to the answer of a route.
func SetCookie(r *http.Request, cookie *http.Cookie) {
	if w, ok := r.Context().Value(exchangeKey{}).(http.ResponseWriter); ok {
		http.SetCookie(w, cookie)
	}
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, pattern := a.mux.Handler(r); pattern != "" {
		a.mux.ServeHTTP(w, r)
		return
	}
	problem := &Problem{Status: http.StatusNotFound, Detail: "there is no such route"}
	for method := range a.doc.Paths[r.URL.Path] {
		w.Header().Add("Allow", strings.ToUpper(method))
		problem = &Problem{Status: http.StatusMethodNotAllowed, Detail: "use " + strings.Join(w.Header().Values("Allow"), " or ")}
	}
	WriteProblem(w, problem)
}

func readBody[In any](w http.ResponseWriter, r *http.Request, limit int64, in *In) error {
	if r.ContentLength > limit {
		if r.Header.Get("Expect") == "" && r.ContentLength <= maxDrained {
			_, _ = io.Copy(io.Discard, r.Body) // the refusal stands either way
		}
		return bodyProblem(&http.MaxBytesError{Limit: limit})
	}
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, limit))
	decoder.DisallowUnknownFields() // a misspelled "account" must not switch the account rules off
	if err := decoder.Decode(in); err != nil {
		return bodyProblem(err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return bodyProblem(errors.New("there is more after the object"))
	}
	return nil
}

// WriteJSON writes an answer that is never cached.
func WriteJSON[T any](w http.ResponseWriter, status int, body T) {
	write(w, "application/json", status, body)
}

func write[T any](w http.ResponseWriter, contentType string, status int, body T) {
	header := w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone, and nobody is left to tell
}
