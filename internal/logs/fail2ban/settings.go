// Package fail2ban reads a user's own fail2ban files where they lie: its filters as log formats, and its jails for an import.
package fail2ban

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/ini.v1"
)

const (
	defaultSection = "DEFAULT"
	// known before a key names the value that a later file has replaced.
	known    = "known/"
	maxFile  = 1 << 20
	maxFiles = 1000
	// maxDepth is for includes, and for values that name other values.
	maxDepth = 20
	maxValue = 256 << 10
)

// settings are the sections of some INI files, of which later ones override earlier ones.
type settings struct {
	sections map[string]map[string]string
	// order has the sections' names, as they were first seen.
	order []string
	files int
}

func newSettings() *settings { return &settings{sections: map[string]map[string]string{}} }

// addWithLocal reads NAME.conf and then NAME.local. Either may be missing.
func (s *settings) addWithLocal(path string, depth int) (found bool, err error) {
	paths := []string{path}
	if base, isConf := strings.CutSuffix(path, ".conf"); isConf {
		paths = append(paths, base+".local")
	}
	for _, path := range paths {
		err := s.add(path, depth)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		found = found || err == nil
	}
	return found, nil
}

func (s *settings) add(path string, depth int) error {
	s.files++
	if depth > maxDepth || s.files > maxFiles {
		return fmt.Errorf("%s: its includes go round in a circle", path)
	}
	file, err := readINI(path)
	if err != nil {
		return err
	}
	include := func(key string) error {
		for name := range strings.FieldsSeq(file.Section("INCLUDES").Key(key).Value()) {
			if !filepath.IsAbs(name) {
				name = filepath.Join(filepath.Dir(path), name)
			}
			if _, err := s.addWithLocal(name, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	if err := include("before"); err != nil {
		return err
	}
	for _, section := range file.Sections() {
		if s.sections[section.Name()] == nil { // even without a key, since a jail may take all from the defaults
			s.sections[section.Name()] = map[string]string{}
			s.order = append(s.order, section.Name())
		}
		for _, key := range section.Keys() {
			s.set(section.Name(), strings.ToLower(key.Name()), strings.TrimSpace(key.Value()))
		}
	}
	return include("after")
}

var (
	// A value goes on across these lines, where the library would end it.
	idleLine      = regexp.MustCompile(`(?m)^[ \t]*(?:[#;].*)?\n`)
	inlineComment = regexp.MustCompile(`(?m)[ \t];.*$`)
)

func readINI(path string) (*ini.File, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFile {
		return nil, fmt.Errorf("%s is over 1 MiB", path)
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	text = append(bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), '\n') // empty lines go next
	text = inlineComment.ReplaceAll(idleLine.ReplaceAll(text, nil), nil)
	file, err := ini.LoadSources(ini.LoadOptions{
		AllowPythonMultilineValues: true, IgnoreInlineComment: true, IgnoreContinuation: true, PreserveSurroundedQuote: true, ReaderBufferSize: len(text) + 1,
	}, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", path, strings.TrimSpace(err.Error()))
	}
	return file, nil
}

func (s *settings) set(section, key, value string) {
	values := s.sections[section]
	if earlier, isSet := values[key]; isSet {
		value = strings.ReplaceAll(value, "%("+known+key+")s", earlier)
		values[known+key] = earlier
	}
	values[key] = value
}

// raw finds a key in a section or among the defaults. The key may be "section/key" or "known/key".
func (s *settings) raw(section, key string) (value string, found bool) {
	for _, name := range []string{section, defaultSection} {
		if value, found = s.sections[name][strings.ToLower(key)]; found {
			return value, true
		}
	}
	other, key, isQualified := strings.Cut(key, "/")
	switch {
	case !isQualified:
		return "", false
	case slices.Contains([]string{"known", "default"}, strings.ToLower(other)):
		return s.raw(defaultSection, key)
	}
	value, found = s.sections[other][strings.ToLower(key)]
	return value, found
}

var reference = regexp.MustCompile(`%%|%\(([^)]+)\)s`)

// get returns a value with each %(name)s filled in, or nothing for a key that is not set. The given values override the files'.
func (s *settings) get(section, key string, given map[string]string) (string, error) {
	value, _ := s.raw(section, key)
	return s.fillIn(section, value, given, 0)
}

func (s *settings) fillIn(section, text string, given map[string]string, depth int) (filled string, err error) {
	if depth > maxDepth {
		return "", fmt.Errorf("the value %.60q refers to itself", text)
	}
	size := 0
	filled = reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "%%" || err != nil {
			return "%"
		}
		name := match[len("%(") : len(match)-len(")s")]
		value, found := given[name]
		if !found {
			value, found = s.raw(section, name)
		}
		if !found {
			err = fmt.Errorf("%s is not set", match)
			return ""
		}
		value, err = s.fillIn(section, value, given, depth+1)
		size += len(value)
		if size > maxValue {
			err = fmt.Errorf("%s makes a value of over 256 KiB", match)
		}
		return value
	})
	return filled, err
}

var option = regexp.MustCompile(`\s*([\w/?=-]+?)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^,]*))\s*(?:,|$)`)

// cutOptions reads "name[key=value, key='value']".
func cutOptions(text string) (name string, options map[string]string) {
	name, list, _ := strings.Cut(strings.TrimSpace(text), "[")
	options = map[string]string{}
	for _, found := range option.FindAllStringSubmatch(strings.TrimSuffix(list, "]"), -1) {
		options[found[1]] = found[2] + found[3] + strings.TrimSpace(found[4])
	}
	return strings.TrimSpace(name), options
}

func linesOf(value string) (lines []string) {
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
