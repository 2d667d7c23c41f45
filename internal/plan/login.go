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

// TargetOf returns what matches are compared with.
func TargetOf(req *decision.Request) match.Target {
	target := match.NewTarget(req.Method, req.Host, req.Path)
	target.Body = req.Body
	target.Prompted = req.Prompted
	return target
}
