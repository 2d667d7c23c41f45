// Package expect holds the few assertions that tests share.
package expect

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// patience is generous, because a test that passes never uses it up.
const patience = time.Minute

// Equal reports a difference and lets the test go on.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Contains reports each part that the text lacks.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// NoError ends the test at an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until the condition holds.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	Within(t, patience, what, condition)
}

// Within is Eventually for a time that the product promises.
func Within(t testing.TB, limit time.Duration, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("after %v, still waiting until %s", limit, what)
		}
	}
}

// Together makes n calls at once and counts those that return true.
func Together(n int, call func(i int) bool) int {
	var count atomic.Int64
	var callers sync.WaitGroup
	for i := range n {
		callers.Go(func() {
			if call(i) {
				count.Add(1)
			}
		})
	}
	callers.Wait()
	return int(count.Load())
}
