package format

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/iplock/iplock/internal/decision"
)

// Stage is what a line says of its connection, where a server writes several about one failure.
type Stage string

// The stages.
const (
	UnknownUser Stage = "unknown_user" // it can only end in failure
	PAM         Stage = "pam"          // a failure that a line with Prompt may repeat
	Prompt      Stage = "prompt"
	Password    Stage = "password"
	GaveUp      Stage = "gave_up" // it ended after naming a user
	Accepted    Stage = "accepted"
)

var stages = []Stage{"", UnknownUser, PAM, Prompt, Password, GaveUp, Accepted}

// Rule reads one kind of line.
type Rule struct {
	Pattern string           `json:"pattern"`
	JSON    map[string]Names `json:"json"`
	Columns map[string]Names `json:"columns"`

	Kinds    string                      `json:"kinds"`
	Outcome  decision.Outcome            `json:"outcome"`
	Outcomes map[string]decision.Outcome `json:"outcomes"`
	Stage    Stage                       `json:"stage"`

	pattern *pattern
	// rival is a second way to read a pattern's line. If it finds another address, neither is believed.
	rival   *pattern
	paths   [fieldCount]Names
	columns [fieldCount]Names
	kinds   *regexp.Regexp
	isLogin bool
}

// Names are the places where a field may be. The first that has a value counts.
type Names []string

// UnmarshalYAML takes one name as well as a list.
func (n *Names) UnmarshalYAML(unmarshal func(any) error) error {
	var one string
	if unmarshal(&one) == nil {
		*n = Names{one}
		return nil
	}
	return unmarshal((*[]string)(n))
}

func (r *Rule) compile() (err error) {
	if r.Pattern != "" {
		if r.pattern, err = compilePattern(r.Pattern); err != nil {
			return err
		}
	}
	if r.Kinds != "" {
		if r.kinds, err = regexp.Compile(r.Kinds); err != nil {
			return fmt.Errorf("kinds: %w", err)
		}
	}
	if r.paths, err = byField(r.JSON, strings.TrimSpace); err != nil {
		return err
	}
	if r.columns, err = byField(r.Columns, ColumnName); err != nil {
		return err
	}
	r.isLogin = r.Outcome != "" || r.has(Outcome) || r.has(Success)
	return r.check()
}

func byField(places map[string]Names, normalize func(string) string) (all [fieldCount]Names, err error) {
	for name, names := range places {
		field, err := fieldNamed(name)
		if err != nil {
			return all, err
		}
		for _, place := range names {
			all[field] = append(all[field], normalize(place))
		}
	}
	return all, nil
}

func (r *Rule) has(field Field) bool {
	return len(r.paths[field])+len(r.columns[field]) > 0 || r.pattern != nil && slices.Contains(r.pattern.fields, field)
}

func (r *Rule) check() error {
	unknownOutcome := func(o decision.Outcome) bool { return !slices.Contains(outcomes, o) }
	switch {
	case r.Pattern == "" && r.JSON == nil && r.Columns == nil:
		return errors.New("it needs a pattern, json or columns")
	case r.Columns != nil && (r.Pattern != "" || r.JSON != nil):
		return errors.New("columns goes with neither pattern nor json")
	case r.Pattern != "" && r.JSON != nil && !r.has(JSON):
		return errors.New("with json, the pattern needs a group (?P<json>...)")
	case !r.has(IP) && !r.has(Forwarded):
		return errors.New("nothing is the address: name a group, path or column ip")
	case !r.isLogin && !r.has(Status):
		return errors.New("a login needs an outcome, such as outcome: failure, and a request a field status")
	case r.Outcome != "" && unknownOutcome(r.Outcome), slices.ContainsFunc(slices.Collect(maps.Values(r.Outcomes)), unknownOutcome):
		return errors.New("an outcome is success, failure, cancel, partial or unanswered")
	case !slices.Contains(stages, r.Stage):
		return fmt.Errorf("the stage is not one of %v", stages[1:])
	}
	return nil
}

// IsLogin reports whether the rule reads logins, and not requests.
func (r *Rule) IsLogin() bool { return r.isLogin }

// Wants reports whether the line is of a kind that the rule is about.
func (r *Rule) Wants(values *Values) bool { return r.kinds == nil || r.kinds.MatchString(values[Kind]) }

var errTwoReadings = errors.New("a client's text lets the line be read with two different addresses: put its fields in quotes in the server's log format")

func (r *Rule) match(in *Input, values *Values) (fits bool, err error) {
	if r.Columns != nil {
		return r.matchRow(in.row(), values), nil
	}
	if r.pattern == nil {
		return r.matchJSON(in.Text, values), nil
	}
	if !r.pattern.match(in.Text, values) {
		return false, nil
	}
	var other Values
	if r.rival != nil && r.rival.match(in.Text, &other) && (other[IP] != values[IP] || other[Forwarded] != values[Forwarded]) {
		return true, errTwoReadings
	}
	return r.JSON == nil || r.readJSON(values[JSON], values), nil
}

func (r *Rule) matchJSON(text string, values *Values) bool {
	if !isObject(text) {
		return false
	}
	*values = Values{}
	return r.readJSON(text, values)
}

// isObject does not validate, since nginx writes a client's odd bytes in a way that is not JSON.
func isObject(text string) bool { return strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") }

func (r *Rule) readJSON(text string, values *Values) bool {
	find := func(path string) (string, bool) {
		found := gjson.Get(text, path)
		return textOf(found), found.Exists()
	}
	return r.read(&r.paths, find, values)
}

func (r *Rule) matchRow(row Row, values *Values) bool {
	if row == nil {
		return false
	}
	*values = Values{}
	return r.read(&r.columns, row, values)
}

// read fills in the fields, if the record has those that the rule cannot do without.
func (r *Rule) read(places *[fieldCount]Names, find Row, values *Values) bool {
	if len(r.missing(places, find, true)) > 0 {
		return false
	}
	for field, names := range places {
		for _, name := range names {
			if values[field] == "" {
				values[field], _ = find(name)
			}
		}
	}
	return true
}

// essentials are the fields that an event needs, each with what can stand in for it.
var essentials = [][]Field{{IP, Forwarded}, {Outcome, Success, Call}, {Status}, {Request, Path}, {Time, Date}, {Kind}}

// missing returns the essential fields that the rule has places for, but the record lacks.
func (r *Rule) missing(places *[fieldCount]Names, find Row, firstOnly bool) (lacks []Field) {
	exists := func(name string) bool {
		_, found := find(name)
		return found
	}
	for _, group := range essentials {
		placed, found := false, false
		for _, field := range group {
			placed = placed || len(places[field]) > 0
			found = found || slices.ContainsFunc(places[field], exists)
		}
		optional := group[0] == Kind && r.kinds != nil && r.kinds.MatchString("")
		if placed && !found && !optional {
			lacks = append(lacks, group[0])
		}
		if firstOnly && len(lacks) > 0 {
			break
		}
	}
	return lacks
}

// textOf joins a list, as Caddy writes a header.
func textOf(value gjson.Result) string {
	switch {
	case value.IsArray():
		var lines []string
		for _, line := range value.Array() {
			lines = append(lines, line.String())
		}
		return strings.Join(lines, ",")
	case value.Type == gjson.Number:
		return value.Raw
	}
	return value.String()
}
