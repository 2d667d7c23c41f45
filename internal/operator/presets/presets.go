// Package presets holds policies for the reverse proxy in front of well-known applications.
package presets

import (
	"embed"
	"strings"
)

// Each preset is its application's file, which ends inside the login scene, and then common.yaml.
//
//go:embed applications/*.yaml common.yaml
var files embed.FS

// Names returns the applications, sorted.
func Names() (names []string) {
	list, _ := files.ReadDir("applications") // it is embedded
	for _, file := range list {
		names = append(names, strings.TrimSuffix(file.Name(), ".yaml"))
	}
	return names
}

// Text returns a preset as a policy file.
func Text(name string) (text string, found bool) {
	application, err := files.ReadFile("applications/" + strings.ToLower(name) + ".yaml")
	return string(application) + Common(), err == nil
}

// Common is the rest of a policy after its login scene's description: that scene's rules, and the other scenes.
func Common() string {
	text, _ := files.ReadFile("common.yaml") // it is embedded
	return string(text)
}
