package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/iplock/iplock/internal/front/callers"
)

// APITokens are where the callers' tokens come from. All are optional.
type APITokens struct {
	// Single is one token for every scene. List and File are as [callers.Parse] reads them.
	Single, List, File string
}

func (t APITokens) loadInto(registry *callers.Registry) error {
	if t == (APITokens{}) {
		return nil
	}
	all, err := callers.Parse(t.List)
	if err != nil {
		return fmt.Errorf("IPLOCK_API_TOKENS: %w", err)
	}
	if t.Single != "" {
		all = append(all, callers.Caller{Name: "default", Token: t.Single})
	}
	if t.File != "" {
		inFile, err := readTokens(t.File)
		if err != nil {
			return fmt.Errorf("--api-tokens-file %s: %w", t.File, err)
		}
		all = slices.Concat(inFile, all)
	}
	if err := registry.Set(all); err != nil {
		return fmt.Errorf("the API's tokens: %w", err)
	}
	return nil
}

func readTokens(path string) ([]callers.Caller, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return nil, err
	}
	return callers.Parse(string(text))
}

// newRegistry follows the file, so that a rotation needs no restart.
func (t APITokens) newRegistry(log *slog.Logger) (_ *callers.Registry, follow func(context.Context), _ error) {
	registry := new(callers.Registry)
	follow, err := loadAndFollow(log, "API tokens", func() error { return t.loadInto(registry) }, t.File)
	return registry, follow, err
}
