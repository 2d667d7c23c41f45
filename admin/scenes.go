package admin

import (
	"context"
	"maps"
	"slices"
	"time"
)

// Scenes is the policy in force on this node, as far as a form needs it for its choices.
type Scenes struct {
	Scenes []Scene `json:"scenes"`
}

// Scene is one of the policy's.
type Scene struct {
	Name  string `json:"name"`
	Rules []Rule `json:"rules"`
}

// Rule is one of the policy's. A trap has no limit.
type Rule struct {
	Name   string   `json:"name"`
	Limit  int      `json:"limit"`
	Window Duration `json:"window"`
	Shadow bool     `json:"shadow"`
}

// Scenes returns them by name.
func (s *Service) Scenes(context.Context) Scenes {
	p := s.node.Plan()
	var all Scenes
	for _, name := range slices.Sorted(maps.Keys(p.Scenes)) {
		scene := Scene{Name: name, Rules: []Rule{}}
		for _, r := range p.Scenes[name].Rules {
			scene.Rules = append(scene.Rules, Rule{r.Name, int(r.Limit), Duration(time.Duration(r.Window) * time.Millisecond), r.Shadow})
		}
		all.Scenes = append(all.Scenes, scene)
	}
	return all
}
