// Package redis keeps state in Redis or Valkey: standalone, Sentinel or Cluster.
package redis

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/iplock/iplock/internal/store"
)

// A key's prefix names the format in which its kind of key was introduced.
const (
	firstFormat = ":1:"
	logFormat   = ":2:"
)

// Store is a [store.Store] that nodes share.
type Store struct {
	link                                  *link
	prefix, logPrefix                     string
	timeout                               time.Duration
	counters, logs, records, index, force script
	unknownOptions                        []string
}

// Open returns an error only for a bad config. If Redis cannot be reached, the
// store reports an outage and keeps trying.
func Open(config Config) (*Store, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	option, err := config.clientOption()
	if err != nil {
		return nil, err
	}
	s := &Store{prefix: config.Namespace + firstFormat, logPrefix: config.Namespace + logFormat, timeout: config.Timeout, unknownOptions: config.UnknownOptions()}
	s.useClock(clockLua)
	s.link = newLink(option, s.prefix, func(turns int) *lane { return newLane(s, turns) })
	return s, nil
}

// Close ends the connections.
func (s *Store) Close() error {
	s.link.close()
	return nil
}

// Apply implements [store.Counters]. All ops share one timeout.
func (s *Store) Apply(ops []store.Op) {
	if len(ops) == 0 {
		return
	}
	deadline := time.Now().Add(s.timeout)
	// A script may touch only one slot, so on a Cluster each rule is a round trip.
	isSharded := s.link.clustered() || s.link.sharded.Load()
	if !isSharded {
		s.link.main.do(work{ops: ops}, deadline) // the script follows the chain itself
	}
	for i, onlyRead := range store.Chain(ops) {
		if isSharded {
			s.link.laneOf(s.prefix+string(ops[i].Key)).do(work{ops: ops[i : i+1], onlyRead: onlyRead}, deadline)
		}
		ops[i].OnlyRead = onlyRead
	}
}

// Switches grows whenever a primary may have been replaced.
func (s *Store) Switches() int64 { return s.link.switches.Load() }

var probeRule = store.Rule{Form: store.Fixed, Window: 1000}

// Ping implements [store.Store]. It counts on a short-lived key of every primary.
func (s *Store) Ping(ctx context.Context) error {
	if _, err := s.link.current(); err != nil {
		return err
	}
	var problems []error
	unprobed := s.link.activeLanes()
	for n := 0; len(unprobed) > 0 && n < 16*slotCount && ctx.Err() == nil; n++ {
		key := "_probe:" + strconv.Itoa(n)
		l := s.link.laneOf(s.prefix + key)
		name, ok := unprobed[l]
		if !ok {
			continue
		}
		delete(unprobed, l)
		probe := []store.Op{{Rule: &probeRule, Key: []byte(key), Verb: store.Hit, Limit: math.MaxInt32, Capacity: math.MaxInt32, Cost: 1}}
		l.do(work{ops: probe}, time.Now().Add(s.timeout))
		if probe[0].Err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", name, probe[0].Err))
		}
	}
	return errors.Join(problems...)
}

// controlTimeout is for calls that no decision waits for.
func (s *Store) controlTimeout() time.Duration { return max(s.timeout, time.Second) }
