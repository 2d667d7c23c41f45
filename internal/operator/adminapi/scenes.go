package adminapi

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/policy"
)

// Scenes is the policy in force on this node, as far as a form needs it for its choices.
type Scenes struct {
	Scenes []Scene `json:"scenes"`
}

// Scene is one of the policy's.
type Scene struct {
	Name  string `json:"name"`
	Rules []Rule `json:"rules"`
	// CallSite means that an application's calls define it. A scene of the same name in the policy would override it.
	CallSite bool `json:"call_site,omitempty"`
}

// Rule is one of the policy's. A trap has no limit.
type Rule struct {
	Name   string   `json:"name"`
	By     []string `json:"by"`
	Limit  int      `json:"limit"`
	Window Duration `json:"window,omitzero"`
	// Per is the window in words: "in 15m", "a month" or "at once".
	Per    string `json:"per"`
	Shadow bool   `json:"shadow"`
}

// Scenes returns them by name.
func (s *Service) Scenes(context.Context) Scenes {
	p := s.node.Plan()
	var all Scenes
	for _, name := range slices.Sorted(maps.Keys(p.Scenes)) {
		_, isInPolicy := p.Source.Scenes[name]
		scene := Scene{Name: name, Rules: []Rule{}, CallSite: !isInPolicy}
		for _, r := range p.Scenes[name].Rules {
			scene.Rules = append(scene.Rules, Rule{r.Name, namesOf(r.By), int(r.Limit), windowOf(r), perOf(r), r.Shadow})
		}
		all.Scenes = append(all.Scenes, scene)
	}
	return all
}

func namesOf(fields []plan.Field) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

// windowOf is zero for a rule that has none.
func windowOf(r *plan.Rule) Duration {
	if r.Calendar != nil {
		return 0
	}
	return Duration(time.Duration(r.Window) * time.Millisecond)
}

func perOf(r *plan.Rule) string {
	switch {
	case r.Calendar != nil:
		return "a " + string(r.Calendar.Unit)
	case r.Scene.Count == policy.Concurrent:
		return "at once"
	}
	return "in " + windowOf(r).String()
}
