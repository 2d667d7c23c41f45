// Package jails turns fail2ban's jails into a config and a policy.
package jails

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/config"
	"github.com/iplock/iplock/internal/logs/fail2ban"
	"github.com/iplock/iplock/policy"
)

// Import is what a folder of fail2ban's comes to.
type Import struct {
	Config config.Text
	Policy policy.Policy
	// Filters are files to write beside the config, by name, for jails with expressions of their own.
	Filters map[string]string
	// Notes say what could not be carried over.
	Notes []string

	dir string
	// ignored has each scene's ignoreip.
	ignored map[string][]string
}

// jail is one on its way over.
type jail struct {
	fail2ban.Jail
	*Import
	scene string
}

var notInName = regexp.MustCompile(`[^\w-]`)

// Convert only reads. A jail that cannot be carried over is left out, with a note.
func Convert(dir string) (*Import, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	enabled, err := fail2ban.LoadJails(dir)
	if err != nil {
		return nil, err
	}
	result := &Import{
		Policy: policy.Policy{Version: 1, Scenes: map[string]policy.Scene{}}, Filters: map[string]string{},
		dir: dir, ignored: map[string][]string{},
	}
	for _, found := range enabled {
		j := jail{Jail: found, Import: result, scene: fmt.Sprintf("%.64s", notInName.ReplaceAllString(found.Name, "-"))}
		if err := j.convert(); err != nil {
			j.note("the whole jail is left out, so its service is NOT guarded: %v", err)
		}
	}
	if len(result.Config.Sources) == 0 {
		return nil, errors.New(strings.Join(append([]string{dir + " has no enabled jail that could be carried over"}, result.Notes...), "\n"))
	}
	result.shareIgnored()
	if mail := result.Config.Mail; mail != nil && len(mail.Scenes) == len(result.Policy.Scenes) {
		mail.Scenes = nil
	}
	return result, result.Policy.Validate()
}

func (j jail) note(format string, args ...any) {
	j.Notes = append(j.Notes, j.Name+": "+fmt.Sprintf(format, args...))
}

func (j jail) convert() error {
	if _, isTaken := j.Policy.Scenes[j.scene]; isTaken {
		return fmt.Errorf("another jail has become the scene %s", j.scene)
	}
	filter, options, err := j.Filter()
	if err != nil {
		return err
	}
	rule, err := j.rule()
	if err != nil {
		return err
	}
	scene := policy.Scene{Count: policy.Failures, Rules: []policy.Rule{rule}}
	var sources []config.Source
	if filter == "recidive" {
		scene.Count = policy.Bans
	} else if sources, err = j.sources(filter, options); err != nil {
		return err
	}
	actions := j.actions()
	if err := j.enforce(&scene, actions); err != nil {
		return err
	}
	if err := (policy.Policy{Scenes: map[string]policy.Scene{j.scene: scene}}).Validate(); err != nil {
		return err
	}
	j.Policy.Scenes[j.scene] = scene
	j.Config.Sources = append(j.Config.Sources, sources...)
	j.notify(actions)
	j.readIgnored()
	return nil
}

func wordsOf(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func isHostName(entry string) bool {
	return len(policy.Lists{Allow: []string{entry}}.AllowedHosts()) > 0
}

func (j jail) readIgnored() {
	if j.Has("ignorecommand") {
		j.note("ignorecommand is not run, so those whom it spared can be banned: put them on the allow list")
	}
	list, err := j.Get("ignoreip")
	if err != nil {
		j.note("%v", err)
	}
	if !j.IsSet("ignoreself") || j.IsOn("ignoreself") {
		list += " 127.0.0.0/8 ::1"
	}
	j.ignored[j.scene] = nil
	for _, entry := range wordsOf(list) {
		if ranged, err := subject.ParseRange(entry); err == nil {
			entry = subject.FormatRange(ranged)
		} else if !isHostName(entry) {
			j.note("ignoreip %.80q is no address, range or full host name, and is left out", entry)
			continue
		}
		if !slices.Contains(j.ignored[j.scene], entry) {
			j.ignored[j.scene] = append(j.ignored[j.scene], entry)
		}
	}
}

// shareIgnored puts on the allow list whom every jail ignores, and exempts the others in their jails' scenes.
func (r *Import) shareIgnored() {
	for _, name := range slices.Sorted(maps.Keys(r.ignored)) {
		for _, entry := range r.ignored[name] {
			switch {
			case slices.Contains(r.Policy.Lists.Allow, entry):
			case r.isIgnoredByAll(entry):
				r.Policy.Lists.Allow = append(r.Policy.Lists.Allow, entry)
			case isHostName(entry):
				r.Policy.Lists.Allow = append(r.Policy.Lists.Allow, entry)
				r.Notes = append(r.Notes, name+": ignoreip "+entry+" holds for every scene, since only the allow list takes host names")
			default:
				r.exempt(name, entry)
			}
		}
	}
}

func (r *Import) isIgnoredByAll(entry string) bool {
	for _, entries := range r.ignored {
		if !slices.Contains(entries, entry) {
			return false
		}
	}
	return true
}

func (r *Import) exempt(scene, entry string) {
	if r.Policy.Networks == nil {
		r.Policy.Networks = map[string][]string{}
	}
	network := fmt.Sprintf("%.64s", "ignored-"+scene)
	r.Policy.Networks[network] = append(r.Policy.Networks[network], entry)
	r.Policy.Scenes[scene].Rules[0].Exempt = []string{network}
}
