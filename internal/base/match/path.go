package match

import (
	"path"
	"strings"

	"github.com/iplock/iplock/internal/base/payload"
)

// MaxPath is the longest path that callers may pass.
const MaxPath = 16 << 10

// Path is a request's path in the forms that applications may take it for.
type Path struct {
	// Clean is decoded and in lower case, without ;parameters, dot segments or extra slashes.
	Clean string
	// unresolved still has its dot segments, for applications that route on them as they are.
	unresolved string
	// raw is the path as it was sent.
	raw string
}

// ParsePath reads a request target, query and all. The empty target is no path.
func ParsePath(target string) Path {
	if target == "" {
		return Path{}
	}
	if end := strings.IndexAny(target, "?#"); end >= 0 {
		target = target[:end]
	}
	target = withoutOrigin(target)
	unresolved := strings.ToLower(target)
	if !strings.HasPrefix(target, "/") || strings.ContainsAny(target, `%;\ `) || strings.Contains(target, "//") {
		unresolved = joinSegments(strings.ToLower(payload.Unescape(target)))
	}
	return Path{Clean: path.Clean(unresolved), unresolved: unresolved, raw: target}
}

// withoutOrigin takes the scheme and the host off an absolute target. Go's server accepts http:/login too.
func withoutOrigin(target string) string {
	if strings.HasPrefix(target, "/") {
		return target
	}
	scheme, rest, ok := strings.Cut(target, ":")
	if !ok || strings.Contains(scheme, "/") {
		return target
	}
	if host, ok := strings.CutPrefix(rest, "//"); ok {
		return host[strings.IndexByte(host+"/", '/'):]
	}
	return rest
}

func joinSegments(text string) string {
	var b strings.Builder
	for segment := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' || r == '\\' }) {
		segment, _, _ = strings.Cut(segment, ";")
		segment = strings.TrimRightFunc(segment, func(r rune) bool { return r <= ' ' })
		if segment != "" {
			b.WriteString("/" + segment)
		}
	}
	if b.Len() == 0 {
		return "/"
	}
	return b.String()
}

// IsPicture reports whether the path names a picture's file. That of /a.php/b.png does not: it runs a script.
func (p Path) IsPicture() bool {
	folder, name := path.Split(p.Clean)
	switch path.Ext(name) {
	case ".avif", ".gif", ".ico", ".jpeg", ".jpg", ".png", ".svg", ".webp":
		return !strings.Contains(folder, ".")
	}
	return false
}

// Route is the path with its ids blanked, such as /authors/*/image, or empty if it has none.
func (p Path) Route() string {
	if !strings.ContainsAny(p.Clean, digits) {
		return ""
	}
	segments := strings.Split(p.Clean, "/")
	hasID := false
	for i, segment := range segments {
		if strings.ContainsAny(segment, digits) && strings.Trim(segment, digits+"abcdef-") == "" {
			segments[i] = "*"
			hasID = true
		}
	}
	if !hasID {
		return ""
	}
	return strings.Join(segments, "/")
}

const digits = "0123456789"
