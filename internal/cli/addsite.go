package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/iplock/iplock/internal/config"
	"github.com/iplock/iplock/internal/operator/learn"
	"github.com/iplock/iplock/internal/yamlfile"
	"github.com/iplock/iplock/policyfile"
)

// newSite is one that iplock learn adds to a config, and to that config's policy.
type newSite struct {
	configPath string
	hosts      []string

	configText, policyPath string
}

// prepare finds what would go wrong, before the operator has logged in for nothing.
func (s *newSite) prepare(upstream, listen, scene string) error {
	saved, err := os.ReadFile(s.configPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before, err := config.Decode(s.configPath, saved)
	if err != nil {
		return err
	}
	text := strings.TrimRight(string(saved), "\r\n") + "\n"
	if before.IsEmpty() {
		text = strings.TrimLeft(text+"policy: "+policyName+"\n", "\n")
	} else if before.Settings["policy"] == "" {
		return fmt.Errorf("%s names no policy to add the login to: run iplock policy show > policy.yaml beside it, and add policy: policy.yaml", s.configPath)
	}
	if before.Settings["upstream"] != "" {
		return fmt.Errorf("%s has an upstream for every host: make that one of its sites first", s.configPath)
	}
	if before.Settings["proxy-listen"] == "" {
		text += fmt.Sprintf("proxy_listen: %q\n", listen)
	}
	s.policyPath = before.Anchor(cmp.Or(before.Settings["policy"], policyName))
	if p, err := policyfile.Load(s.policyPath); err == nil && p.Scenes[scene].Count != "" {
		return fmt.Errorf("%s has a scene %s already: give this site's another name with --scene", s.policyPath, scene)
	}
	s.configText = yamlfile.Add(text, "sites", fmt.Sprintf("- hosts: %s\n  upstream: %q\n", s.hostList(), upstream))
	after, err := config.Decode(s.configPath, []byte(s.configText))
	if err == nil {
		after.Check()
		err = after.Err()
	}
	if err != nil {
		return fmt.Errorf("the site cannot be added to %s: %s", s.configPath, err.Error()) // its lines are of no file yet
	}
	return nil
}

func (s *newSite) hostList() string {
	return strings.ReplaceAll(fmt.Sprintf("%q", s.hosts), `" "`, `", "`)
}

// add writes the policy first, so that a running daemon never serves the site unguarded.
func (s *newSite) add(learned, scene string) error {
	text := learn.ForHosts(learned, s.hostList())
	saved, err := os.ReadFile(s.policyPath)
	if err == nil {
		text = yamlfile.Add(string(saved), "scenes", learn.LoginScene(text))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := policyfile.Parse([]byte(text)); err != nil {
		return fmt.Errorf("the scene %s cannot be added to %s, and nothing was written: %s", scene, s.policyPath, err.Error())
	}
	if err := writeInPlace(s.policyPath, text); err != nil {
		return err
	}
	return writeInPlace(s.configPath, s.configText)
}

// writeInPlace keeps a file's owner and mode. A new one can be read by the daemon, which is another user, whatever the umask.
func writeInPlace(path, text string) error {
	const readable = 0o644
	_, missing := os.Stat(path)
	if err := os.WriteFile(path, []byte(text), readable); err != nil || missing == nil { //nolint:gosec // the operator has named the file
		return err
	}
	return os.Chmod(path, readable)
}
