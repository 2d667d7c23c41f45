package page

import (
	"embed"
	"fmt"
	"io"
	"net/http"
	"regexp"
)

// Path is where a page loads its style and scripts from. It is one path, with the name in
// the query, so that a proxy can pass exactly it to the daemon and open no other route.
const Path = "/.iplock/page"

//go:embed web
var web embed.FS

// file is a style sheet or a script.
type file struct{ contentType, text string }

const (
	styleType  = "text/css; charset=utf-8"
	scriptType = "text/javascript; charset=utf-8"
)

var files = map[string]file{
	"page.css":     {styleType, source("page.css")},
	"wait.js":      script("wait.js"),
	"challenge.js": script("pbkdf2.js", "challenge.js"),
}

// script joins sources, since a page's copy can import nothing. The block keeps their names from an operator's scripts.
func script(names ...string) file {
	text := "'use strict';\n{\n"
	for _, name := range names {
		text += source(name)
	}
	return file{scriptType, text + "}\n"}
}

func source(name string) string {
	text, _ := web.ReadFile("web/" + name) // it is embedded
	return string(text)
}

// ServeFile answers a request for [Path], whose query has named the file.
func ServeFile(w http.ResponseWriter, name string) {
	header := w.Header()
	header.Set("Cache-Control", "no-store") // the next release's page needs its own
	header.Set("X-Content-Type-Options", "nosniff")
	file, exists := files[name]
	if !exists {
		http.Error(w, "There is no such file.", http.StatusNotFound)
		return
	}
	header.Set("Content-Type", file.contentType)
	w.WriteHeader(http.StatusOK)
	_, _ = io.WriteString(w, file.text) // the browser may have gone
}

// useCopy runs when a file has failed to load. It inserts the inline copy from the <template> just before the element.
const useCopy = "this.after(this.previousElementSibling.content)"

var indentation = regexp.MustCompile(`\n\s+`)

// tags returns the template that loads a file. A strict Content-Security-Policy allows only the file, and
// on some sites its path does not reach iplock. So the page can have a copy too, which runs only then.
func (f file) tags(name string, withCopy bool) string {
	load := `<script defer src="%s?file=%s" onerror="%s"></script>`
	inline := `<template><script>%s</script></template>`
	if f.contentType == styleType {
		load = `<link rel="stylesheet" href="%s?file=%s" onerror="%s">`
		inline = `<template><style>%s</style></template>`
	}
	if !withCopy {
		return fmt.Sprintf(load, Path, name, "")
	}
	// html/template drops the comments, which would swallow the code when nginx gets the page as one line.
	compact := indentation.ReplaceAllString(f.text, "\n")
	return fmt.Sprintf(inline, compact) + fmt.Sprintf(load, Path, name, useCopy)
}
