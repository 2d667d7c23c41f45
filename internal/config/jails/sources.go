package jails

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/config"
	"github.com/iplock/iplock/internal/logs/fail2ban"
)

// sources returns the jail's logs, with its filter as their format.
func (j jail) sources(filterName, options string) (sources []config.Source, err error) {
	formatFile, filter, err := j.format(filterName, options)
	if err != nil {
		return nil, err
	}
	paths, err := j.paths()
	if err != nil {
		return nil, err
	}
	backend, _ := j.Get("backend") // what cannot be read is the usual one
	matches, _ := j.Get("journalmatch")
	journal := cmp.Or(strings.ReplaceAll(matches, "\n", " + "), filter.Journal)
	source := config.Source{FormatFile: formatFile, Scene: j.scene}
	switch wantsJournal := strings.HasPrefix(backend, "systemd"); {
	case wantsJournal && journal == "":
		return nil, errors.New("it reads the whole journal: give it a journalmatch")
	case wantsJournal:
	case len(paths) == 0:
		return nil, errors.New("it has no logpath")
	case slices.ContainsFunc(paths, exists) || journal == "" || !hasJournal():
		for _, path := range paths {
			j.checkReadable(path)
			source.Path = path
			sources = append(sources, source)
		}
		return sources, nil
	default:
		j.note("%s does not exist, so the journal is read instead", paths[0])
	}
	source.Journal = strings.Join(strings.Fields(journal), " ")
	return []config.Source{source}, nil
}

func (j jail) paths() (paths []string, err error) {
	text, err := j.Get("logpath")
	for line := range strings.Lines(text) {
		path := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(line), " tail"), " head")
		if path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths, err
}

func exists(pattern string) bool {
	found, _ := filepath.Glob(pattern) // a bad pattern finds nothing
	return len(found) > 0
}

func hasJournal() bool { return exists("/run/systemd/journal/socket") }

// checkReadable notes a log that only root could read, as fail2ban did.
func (j jail) checkReadable(pattern string) {
	found, _ := filepath.Glob(pattern)
	if len(found) == 0 {
		j.note("%s does not exist yet, and is waited for", pattern)
	}
	for _, path := range found {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o044 == 0 {
			j.note("only its owner can read %s, and the daemon is not root: give it to the group adm with the mode 640, in logrotate too", path)
		}
	}
}

// format returns the filter, and its path for the config. A jail's own expressions get a file that builds on its filter.
func (j jail) format(name, options string) (formatFile string, filter *fail2ban.Filter, err error) {
	base := filepath.Join(j.dir, "filter.d", name+".conf")
	own, err := j.ownExpressions()
	if err != nil {
		return "", nil, err
	}
	if own == "" {
		filter, err = fail2ban.LoadFilter(base + options)
		return base + options, filter, err
	}
	text := "[Definition]\n" + own
	if name != "" {
		text = "[INCLUDES]\nbefore = " + base + "\n\n" + text
	}
	formatFile = j.scene + ".conf"
	if filter, err = tryFilter(text, options); err != nil {
		return "", nil, err
	}
	j.Filters[formatFile] = text
	return formatFile + options, filter, nil
}

func (j jail) ownExpressions() (string, error) {
	var text strings.Builder
	for _, key := range []string{"prefregex", "failregex", "ignoreregex", "datepattern", "maxlines"} {
		value, err := j.Get(key)
		if err != nil {
			return "", err
		}
		if value != "" {
			escape := strings.NewReplacer("%", "%%", "\n", "\n    ", fail2ban.Inherited, "%(known/"+key+")s")
			fmt.Fprintf(&text, "%s = %s\n", key, escape.Replace(value))
		}
	}
	return text.String(), nil
}

func tryFilter(text, options string) (*fail2ban.Filter, error) {
	dir, err := os.MkdirTemp("", "iplock")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "jail.conf")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return nil, err
	}
	filter, err := fail2ban.LoadFilter(path + options)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), path+": "))
	}
	return filter, nil
}
