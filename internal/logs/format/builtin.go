package format

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
)

// The files are tried in the order of their names, so the most general come last.
//
//go:embed builtin/*.yaml
var files embed.FS

// BuiltIn returns the formats that need no file.
var BuiltIn = sync.OnceValue(func() (all Set) {
	paths, _ := fs.Glob(files, "builtin/*.yaml") // the pattern is well formed
	for _, path := range paths {
		text, _ := files.ReadFile(path) // it is embedded
		f, err := Parse(string(text))
		if err != nil {
			panic(fmt.Sprint(path, ": ", err))
		}
		all = append(all, f)
	}
	return all
})

// Named returns the formats that go by a name.
func (s Set) Named(name string) (Set, error) {
	var found Set
	var names []string
	for _, f := range s {
		known := append([]string{f.Name}, f.Also...)
		if slices.Contains(known, name) {
			found = append(found, f)
		}
		names = append(names, known...)
	}
	if found == nil {
		slices.Sort(names)
		return nil, fmt.Errorf("%.40q is not one of %s", name, strings.Join(slices.Compact(names), ", "))
	}
	return found, nil
}

// OwnScenes returns those that the operator's formats name.
func (s Set) OwnScenes() (scenes []string) {
	for _, f := range s {
		if f.Own && f.Scene != "" {
			scenes = append(scenes, f.Scene)
		}
	}
	return scenes
}
