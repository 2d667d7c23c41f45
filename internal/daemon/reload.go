package daemon

import (
	"context"
	"log/slog"

	"github.com/iplock/iplock/internal/base/filewatch"
	"github.com/iplock/iplock/internal/base/pace"
)

// loadAndFollow calls load, and returns work that calls it again whenever one of the files has changed. A path may be empty.
func loadAndFollow(log *slog.Logger, what string, load func() error, paths ...string) (follow func(context.Context), err error) {
	var files []*filewatch.File
	for _, path := range paths {
		if path != "" {
			files = append(files, filewatch.New(path))
		}
	}
	reloadIfChanged := func(context.Context) {
		if !anyChanged(files) {
			return
		}
		if err := load(); err != nil {
			log.Error("the "+what+" cannot be used; what was loaded before stays in force", "error", err)
		} else {
			log.Info(what+" reloaded", "file", paths[0])
		}
	}
	follow = func(ctx context.Context) {
		if len(files) > 0 {
			pace.Every(ctx, filewatch.Interval, reloadIfChanged)
		}
	}
	return follow, load()
}

func anyChanged(files []*filewatch.File) (changed bool) {
	for _, file := range files { // each must be asked, or it would report the same change later
		changed = file.Changed() || changed
	}
	return changed
}
