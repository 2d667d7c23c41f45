package nodes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/finding"
)

// minSkips keeps one odd call from making a finding.
const minSkips = 3

// Diagnose follows the chain from the logs to the firewall, across all the nodes: what feeds one node feeds the site.
func Diagnose(byID map[string]Report) (findings []finding.Finding) {
	reports := slices.SortedFunc(maps.Values(byID), func(a, b Report) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Age, b.Age)) })
	for _, report := range reports {
		findings = append(findings, diagnoseNode(&report)...)
	}
	helpers := latestHelpers(reports)
	for _, helper := range helpers {
		findings = append(findings, diagnoseHelper(helper))
	}
	scenes := mergeScenes(reports)
	return slices.Concat(findings, diagnoseScenes(scenes, helpers), diagnoseRules(scenes))
}

func diagnoseNode(report *Report) (findings []finding.Finding) {
	if report.Stopped {
		return nil
	}
	if !report.Running() {
		message := fmt.Sprintf("%s is lost. It stopped, or lost Redis, %v ago", report.Name, report.Age.Round(time.Second))
		return []finding.Finding{{Severity: finding.Warning, Topic: "node", Message: message}}
	}
	for _, problem := range report.Problems() {
		findings = append(findings, finding.Finding{Severity: finding.Warning, Topic: "node", Message: report.Name + ": " + problem})
	}
	if findings == nil && report.Outage == "" {
		return []finding.Finding{{Severity: finding.Fine, Topic: "node", Message: report.Name + " reports nothing wrong"}}
	}
	return findings
}

// latestHelpers has each helper as the running node that heard it last knows it.
func latestHelpers(reports []Report) []Helper {
	byID := map[string]Helper{}
	for _, report := range reports {
		if !report.Running() {
			continue
		}
		for _, helper := range report.Helpers {
			if other, known := byID[helper.ID()]; !known || helper.Silence < other.Silence {
				byID[helper.ID()] = helper
			}
		}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b Helper) int { return cmp.Compare(a.ID(), b.ID()) })
}

func diagnoseHelper(h Helper) finding.Finding {
	f := finding.Finding{Severity: finding.Fine, Topic: string(h.Kind)}
	name := h.Name()
	if h.Host != "" {
		name += " on " + h.Host
	}
	switch {
	case h.Kind == Router:
		f.Message = fmt.Sprintf("the list of blocks for %s was fetched %v ago", cmp.Or(h.Source, "every port"), h.Silence.Round(time.Second))
	case h.IsGone():
		f.Severity = finding.Problem
		f.Message = name + " has stopped, so new bans keep nobody from connecting"
		if h.Kind == Watch {
			f.Message = name + " has stopped, so nobody reads " + h.Source
		}
		f.Fix = "start it again; its own log says why it ended"
	case h.Kind == Watch || h.Problem != "": // the node's warnings have the problem
		f.Message = strings.TrimSuffix(name+" is running: "+h.Source, ": ")
	default:
		f.Message = name + " is in step"
	}
	return f
}

// mergeScenes joins the running nodes' scenes. A scene counts as fed even if only a stopped node had its events.
func mergeScenes(reports []Report) []SceneUse {
	byName := map[string]SceneUse{}
	fed := map[string]bool{}
	for _, report := range reports {
		for _, use := range report.Scenes {
			fed[use.Name] = fed[use.Name] || use.Fed
			if report.Running() {
				use.Rules = slices.Concat(byName[use.Name].Rules, use.Rules)
				byName[use.Name] = use
			}
		}
	}
	scenes := slices.SortedFunc(maps.Values(byName), func(a, b SceneUse) int { return cmp.Compare(a.Name, b.Name) })
	for i := range scenes {
		scenes[i].Fed = fed[scenes[i].Name]
	}
	return scenes
}

func diagnoseScenes(scenes []SceneUse, helpers []Helper) (findings []finding.Finding) {
	has := func(kind HelperKind) bool {
		return slices.ContainsFunc(helpers, func(h Helper) bool { return h.Kind == kind })
	}
	var unfed, unwatched, withPorts []string
	for _, scene := range scenes {
		isFetched := slices.ContainsFunc(helpers, func(h Helper) bool { return h.Kind == Router && h.Source == scene.Name })
		if scene.HasPorts && !isFetched {
			withPorts = append(withPorts, scene.Name)
		}
		switch {
		case scene.Fed:
		case scene.HasPorts && !has(Watch):
			unwatched = append(unwatched, scene.Name)
		default:
			unfed = append(unfed, scene.Name)
		}
	}
	warn := func(names []string, topic, message, fix string) {
		if len(names) > 0 {
			findings = append(findings, finding.Finding{Severity: finding.Warning, Topic: topic, Message: message + strings.Join(names, ", "), Fix: fix})
		}
	}
	const orRemove = ", or remove the scenes that you do not use"
	warn(unwatched, "watch", "no log is followed, and nothing else has fed these scenes: ", "add their logs to the config's sources, or start iplock watch"+orRemove)
	if !has(Firewall) {
		warn(withPorts, "firewall", "no iplock firewall is running, so the bans of these scenes close no port: ", "start it"+orRemove)
	}
	warn(unfed, "scene", "these scenes have had no event lately, and so have guarded nothing: ", "send them their requests, logins or logs"+orRemove)
	return findings
}

func diagnoseRules(scenes []SceneUse) (findings []finding.Finding) {
	for _, scene := range scenes {
		byName := map[string]RuleUse{}
		for _, rule := range scene.Rules {
			rule.Skipped += byName[rule.Name].Skipped
			rule.Applied = rule.Applied || byName[rule.Name].Applied
			byName[rule.Name] = rule
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			if rule := byName[name]; !rule.Applied && rule.Skipped >= minSkips {
				findings = append(findings, finding.Finding{
					Severity: finding.Warning, Topic: "rule",
					Message: fmt.Sprintf("%s/%s is always skipped: none of its %d events had %s", scene.Name, name, rule.Skipped, strings.Join(rule.Needs, " and ")),
					Fix:     "send that value, or mend its name in the policy",
				})
			}
		}
	}
	return findings
}
