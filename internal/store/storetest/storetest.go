// Package storetest is the conformance suite that every store passes.
package storetest

import (
	"testing"
	"time"

	"github.com/iplock/iplock/internal/store"
)

// Subject is an empty store on a clock that stands still until it is moved.
type Subject struct {
	store.Store
	Advance func(time.Duration)
}

// Run tests a store. Each call of open must return a fresh one.
func Run(t *testing.T, open func(t *testing.T) Subject) {
	for name, timeline := range timelines {
		t.Run(name, func(t *testing.T) { timeline.play(t, open(t)) })
	}
	for name, test := range map[string]func(*testing.T, Subject){
		"a refusal stops the chain":    testChain,
		"exact under concurrency":      testConcurrency,
		"odd keys are counted apart":   testOddKeys,
		"records swap by revision":     testSwap,
		"the journal is paged":         testJournal,
		"bans are listed":              testBanIndex,
		"a look changes nothing":       testLook,
		"rows are appended":            testAppend,
		"a log is rewritten once":      testRewrite,
		"a box keeps its latest notes": testNotes,
		"lines can be removed":         testRemove,
		"no row is lost to a rewrite":  testLogsUnderConcurrency,
		"records are followed":         testChanges,
		"a reader far behind resyncs":  testFarBehind,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}
