package plan

import (
	"reflect"

	"github.com/iplock/iplock/policy"
)

// isPlain reports whether a scene's rules only count each request once, and refuse past their own limits.
//
// It names the keys that a plain scene may have, so that a key added to the policy later makes a scene not plain.
func isPlain(scene policy.Scene) bool {
	plain := policy.Scene{Count: policy.Requests, Match: scene.Match, Outage: scene.Outage, Firewall: scene.Firewall, Charge: scene.Charge}
	for _, rule := range scene.Rules {
		plain.Rules = append(plain.Rules, policy.Rule{
			Name: rule.Name, By: rule.By, Match: rule.Match,
			Algorithm: rule.Algorithm, Limit: rule.Limit, Window: rule.Window, Burst: rule.Burst,
			Ban: rule.Ban, BanScope: rule.BanScope, Rolling: rule.Rolling, Review: rule.Review, Forget: rule.Forget,
		})
	}
	return reflect.DeepEqual(scene, plain)
}
