package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/policy"
)

// Warning is about one rule, or with a Rule such as "logins[1]" about a login's description.
type Warning struct{ Scene, Rule, Message string }

// Warnings expects a valid policy.
func Warnings(p policy.Policy) (warnings []Warning) {
	for _, name := range slices.Sorted(maps.Keys(p.Scenes)) {
		scene := p.Scenes[name]
		warnings = append(warnings, loginWarnings(name, scene)...)
		for i, r := range scene.Rules {
			messages := []string{
				outOfScene(scene, r), preempted(scene, i), withoutSource(p, scene, r), shortBan(r), lockout(scene, r), spentByChallenge(scene, r),
				chosenLimit(p, r), limitWithoutSource(p, scene, r), unpayable(scene, r), withoutGeo(p, r), beyondWeb(scene, r),
			}
			for _, message := range messages {
				if message != "" {
					warnings = append(warnings, Warning{name, r.Name, message})
				}
			}
		}
	}
	return warnings
}

func outOfScene(scene policy.Scene, r policy.Rule) string {
	outer, inner := scene.Match, r.Match
	if outer == nil || inner == nil {
		return ""
	}
	if apart(outer.Methods, inner.Methods, strings.EqualFold) || apart(outer.Status, inner.Status, statusesMeet) ||
		apart(outer.Paths, inner.Paths, globsMayMeet) || apart(outer.Hosts, inner.Hosts, hostsMayMeet) ||
		len(inner.Paths) > 0 && !slices.ContainsFunc(inner.Paths, func(path string) bool { return !slices.Contains(outer.Except, path) }) {
		return "it can never fire: nothing fits both its match and the scene's"
	}
	return ""
}

// apart reports whether both lists are given, and nothing in one meets anything in the other.
func apart[T any](outer, inner []T, meet func(a, b T) bool) bool {
	return len(outer) > 0 && len(inner) > 0 && !slices.ContainsFunc(outer, func(a T) bool {
		return slices.ContainsFunc(inner, func(b T) bool { return meet(a, b) })
	})
}

func globsMayMeet(a, b string) bool {
	globs := match.CompileGlobs([]string{a, b})
	startA, _, wildA := strings.Cut(globs[0], "*")
	startB, _, wildB := strings.Cut(globs[1], "*")
	if wildA && wildB {
		return strings.HasPrefix(startA, startB) || strings.HasPrefix(startB, startA)
	}
	return globs[:1].Fit(globs[1]) || globs[1:].Fit(globs[0])
}

// statusesMeet takes codes and classes.
func statusesMeet(a, b int) bool { return a == b || a == b/100 || b == a/100 }

func hostsMayMeet(a, b string) bool { return strings.EqualFold(a, b) || strings.Contains(a+b, "*") }

// limitsEveryEvent reports whether the rule counts each event of its scene, and refuses past its limit.
func limitsEveryEvent(r policy.Rule) bool {
	countsAll := r.Match == nil && r.Distinct == ""
	return countsAll && refuses(r) && !r.Shadow
}

// hasOneLimit reports whether the rule has a window, and the same limit in it for every subject.
func hasOneLimit(r policy.Rule) bool {
	return r.Window > 0 && len(r.LimitBy) == 0 && len(r.LimitFor) == 0
}

