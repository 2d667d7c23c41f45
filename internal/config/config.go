// Package config reads the file of iplock serve --config: one machine's flags, logs, sites and notifications.
package config

import (
	"path/filepath"
	"strings"

	"github.com/iplock/iplock/internal/front/proxy"
	"github.com/iplock/iplock/internal/logs/format"
	"github.com/iplock/iplock/internal/output/notify"
	"github.com/iplock/iplock/internal/yamlfile"
	"github.com/iplock/iplock/policy"
)

// Text is the file as it is written. docs/server.md describes the keys.
type Text struct {
	// Settings are the flags and the secrets, by name.
	Settings map[string]string `json:"*,omitempty"`
	// Firewall asks the package's unit to start iplock firewall too.
	Firewall bool         `json:"firewall,omitempty"`
	Sources  []Source     `json:"sources,omitempty"`
	Sites    []Site       `json:"sites,omitempty"`
	Mail     *notify.Mail `json:"mail,omitempty"`
	Command  []string     `json:"command,omitempty"`
}

// Source is a log that the daemon follows.
type Source struct {
	Path       string `json:"path,omitempty"`
	Journal    string `json:"journal,omitempty"`
	JournalDir string `json:"journal_dir,omitempty"`
	Format     string `json:"format,omitempty"`
	FormatFile string `json:"format_file,omitempty"`
	LogFormat  string `json:"log_format,omitempty"`
	Scene      string `json:"scene,omitempty"`
}

// Reader is the same for two sources that would count a line alike.
func (s Source) Reader() string {
	return strings.Join([]string{s.Scene, s.Format, s.FormatFile, s.LogFormat}, "\n")
}

// Site is an application behind the reverse proxy.
type Site struct {
	Hosts    []string `json:"hosts"`
	Upstream string   `json:"upstream"`
}

// File is a config that has been checked, with all that it names loaded.
type File struct {
	Text
	Path string
	// Formats are those of each source.
	Formats    []format.Set
	ProxySites []proxy.Site
	// MailTarget and CommandTarget are nil if the file has none.
	MailTarget, CommandTarget *notify.Target

	lines yamlfile.Lines
	// keys has each setting's name as it was spelled.
	keys     map[string]string
	problems policy.Problems
}

// Read only decodes a file, for a command that needs a setting or two. Its error may be [policy.Problems].
func Read(path string) (*File, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Decode(path, data)
}

// Decode is Read for a text that is to be saved at a path.
func Decode(path string, data []byte) (*File, error) {
	f := &File{Path: path, keys: map[string]string{}}
	f.lines, f.problems = yamlfile.Kind{Name: "config"}.Decode(data, &f.Text)
	written := f.Settings
	f.Settings = map[string]string{}
	for key, value := range written {
		name := strings.ReplaceAll(key, "_", "-")
		if _, isSet := f.Settings[name]; isSet {
			f.Reject(key, "it is set twice", "remove one")
		}
		f.Settings[name] = value
		f.keys[name] = key
	}
	return f, f.Err()
}

// Reject notes a mistake, under a key or a setting's name.
func (f *File) Reject(key, message, fix string) {
	if spelled, isSetting := f.keys[key]; isSetting {
		key = spelled
	}
	f.problems = append(f.problems, policy.Problem{Key: key, Message: message, Fix: fix})
}

// Err returns the mistakes with their lines, or nil.
func (f *File) Err() error {
	if len(f.problems) == 0 {
		return nil
	}
	f.lines.Locate(f.Path, f.problems)
	return f.problems
}

// IsEmpty reports whether the file has only comments.
func (f *File) IsEmpty() bool { return len(f.lines) == 0 }

// Anchor makes a path that the file names absolute. It is relative to the file.
func (f *File) Anchor(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	folder, _ := filepath.Abs(filepath.Dir(f.Path)) // without a working folder the path stays relative
	return filepath.Join(folder, path)
}
