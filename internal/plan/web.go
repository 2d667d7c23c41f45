package plan

import (
	"slices"

	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/policy"
)

// usualWebPorts are closed by the web bans of a scene that names no ports.
var usualWebPorts = []int{80, 443}

// reachOf keeps a web ban within its evidence: a rule that counts only embedded requests refuses only those.
func reachOf(scene *Scene, source policy.Rule) entries.Reach {
	switch {
	case source.BanScope != policy.BanWeb:
		return entries.Everywhere
	case picksEmbedded(source.Match) || picksEmbedded(scene.Match):
		return entries.Embedded
	}
	return entries.Web
}

func picksEmbedded(m *policy.Match) bool { return m != nil && m.Embedded != nil && *m.Embedded }

// BansOnWeb reports whether one of the scene's rules has ban_scope web.
func (s *Scene) BansOnWeb() bool {
	return slices.ContainsFunc(s.Rules, func(r *Rule) bool { return r.Reach != entries.Everywhere })
}

func (s *Scene) takesHTTP() bool { return s.Match != nil || len(s.Logins) > 0 }

// findWeb sets WebPorts, and marks as OffWeb the scenes that take no HTTP and have only other ports.
func (p *Plan) findWeb() {
	for _, scene := range p.Scenes {
		switch {
		case !scene.BansOnWeb():
		case scene.Ports == nil:
			p.WebPorts = append(p.WebPorts, usualWebPorts...)
		default:
			p.WebPorts = append(p.WebPorts, scene.Ports...)
		}
	}
	if p.WebPorts == nil { // a ban outlasts its rule
		p.WebPorts = slices.Clone(usualWebPorts)
	}
	slices.Sort(p.WebPorts)
	p.WebPorts = slices.Compact(p.WebPorts)

	isWebPort := func(port int) bool {
		_, isListed := slices.BinarySearch(p.WebPorts, port)
		return isListed || slices.Contains(usualWebPorts, port)
	}
	for _, scene := range p.Scenes {
		scene.OffWeb = scene.Ports != nil && !scene.takesHTTP() && !slices.ContainsFunc(scene.Ports, isWebPort)
	}
}

// ReachOf returns what a ban refuses. One that was made to hold everywhere narrows when its rule does.
func (p *Plan) ReachOf(ban *entries.Entry) entries.Reach {
	if rule := p.Rule(ban.Scene, ban.Rule); rule != nil && ban.Reach == entries.Everywhere {
		return rule.Reach
	}
	return ban.Reach
}

// IsOffWeb is false for a scene that the policy no longer has.
func (p *Plan) IsOffWeb(scene string) bool { return p.Scenes[scene] != nil && p.Scenes[scene].OffWeb }
