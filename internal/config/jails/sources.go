package jails

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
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
	encoding, _ := j.Get("logencoding") // what cannot be read is the usual one
	if !slices.Contains([]string{"", "auto", "utf-8", "utf8", "ascii"}, strings.ToLower(encoding)) {
		j.note("logencoding is not carried over: the log is read as UTF-8")
	}
	if j.Has("logtimezone") {
		j.note("logtimezone is not carried over: a time without a zone is this machine's")
	}
	backend, _ := j.Get("backend")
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
	if isHidden.MatchString(pattern) {
		j.note("the package's service cannot see %s: move the log, or add BindReadOnlyPaths to its unit", pattern)
	}
	for _, path := range found {
		if !isReadableByService(path) {
			j.note("the daemon is not root, and cannot read %s: give it to the group adm with the mode 640, in logrotate too", path)
		}
	}
}

// isHidden fits the folders that the unit keeps from the daemon.
var isHidden = regexp.MustCompile(`^/(?:home|root|tmp|var/tmp)/`)

func isReadableByService(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.Mode().Perm()&0o004 != 0 {
		return true
	}
	adm, err := user.LookupGroup("adm")
	return err == nil && info.Mode().Perm()&0o040 != 0 && groupOf(info) == adm.Gid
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
