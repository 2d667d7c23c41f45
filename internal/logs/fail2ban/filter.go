package fail2ban

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
)

const (
	definition = "Definition"
	// matchTimeout is for one expression on one line. They backtrack, and the client writes a part of the line.
	matchTimeout = 100 * time.Millisecond
	maxLines     = 50
)

// Filter is a compiled filter. It is safe for concurrent use; a [Reader] has the state of one log.
type Filter struct {
	Name string
	// Journal is its journalmatch.
	Journal string
	// prefix is nil if the filter has no prefregex.
	prefix           *regexp2.Regexp
	failures, ignore []*regexp2.Regexp
	dates            []*regexp.Regexp
	// lines is how many an expression sees at once.
	lines int
}

// IsFilter reports whether a path, perhaps with options, names a filter and no format of iplock's own.
func IsFilter(path string) bool {
	path, _ = cutOptions(path)
	return filepath.Ext(path) == ".conf" || filepath.Ext(path) == ".local"
}

// LoadFilter reads a filter with its includes and its .local. The path may end in options, as in sshd.conf[mode=aggressive].
func LoadFilter(pathAndOptions string) (*Filter, error) {
	path, options := cutOptions(pathAndOptions)
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	source := filterSource{newSettings(), options}
	found, err := source.addWithLocal(filepath.Join(filepath.Dir(path), name+".conf"), 0)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("%s: there is no such filter", path)
	}
	f := &Filter{Name: name}
	if err := f.compile(source); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *Filter) compile(source filterSource) (err error) {
	if f.failures, err = source.expressions("failregex"); err != nil {
		return err
	}
	if f.ignore, err = source.expressions("ignoreregex"); err != nil {
		return err
	}
	prefixes, err := source.expressions("prefregex")
	if err != nil {
		return err
	}
	if len(prefixes) > 0 {
		f.prefix = prefixes[0]
	}
	if err := f.check(prefixes); err != nil {
		return err
	}
	journal, _ := source.value("journalmatch") // without one, only files can be read
	f.Journal = strings.Join(linesOf(journal), " + ")
	lines, _ := source.value("maxlines") // without a number it is one
	f.lines, _ = strconv.Atoi(lines)
	f.lines = min(max(f.lines, 1), maxLines)
	patterns, err := source.value("datepattern")
	if err == nil {
		f.dates, err = compileDates(linesOf(patterns))
	}
	return err
}

func (f *Filter) check(prefixes []*regexp2.Regexp) error {
	if len(f.failures) == 0 {
		return errors.New("it has no failregex in [Definition]")
	}
	for _, expression := range append(prefixes, f.failures...) {
		if expression.GroupNumberFromName(addressGroup) >= 0 || expression.GroupNumberFromName("host") >= 0 {
			return nil
		}
	}
	return errors.New("no failregex has an address: write <HOST> or <ADDR> where it stands")
}

// filterSource is a filter's files, and the options that it is used with.
type filterSource struct {
	*settings
	options map[string]string
}

var tag = regexp.MustCompile(`<([^ <>]+)>`)

// value returns a setting with the tags filled in that name other settings. Tags may be nested, as in <mdre-<mode>>.
func (s filterSource) value(key string) (string, error) {
	text, _, err := s.setting(key)
	for range maxDepth {
		before := text
		text = tag.ReplaceAllStringFunc(text, func(match string) string {
			value, found, bad := s.setting(match[1 : len(match)-1])
			if err = cmp.Or(err, bad); !found || strings.ToUpper(match) == match && regexTags[match] != "" {
				return match
			}
			return value
		})
		if err != nil || text == before {
			return text, err
		}
		if len(text) > maxValue {
			break
		}
	}
	return "", fmt.Errorf("%s refers to itself", key)
}

