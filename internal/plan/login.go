package plan

import (
	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/policy"
)

// Login is a compiled [policy.Login].
type Login struct {
	policy.Login
	Scene   *Scene
	matcher *match.Matcher
}

// Logins returns those whose match, and whose scene's match, fits the request.
func (p *Plan) Logins(req *decision.Request) (logins []*Login) {
	if len(p.logins) == 0 {
		return nil
	}
	target := TargetOf(req)
	for _, login := range p.logins {
		if login.Scene.Matcher.Fits(&target) && login.matcher.Fits(&target) {
			logins = append(logins, login)
		}
	}
	return logins
}

// IsOwnPath reports whether the request surely went to the login itself. Another page
// that its globs also fit may answer like a success without checking any password.
func (l *Login) IsOwnPath(target string) bool {
	path := match.ParsePath(target)
	strict := l.PasswordField != "" || l.Format == policy.FormatXMLRPC
	if l.Match != nil && len(l.Match.Paths) > 0 {
		return l.matcher.FitsPathExactly(path, strict)
	}
	return l.Scene.Matcher.FitsPathExactly(path, strict)
}

// TargetOf returns what matches are compared with.
func TargetOf(req *decision.Request) match.Target {
	target := match.NewTarget(req.Method, req.Host, req.Path)
	target.Body = req.Body
	target.Prompted = req.Prompted
	target.Embedded = req.Embedded || target.Path.IsPicture()
	return target
}
