package httpgate

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// provenanceHeaders are those by which an application tells a forged request.
var provenanceHeaders = []string{"Origin", "Referer", "Sec-Fetch-Site", "Sec-Fetch-User"}

// provenance is how a form from another site looked. The challenge's page sends it again as this site's
// own, and with the cookies that SameSite had held back. That must not launder a forged form.
type provenance struct {
	Headers map[string]string `json:"headers"`
	// Cookies has only the names, since the page's scripts can read this.
	Cookies []string `json:"cookies"`
}

// isOwnFormPost reports whether a page of this site posted the request.
func isOwnFormPost(r *http.Request) bool {
	if r.Method != http.MethodPost {
		return false
	}
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site == "same-origin"
	}
	return senderOf(r) == r.Host
}

// senderOf returns the host whose page posted the request, or "" if the browser does not say.
func senderOf(r *http.Request) string {
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil {
		return ""
	}
	return origin.Host
}

func provenanceOf(r *http.Request) *provenance {
	p := &provenance{Headers: map[string]string{}}
	for _, name := range provenanceHeaders {
		p.Headers[name] = r.Header.Get(name)
	}
	for _, cookie := range cookiesOf(r.Header) {
		p.Cookies = append(p.Cookies, nameOf(cookie))
	}
	return p
}

// restore makes the headers say again what they said before the challenge. Only its solution is new.
func (p *provenance) restore(header http.Header) {
	for _, name := range provenanceHeaders {
		header.Del(name)
		if value := p.Headers[name]; value != "" {
			header.Set(name, value)
		}
	}
	kept := slices.DeleteFunc(cookiesOf(header), func(cookie string) bool {
		name := nameOf(cookie)
		return name != solutionCookie && !slices.Contains(p.Cookies, name)
	})
	header.Set("Cookie", strings.Join(kept, "; "))
}

// cookiesOf returns each "name=value" as it was sent. net/http would drop those that it finds odd, such as JSON.
func cookiesOf(header http.Header) (cookies []string) {
	for _, line := range header["Cookie"] {
		for cookie := range strings.SplitSeq(line, ";") {
			cookies = append(cookies, strings.TrimSpace(cookie))
		}
	}
	return cookies
}

// nameOf is empty for a cookie that is only a value.
func nameOf(cookie string) string {
	name, _, hasName := strings.Cut(cookie, "=")
	if !hasName {
		return ""
	}
	return name
}
