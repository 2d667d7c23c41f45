// Package format finds the fields in a program's own line. A format is data, and the built-in ones are written as a user's is.
package format

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/logs/fail2ban"
)

const maxFile = 64 << 10

// Format is a format file. docs/server.md describes the keys.
type Format struct {
	Name  string   `json:"name"`
	About string   `json:"about"`
	Also  []string `json:"also"`

	Programs   []string `json:"programs"`
	Scene      string   `json:"scene"`
	TimeLayout string   `json:"time_layout"`
	MaxLength  int      `json:"max_length"`
	// SharesOutput means that a container mixes these lines with its access log.
	SharesOutput bool `json:"shares_output"`

	// Rule is the only one, in a format that has no Rules.
	Rule   `json:",inline"`
	Rules  []*Rule  `json:"rules"`
	Ignore []string `json:"ignore"`

	Samples []Sample `json:"samples"`

	// Text is the file as it was written.
	Text string `json:"-"`
	// Own marks an operator's format that stands beside the built-in ones.
	Own bool `json:"-"`
	// Filter reads the lines in place of rules, in a format that is one of fail2ban's.
	Filter *fail2ban.Filter `json:"-"`
	ignore []*regexp.Regexp
}

// Sample is one or more lines, and how they must be read.
type Sample struct {
	Line  string `json:"line"`
	Reads string `json:"reads"`
}

// Load reads a format file, or a filter of fail2ban's.
func Load(path string) (*Format, error) {
	if fail2ban.IsFilter(path) {
		filter, err := fail2ban.LoadFilter(path)
		if err != nil {
			return nil, err
		}
		return &Format{Name: filter.Name, Filter: filter}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFile+1))
	if err != nil {
		return nil, err
	}
	f, err := Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Parse reads the text of a format file.
func Parse(text string) (*Format, error) {
	if len(text) > maxFile {
		return nil, errors.New("a format may have 64 KiB")
	}
	f := &Format{Name: "custom"}
	if err := yaml.UnmarshalWithOptions([]byte(strings.ReplaceAll(text, "\r\n", "\n")), f, yaml.Strict()); err != nil {
		return nil, errors.New(yaml.FormatError(err, false, false))
	}
	f.Text = text
	return f, f.compile()
}

func (f *Format) compile() error {
	if len(f.Rules) == 0 {
		f.Rules = []*Rule{&f.Rule}
	} else if f.Pattern != "" || f.JSON != nil || f.Columns != nil {
		return errors.New("put pattern, json and columns either under rules or beside name, not both")
	}
	for i, rule := range f.Rules {
		if rule == nil {
			return fmt.Errorf("rule %d is empty", i+1)
		}
		if err := rule.compile(); err != nil {
			return fmt.Errorf("rule %d: %w", i+1, err)
		}
	}
	for _, pattern := range f.Ignore {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return fmt.Errorf("ignore: %w", err)
		}
		f.ignore = append(f.ignore, compiled)
	}
	return nil
}

// Input is a message to be read.
type Input struct {
	Text string
	// Row is the message's cells, if it is a row of a table.
	Row Row
}

// Match returns the first rule that fits, and fills in what it found. It returns nil if none does.
func (f *Format) Match(in *Input, values *Values) (*Rule, error) {
	for _, rule := range f.Rules {
		fits, err := rule.match(in, values)
		if !fits {
			continue
		}
		if f.MaxLength > 0 && len(in.Text) > f.MaxLength {
			err = errors.New("the line is so long that it may have been cut, and would then end in the client's own text")
		}
		return rule, err
	}
	return nil, nil
}

// Ignores reports whether a message that no rule fits is one of the program's others.
func (f *Format) Ignores(text string) bool {
	return slices.ContainsFunc(f.ignore, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) })
}

// PicksLogins reports whether the format is for a program's general log, most of which is about other things.
func (f *Format) PicksLogins() bool {
	return !slices.ContainsFunc(f.Rules, func(r *Rule) bool { return r.pattern == nil || !r.isLogin })
}

// IsOf reports whether the format names the program. A name may start or end with *.
func (f *Format) IsOf(program string) bool {
	for _, name := range f.Programs {
		start, end, isGlob := strings.Cut(name, "*")
		fitsGlob := isGlob && strings.HasPrefix(program, start) && strings.HasSuffix(program, end)
		if name == program || fitsGlob {
			return true
		}
	}
	return false
}

var outcomes = []decision.Outcome{decision.Success, decision.Failure, decision.Cancel, decision.Partial, decision.Unanswered}