func (s filterSource) setting(key string) (value string, found bool, err error) {
	if value, found = s.options[key]; found {
		return value, true, nil
	}
	sections := []string{"Init", definition}
	if section, rest, isQualified := strings.Cut(key, "/"); isQualified && s.sections[section] != nil {
		sections = []string{section}
		key = rest
	}
	for _, section := range sections {
		_, isOwn := s.sections[section][key]
		_, isDefault := s.sections[defaultSection][key]
		if isOwn || isDefault && section != "Init" {
			value, err = s.get(section, key, s.options)
			return value, true, err
		}
	}
	if plain, isKnown := strings.CutPrefix(key, known); isKnown {
		return filterSource{s.settings, nil}.setting(plain)
	}
	return "", false, nil
}

func (s filterSource) expressions(key string) (compiled []*regexp2.Regexp, err error) {
	text, err := s.value(key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	if mode := s.options["mode"]; mode != "" && strings.Contains(text, "-"+mode+">") {
		return nil, fmt.Errorf("it has no mode %.40q", mode)
	}
	for i, line := range linesOf(text) {
		expression, err := regexp2.Compile(translate(line), regexp2.Multiline)
		if err != nil {
			return nil, fmt.Errorf("%s %d: %.200s", key, i+1, err.Error())
		}
		expression.MatchTimeout = matchTimeout
		compiled = append(compiled, expression)
	}
	return compiled, nil
}

// addressGroup is the name of each group that a tag for an address stands for.
const addressGroup = "iplock_address"

const (
	ipv4 = `(?:::[fF]{4}:)?(?<` + addressGroup + `>\d{1,3}(?:\.\d{1,3}){3})`
	// ipv6 needs eight groups or a double colon, so that a port or a time is not taken for a part of it.
	ipv6 = `(?<` + addressGroup + `>(?:[\da-fA-F]{1,4}:){7}[\da-fA-F]{1,4}|(?:[\da-fA-F]{1,4}(?::[\da-fA-F]{1,4}){0,6})?::(?:[\da-fA-F]{1,4}(?::[\da-fA-F]{1,4}){0,6})?)`
	// hostName fits, so that the rest of its line is read as it is meant. It is never resolved.
	hostName = `[\w.-]*\w`
	address  = `\[?(?:` + ipv4 + `|` + ipv6 + `)\]?`
)

var regexTags = map[string]string{
	"<HOST>": `(?:` + address + `|` + hostName + `)`, "<ADDR>": `(?:` + address + `)`, "<IP4>": `(?:` + ipv4 + `)`, "<IP6>": `(?:` + ipv6 + `)`, "<DNS>": `(?:` + hostName + `)`,
	"<SKIPLINES>": `\n(?:.*\n)*?`, "<CIDR>": `(?:\d+)`, "<SUBNET>": `(?:` + address + `(?:/\d+)?)`, "<F-ID/>": `(?:\S+)`, "<F-PORT/>": `(?:\w+)`,
}

var (
	// pythonOnly are the spellings of Python's expressions that the library writes otherwise.
	backReference = regexp.MustCompile(`\(\?P=(\w+)\)`)
	openRange     = regexp.MustCompile(`\{,(\d+)\}`)
	unicodeFlag   = regexp.MustCompile(`\(\?([imsx]*)u([imsx]*)\)`)
	escapeOrGroup = regexp.MustCompile(`\\.|\(\?P<`)
	respelled     = map[string]string{`\_`: "_", "(?P<": "(?<"}
	fieldTag      = regexp.MustCompile(`<(/?)F-([A-Z0-9_-]+)>`)
)

func translate(expression string) string {
	expression = backReference.ReplaceAllString(expression, `\k<$1>`)
	expression = escapeOrGroup.ReplaceAllStringFunc(expression, func(match string) string { return cmp.Or(respelled[match], match) })
	expression = openRange.ReplaceAllString(expression, `{0,$1}`)
	expression = unicodeFlag.ReplaceAllString(expression, `(?$1$2-n)`)
	expression = tag.ReplaceAllStringFunc(expression, func(match string) string { return cmp.Or(regexTags[match], match) })
	return fieldTag.ReplaceAllStringFunc(expression, func(match string) string {
		if match[1] == '/' {
			return ")"
		}
		return "(?<" + strings.ToLower(strings.ReplaceAll(match[len("<F-"):], "-", "_"))
	})
}
