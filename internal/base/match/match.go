// Package match decides which HTTP traffic a scene or a rule applies to.
//
// It is loose about what it counts and strict about what it exempts, so no
// spelling of a path slips past a rule.
package match

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/policy"
)

// Target is what is known of a request. Any part may be missing.
type Target struct {
	Method string
	Host   string
	Path   Path
	// RawTarget is the path with its query, as it was sent.
	RawTarget string
	// Body is nil where the body cannot be seen, as behind forward auth.
	Body *payload.Payload
	// Prompted means that a page led to the request, or that it carries credentials.
	Prompted bool
	// Embedded means that anyone's page could have caused the request.
	Embedded bool
	Status   int // 0 before there is a response
}

// NewTarget normalises the parts of a request.
func NewTarget(method, host, target string) Target {
	return Target{Method: method, Host: HostOf(host), Path: ParsePath(target), RawTarget: target}
}

// HostOf returns a Host header's name in the one spelling that is compared.
func HostOf(header string) string {
	if i := strings.LastIndexByte(header, ':'); i > strings.LastIndexByte(header, ']') {
		header = header[:i]
	}
	return strings.ToLower(strings.TrimSuffix(header, "."))
}

// IsUnknown reports whether every part is missing, so that [Matcher.FitsAsFarAsKnown] need not be asked.
func (t *Target) IsUnknown() bool {
	return t.Method == "" && t.Host == "" && t.RawTarget == "" && t.Path.Clean == "" && t.Status == 0
}

// IsUnprompted reports whether nothing but the client's own wish explains the request.
func (t *Target) IsUnprompted() bool { return !t.Prompted && !t.Embedded }

// Matcher is a compiled [policy.Match]. The nil Matcher fits everything.
type Matcher struct {
	paths, except  Globs
	exceptAsTyped  Globs
	pathsAsTyped   Globs
	methods, hosts []string
	exceptMethods  []string
	statuses       []int
	unprompted     bool
	embedded       *bool         // nil for either
	values         *valueMatcher // nil if no query or field is named
}

// Compile expects a validated match.
func Compile(m *policy.Match) *Matcher {
	if m == nil {
		return nil
	}
	compiled := &Matcher{
		paths: CompileGlobs(m.Paths), except: CompileGlobs(m.Except), exceptAsTyped: slices.Clone(m.Except), pathsAsTyped: slices.Clone(m.Paths),
		methods: slices.Clone(m.Methods), exceptMethods: slices.Clone(m.ExceptMethods), statuses: slices.Clone(m.Status),
		unprompted: m.Unprompted, embedded: m.Embedded, values: compileValues(m),
	}
	for _, host := range m.Hosts {
		compiled.hosts = append(compiled.hosts, HostOf(host))
	}
	return compiled
}

// Fits reports whether the target is among the matched traffic. A missing method is GET.
func (m *Matcher) Fits(t *Target) bool { return m == nil || m.fits(t, false) }

// FitsAsFarAsKnown is Fits for a scene called by name: a part that the caller left out fits.
func (m *Matcher) FitsAsFarAsKnown(t *Target) bool { return m == nil || m.fits(t, true) }

func (m *Matcher) fits(t *Target, missingFits bool) bool {
	return (t.Status == 0 || len(m.statuses) == 0 || policy.HasStatus(m.statuses, t.Status)) &&
		(t.Status == 0 || !m.unprompted || t.IsUnprompted()) &&
		(m.embedded == nil || *m.embedded == t.Embedded) &&
		(missingFits && t.Method == "" || m.fitsMethod(t.Method)) &&
		(missingFits && t.Host == "" || m.fitsHost(t.Host)) &&
		(missingFits && t.Path.Clean == "" || m.fitsPath(t.Path)) &&
		(m.values == nil || missingFits && t.RawTarget == "" || m.values.fits(t))
}

// FitsPathExactly reports whether the path is spelled as one of the globs is, so that
// the application surely routes it there. With strict, a glob that has ** does not count.
func (m *Matcher) FitsPathExactly(p Path, strict bool) bool {
	if m == nil || len(m.paths) == 0 {
		return true
	}
	sent := strings.TrimSuffix(p.raw, "/")
	if strings.ToLower(payload.Unescape(sent)) != strings.TrimSuffix(p.Clean, "/") {
		return false
	}
	return slices.ContainsFunc(m.pathsAsTyped, func(glob string) bool {
		if strict && strings.Contains(glob, "**") {
			return false
		}
		return doublestar.MatchUnvalidated(strings.TrimSuffix(glob, "/"), sent)
	})
}

func (m *Matcher) fitsMethod(method string) bool {
	if method == "" {
		method = "GET"
	}
	same := func(listed string) bool { return strings.EqualFold(listed, method) }
	return (len(m.methods) == 0 || slices.ContainsFunc(m.methods, same)) && !slices.ContainsFunc(m.exceptMethods, same)
}

func (m *Matcher) fitsHost(host string) bool {
	return len(m.hosts) == 0 || slices.ContainsFunc(m.hosts, func(want string) bool {
		parent, wild := strings.CutPrefix(want, "*")
		return host == want || wild && strings.HasSuffix(host, parent)
	})
}

func (m *Matcher) fitsPath(p Path) bool {
	if m.exceptAsTyped.Fit(p.raw) && m.except.Fit(p.Clean) {
		return false
	}
	if len(m.paths) == 0 || m.paths.Fit(p.Clean) {
		return true
	}
	return p.unresolved != p.Clean && m.paths.Fit(p.unresolved)
}

// Globs are path patterns.
type Globs []string

// CompileGlobs brings patterns into the form of [Path.Clean].
func CompileGlobs(patterns []string) Globs {
	var globs Globs
	for _, pattern := range patterns {
		globs = append(globs, ParsePath(pattern).Clean)
	}
	return globs
}

// Fit reports whether any pattern fits the path.
func (g Globs) Fit(path string) bool {
	return path != "" && slices.ContainsFunc(g, func(glob string) bool {
		literal, rest, wild := strings.Cut(glob, "*")
		if !wild {
			return path == glob
		}
		// Most paths are settled by the literal start alone.
		if rest == "*" && strings.HasSuffix(literal, "/") {
			return strings.HasPrefix(path, literal) || path == literal[:len(literal)-1]
		}
		return doublestar.MatchUnvalidated(glob, path)
	})
}
