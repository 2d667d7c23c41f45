package iplock

import (
	"log/slog"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/store"
)

// Option configures [New].
type Option func(*settings)

type settings struct {
	config node.Config
	hooks  []func(Event)
	// err is a mistake in an option.
	err error
}

func settingsOf(options []Option) (settings, error) {
	var s settings
	for _, option := range options {
		if option == nil {
			return s, decision.Invalid("option", "it is nil")
		}
		option(&s)
	}
	return s, s.err
}

// Store is state that several guards share. The redisstore package opens one.
type Store struct {
	storeHandle
}

// Close ends the store's connections. Close the guards that use it first.
func (s *Store) Close() error {
	if !s.isOpened() {
		return nil
	}
	return store.Of(s).Close()
}

func (s *Store) isOpened() bool { return s != nil && store.Of(s) != nil }

// WithStore keeps the state in a shared store instead of the process.
func WithStore(shared *Store) Option {
	return func(s *settings) {
		if !shared.isOpened() {
			s.err = decision.Invalid("WithStore", "pass a store that redisstore.Open returned, or leave the option out")
			return
		}
		s.config.Shared = store.Of(shared)
	}
}

// WithHook calls hook for every [Event], one at a time, off the decision path.
// If it falls 4,096 events behind, newer ones are dropped. It may be given more than once.
func WithHook(hook func(Event)) Option {
	return func(s *settings) {
		if hook == nil {
			s.err = decision.Invalid("WithHook", "the hook is nil")
		}
		s.hooks = append(s.hooks, hook)
	}
}

// WithLogger replaces [slog.Default] for outages, faults and list files.
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) { s.config.Logger = logger }
}

// WithNodeName replaces the host's name in the audit trail and the console.
func WithNodeName(name string) Option { return func(s *settings) { s.config.Name = name } }

// WithMaxSubjects caps how many subjects are tracked in the process. The default
// is 400,000, at about 200 bytes each. Past the cap, idle counters are evicted first.
func WithMaxSubjects(n int) Option {
	return func(s *settings) { s.config.Memory.Capacity = n }
}

// WithClock replaces the clock, for tests. It decides when windows and bans end in the memory store; Redis keeps its own time.
func WithClock(now func() time.Time) Option {
	return func(s *settings) { s.config.Memory.Now = now }
}
