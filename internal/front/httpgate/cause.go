package httpgate

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/iplock/iplock/internal/decision"
)

// NoteCause fills in what the headers say of why a request was made. It needs the request's host.
func NoteCause(req *decision.Request, header http.Header) {
	req.Prompted = isPrompted(header)
	req.Embedded = isPicture(header) || isPartOfForeignPage(header, req.Host)
}

// isPrompted reports whether a page led to the request, or it carries credentials. A scanner's
// usually has neither. Sec-Fetch-Site tells of a page even where that hides its address.
func isPrompted(header http.Header) bool {
	site := first(header, "Sec-Fetch-Site")
	isFromPage := site != "" && site != "none"
	return isFromPage || len(header["Referer"]) > 0 || len(header["Authorization"]) > 0
}

// isPicture also takes sound and film: any of them can be in a forum's post.
// Over plain HTTP a browser sends no Sec-Fetch headers, and only Accept tells.
func isPicture(header http.Header) bool {
	switch first(header, "Sec-Fetch-Dest") {
	case "image", "audio", "video":
		return true
	}
	return strings.HasPrefix(first(header, "Accept"), "image/")
}

// isPartOfForeignPage is false for a link from another site, which the visitor has followed.
func isPartOfForeignPage(header http.Header, host string) bool {
	if site := first(header, "Sec-Fetch-Site"); site != "" {
		return site == "cross-site" && first(header, "Sec-Fetch-Dest") != "document"
	}
	referer := first(header, "Referer")
	if referer == "" || host == "" || wantsPage(header) {
		return false
	}
	page, err := url.Parse(referer)
	own := url.URL{Host: host}
	return err == nil && page.Host != "" && !strings.EqualFold(page.Hostname(), own.Hostname())
}

func wantsPage(header http.Header) bool {
	return strings.Contains(first(header, "Accept"), "text/html")
}

// first is [http.Header.Get] for a name that is canonical already, which spares every request that step.
func first(header http.Header, name string) string {
	if lines := header[name]; len(lines) > 0 {
		return lines[0]
	}
	return ""
}