// holdsAllOf reports whether each event that r counts is held to the other rule's limit too.
func holdsAllOf(other, r policy.Rule) bool {
	if !limitsEveryEvent(other) || !hasOneLimit(other) || other.Trap {
		return false
	}
	isWider := isSubset(other.By, r.By) && slices.Contains(other.By, policy.ByAccount) == slices.Contains(r.By, policy.ByAccount)
	isClearedSooner := r.KeepOnSuccess && !other.KeepOnSuccess
	return isWider && !isClearedSooner && isSubset(other.Exempt, r.Exempt)
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

// preempted finds a rule that holds the same subjects below this one's limit.
func preempted(scene policy.Scene, i int) string {
	r, others := scene.Rules[i], scene.Rules[:i]
	needed := r.Limit + 1
	if scene.Count != policy.Requests { // here every rule refuses before any counts
		others = slices.Delete(slices.Clone(scene.Rules), i, i+1)
		needed = r.Limit
	}
	if !hasOneLimit(r) || r.Share != 0 || r.Algorithm == policy.Bucket {
		return ""
	}
	for _, other := range others {
		if holdsAllOf(other, r) && admitted(other, r) < needed {
			return fmt.Sprintf("it can never fire: the rule %s lets at most %d through in its window", other.Name, admitted(other, r))
		}
	}
	return ""
}

func withoutSource(p policy.Policy, scene policy.Scene, r policy.Rule) string {
	for _, name := range append(slices.Clone(r.By), r.Distinct) {
		a, declared := p.Attributes[name]
		if a.From != "" {
			name = a.From
			a, declared = p.Attributes[name]
		}
		supplied := slices.Contains([]string{"", policy.ByIP, policy.BySubnet, policy.ByPath, policy.ByScene}, name) ||
			(name == policy.ByAccount || name == policy.ByGuess) && scene.Count == policy.Failures || isGeo(name) && !declared
		if scene.Match != nil && !supplied && !isFromClient(a) {
			return fmt.Sprintf("it can never fire on HTTP traffic unless the program supplies %s: give attributes.%[1]s a header, cookie, query or field", name)
		}
	}
	return ""
}

func refuses(r policy.Rule) bool {
	return r.Share == 0 && (r.Action == "" || r.Action == policy.ActionDeny)
}

func shortBan(r policy.Rule) string {
	if len(r.Ban) == 0 || slices.Min(r.Ban) >= r.Window || r.Trap {
		return ""
	}
	if g := GuessesOf(r); g.IntoBans <= g.Patient { // the ladder's later steps make up for it
		return ""
	}
	return fmt.Sprintf("its ban of %s is shorter than its window of %s, and a ban clears the count: being banned is quicker than waiting",
		policy.FormatDuration(slices.Min(r.Ban)), policy.FormatDuration(r.Window))
}

func lockout(scene policy.Scene, r policy.Rule) string {
	if scene.Completes != "" { // only someone who has the password gets that far
		return ""
	}
	sparesKnown := scene.Familiar != nil && (r.By[0] == policy.ByScene || slices.Contains(r.By, policy.ByAccount))
	locksLogins := scene.Count == policy.Failures && refuses(r)
	hitsTheAttacker := r.Distinct == policy.ByAccount || slices.Contains(r.By, policy.ByIP) || slices.Contains(r.By, policy.BySubnet)
	if !locksLogins || sparesKnown || hitsTheAttacker {
		return ""
	}
	victim := "a victim"
	if r.By[0] == policy.ByScene {
		victim = "everyone"
	}
	warning := fmt.Sprintf("%s can be kept locked out by anyone who sends %d wrong guesses a day", victim, GuessesOf(r).IntoBans)
	if scene.Devices != nil && (r.By[0] == policy.ByScene || slices.Contains(r.By, policy.ByAccount)) {
		return warning + ", except on a known device: add familiar: {} for those without cookies"
	}
	return warning + ": add familiar: {} and devices: {} to the scene, or use action: challenge"
}

func spentByChallenge(scene policy.Scene, r policy.Rule) string {
	challenges := slices.ContainsFunc(scene.Rules, func(other policy.Rule) bool { return other.Action == policy.ActionChallenge })
	chargesChallenged := challenges && scene.Count == policy.Requests && scene.Charge != policy.ChargeAllowed
	if !chargesChallenged || r.Action == policy.ActionChallenge || max(r.Limit, r.Burst) != 1 {
		return ""
	}
	return "it admits one request, and a challenged one uses that up, so the retry is refused: move it to a scene that you check afterwards"
}

func beyondWeb(scene policy.Scene, r policy.Rule) string {
	if r.BanScope != policy.BanAll || !r.Trap && scene.Count != policy.Responses {
		return ""
	}
	return "a few web requests close ssh and mail too, and no challenge clears the ban: use ban_scope: web"
}
