package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/front/proxy"
	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/output/notify"
	"github.com/iplock/iplock/policy"
)

const (
	maxSources = 100
	maxSites   = 1000
)

var hostName = regexp.MustCompile(`^(?:\*\.)?[\w-]+(?:\.[\w-]+)*\.?$`)

// Check loads what the lists name, and rejects what could not work. The settings are the caller's to check.
func (f *File) Check() {
	if len(f.Sources) > maxSources || len(f.Sites) > maxSites {
		f.Reject("", "it has too many sources or sites", fmt.Sprintf("use at most %d and %d; a path may be a glob", maxSources, maxSites))
		return
	}
	for i := range f.Sources {
		f.checkSource(i)
	}
	f.checkSites()
	f.checkMail()
	f.checkCommand()
}

func (f *File) checkSource(i int) {
	key := fmt.Sprintf("sources[%d]", i)
	source := &f.Sources[i]
	source.Path = f.Anchor(source.Path)
	source.JournalDir = f.Anchor(source.JournalDir)
	source.FormatFile = f.Anchor(source.FormatFile)
	switch {
	case (source.Path == "") == (source.Journal == ""):
		f.Reject(key, "it needs either a path or a journal", "write path: /var/log/auth.log, or journal: ssh")
	case source.Path != "" && !doublestar.ValidatePathPattern(source.Path):
		f.Reject(key+".path", "it is not a valid glob", "close its brackets and braces")
	case isFolder(source.Path):
		f.Reject(key+".path", "it is a folder", "name a file, or a glob such as "+filepath.Join(source.Path, "*.log"))
	case slices.ContainsFunc(f.Sources[:i], source.repeats):
		f.Reject(key, "it is listed twice, and each line would count twice", "remove one")
	}
	options := logs.Options{Format: source.Format, LogFormat: source.LogFormat}
	var given []string
	if source.Format != "" {
		given = append(given, "format")
	}
	if source.LogFormat != "" {
		given = append(given, "log_format")
	}
	if source.FormatFile != "" {
		given = append(given, "format_file")
		options.FormatFiles = []string{source.FormatFile}
	}
	formats, err := options.Formats()
	if len(given) > 1 {
		f.Reject(key, "it has "+strings.Join(given, " and "), "keep one")
	} else if err != nil {
		f.Reject(key+"."+given[0], withoutFlag(err), "iplock formats lists the built-in formats, and iplock parse tries one on a log")
	}
	f.Formats = append(f.Formats, formats)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// repeats reports whether two sources would count one log's lines in one scene. Two files of formats may each find lines of their own.
func (s Source) repeats(other Source) bool {
	unitOf := func(source Source) string {
		return source.JournalDir + " " + strings.TrimSuffix(source.Journal, ".service")
	}
	if s.Path != other.Path || unitOf(s) != unitOf(other) || s.Scene != other.Scene {
		return false
	}
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return !differ(s.FormatFile, other.FormatFile) && !differ(s.Format, other.Format)
}

var leadingFlag = regexp.MustCompile(`^--[\w-]+:? `)

// withoutFlag fits a message that was written for the command line.
func withoutFlag(err error) string { return leadingFlag.ReplaceAllString(err.Error(), "") }

func (f *File) checkSites() {
	listed := map[string]bool{}
	for i, site := range f.Sites {
		key := fmt.Sprintf("sites[%d]", i)
		if len(site.Hosts) == 0 {
			f.Reject(key+".hosts", "it is missing", "write hosts: [example.org, www.example.org]")
		}
		for j, host := range site.Hosts {
			hostKey := fmt.Sprintf("%s.hosts[%d]", key, j)
			if !hostName.MatchString(host) {
				f.Reject(hostKey, fmt.Sprintf("%.80q is not a host name", host), `write one such as example.org or "*.example.org", without a port`)
			} else if listed[match.HostOf(host)] {
				f.Reject(hostKey, host+" is listed twice", "give each host to one site")
			}
			listed[match.HostOf(host)] = true
		}
		upstream, err := proxy.ParseUpstream(site.Upstream)
		if err != nil {
			f.Reject(key+".upstream", "it is not an application's address", "write one such as http://127.0.0.1:3000 or unix:/run/app.sock")
		}
		f.ProxySites = append(f.ProxySites, proxy.Site{Hosts: site.Hosts, Upstream: upstream})
	}
}

func (f *File) checkMail() {
	if f.Mail == nil {
		return
	}
	if len(f.Mail.To) == 0 {
		f.Reject("mail.to", "it is missing", "write to: [root@example.org]")
		return
	}
	mail := *f.Mail
	mail.Password = cmp.Or(os.Getenv("IPLOCK_MAIL_PASSWORD"), mail.Password)
	var err error
	if f.MailTarget, err = mail.Target(); err != nil {
		f.Reject("mail", err.Error(), "write addresses such as root@example.org, and a server such as mail.example.org:587")
	}
}

func (f *File) checkCommand() {
	if len(f.Command) == 0 {
		return
	}
	if strings.Contains(f.Command[0], "/") {
		f.Command[0] = f.Anchor(f.Command[0])
	}
	var err error
	if f.CommandTarget, err = notify.Command(f.Command); err != nil {
		f.Reject("command", err.Error(), "give an executable's path first, and each argument as an item of its own")
	}
}

// CheckScenes rejects the scenes that a policy lacks.
func (f *File) CheckScenes(p policy.Policy) {
	for i, source := range f.Sources {
		for _, name := range append(f.Formats[i].OwnScenes(), source.Scene) {
			if name != "" && p.Scenes[name].Count != policy.Failures {
				f.Reject(fmt.Sprintf("sources[%d].scene", i), fmt.Sprintf("the policy has no scene %.70q that counts failures", name), "add it there, or name another")
			}
		}
	}
	if f.Mail == nil {
		return
	}
	for i, name := range f.Mail.Scenes {
		if _, exists := p.Scenes[name]; !exists {
			f.Reject(fmt.Sprintf("mail.scenes[%d]", i), fmt.Sprintf("the policy has no scene %.70q", name), "remove it")
		}
	}
}

// UnguardedHosts describes each host that a login's scene leaves out, although it takes another host of the same site.
func (f *File) UnguardedHosts(p policy.Policy) (found []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Scenes)) {
		scene := p.Scenes[name]
		if scene.Match == nil || len(scene.EveryLogin()) == 0 {
			continue
		}
		matcher := match.Compile(&policy.Match{Hosts: scene.Match.Hosts})
		fits := func(host string) bool { return matcher.Fits(new(match.NewTarget("GET", host, "/"))) }
		for _, site := range f.Sites {
			left := slices.DeleteFunc(slices.Clone(site.Hosts), fits)
			if len(left) > 0 && len(left) < len(site.Hosts) {
				found = append(found, "The scene "+name+" does not guard the login under "+strings.Join(left, " and ")+": add that to its match.hosts.")
			}
		}
	}
	return found
}
