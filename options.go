package iplock

import (
	"log/slog"

	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/store"
)

// Option configures [New].
type Option func(*settings)

type settings struct {
	config engine.Config
	hooks  []func(Event)
}

// Store is state that several guards share. The redisstore package opens one.
type Store store.Handle

// Close ends the store's connections. Close the guards that use it first.
func (s *Store) Close() error { return (*store.Handle)(s).Store().Close() }

// WithStore keeps the state in a shared store instead of the process.
func WithStore(shared *Store) Option {
	return func(s *settings) { s.config.Shared = (*store.Handle)(shared).Store() }
}

// WithHook calls hook for every [Event], one at a time, off the decision path.
// If it falls 4,096 events behind, newer ones are dropped. It may be given more than once.
func WithHook(hook func(Event)) Option {
	return func(s *settings) { s.hooks = append(s.hooks, hook) }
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
