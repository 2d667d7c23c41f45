package fail2ban

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Jail is one that is enabled.
type Jail struct {
	Name     string
	settings *settings
	given    map[string]string
}

// Action is one of a jail's.
type Action struct {
	Name    string
	Options map[string]string
}

// Inherited stands, in a jail's own failregex or ignoreregex, for that of its filter.
const Inherited = "\x00"

// LoadJails returns the enabled jails of a folder such as /etc/fail2ban.
func LoadJails(dir string) ([]Jail, error) {
	confs, _ := filepath.Glob(filepath.Join(dir, "jail.d", "*.conf")) // the patterns are well formed
	locals, _ := filepath.Glob(filepath.Join(dir, "jail.d", "*.local"))
	s := newSettings()
	for _, path := range slices.Concat([]string{filepath.Join(dir, "jail.conf")}, confs, []string{filepath.Join(dir, "jail.local")}, locals) {
		if _, err := os.Stat(path); os.IsNotExist(err) {
			continue
		}
		if err := s.add(path, 0); err != nil {
			return nil, err
		}
	}
	if s.files == 0 {
		return nil, fmt.Errorf("%s has no jail.conf or jail.local: name fail2ban's folder, such as /etc/fail2ban", dir)
	}
	var jails []Jail
	for _, name := range s.order {
		jail := Jail{Name: name, settings: s, given: map[string]string{
			"__name__": name, "fail2ban_confpath": dir, "fail2ban_version": "", known + "failregex": Inherited, known + "ignoreregex": Inherited,
		}}
		if name != defaultSection && name != "INCLUDES" && jail.IsOn("enabled") {
			jails = append(jails, jail)
		}
	}
	return jails, nil
}

// Get returns nothing for a key that is not set.
func (j Jail) Get(key string) (string, error) {
	value, err := j.settings.get(j.Name, key, j.given)
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	return value, nil
}

// IsSet reports whether a key is written, even if it is empty.
func (j Jail) IsSet(key string) bool {
	_, isSet := j.settings.raw(j.Name, key)
	return isSet
}

// Has reports whether a key has a value.
func (j Jail) Has(key string) bool {
	value, err := j.Get(key)
	return value != "" || err != nil
}

// IsOn reads a switch.
func (j Jail) IsOn(key string) bool {
	value, _ := j.Get(key) // what cannot be read is off
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

// Filter returns the filter's name, and its options as [LoadFilter] takes them after a path.
func (j Jail) Filter() (name, options string, err error) {
	text, err := j.Get("filter")
	if !j.IsSet("filter") { // a jail.local may come without its jail.conf
		text = j.Name
	}
	name, options, hasOptions := strings.Cut(strings.Join(linesOf(text), " "), "[")
	if hasOptions {
		options = "[" + options
	}
	return strings.TrimSpace(name), options, err
}

// action is a name, and perhaps options in brackets, which may span lines.
var action = regexp.MustCompile(`[\w.-]+(?:\[(?:"[^"]*"|'[^']*'|[^\]])*\])*`)

// Actions returns what the jail does at a ban.
func (j Jail) Actions() (actions []Action, err error) {
	text, err := j.Get("action")
	for _, found := range action.FindAllString(text, -1) {
		name, options := cutOptions(strings.ReplaceAll(found, "][", ", "))
		actions = append(actions, Action{name, options})
	}
	return actions, err
}

const day = 24 * time.Hour

// units are tried in this order, as the start of a word.
var units = []struct {
	start  string
	length time.Duration
}{
	{"y", 1461 * day / 4}, {"mo", 1461 * day / 48}, {"w", 7 * day}, {"d", day}, {"h", time.Hour}, {"m", time.Minute},
}

var durationTerm = regexp.MustCompile(`^((?:\d+\s*\*\s*)*\d+(?:\.\d+)?)\s*([a-z]*)[\s+]*`)

// ParseDuration reads seconds, and sums such as "1d 12h", "2 weeks" or "24*60*60". Below zero is for ever.
func ParseDuration(text string) (time.Duration, error) {
	const century = 100 * 365 * 24 * 3600
	rest, isNegative := strings.CutPrefix(strings.ToLower(text), "-")
	seconds := 0.0
	for seconds == 0 || rest != "" {
		found := durationTerm.FindStringSubmatch(rest)
		if found == nil || found[2] != "" && !strings.ContainsAny(found[2][:1], "ywdhms") {
			return 0, fmt.Errorf("%.40q is not a length of time above zero", text)
		}
		seconds += productOf(found[1]) * unitOf(found[2]).Seconds()
		rest = rest[len(found[0]):]
	}
	if isNegative {
		return -1, nil
	}
	return time.Duration(min(seconds, century)) * time.Second, nil
}

func productOf(text string) float64 {
	product := 1.0
	for factor := range strings.SplitSeq(text, "*") {
		n, _ := strconv.ParseFloat(strings.TrimSpace(factor), 64) // the pattern admits only numbers
		product *= n
	}
	return product
}

func unitOf(word string) time.Duration {
	for _, unit := range units {
		if strings.HasPrefix(word, unit.start) {
			return unit.length
		}
	}
	return time.Second
}
