package node

import (
	"maps"
	"sync"
	"time"
)

const (
	// sourceLife is longer than iplock watch stays silent about a source that it still reads.
	sourceLife = 2 * time.Minute
	maxSources = 100
)

// sources are the problems that iplock watch has with its logs.
type sources struct {
	mu       sync.Mutex
	problems map[string]sourceProblem
}

type sourceProblem struct {
	text string
	at   time.Time
}

// NoteSource makes a log's problem one of the node's warnings. An empty one ends that.
func (n *Node) NoteSource(name, problem string) {
	s := &n.sources
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.problems, name)
	if problem == "" || len(s.problems) >= maxSources {
		return
	}
	if s.problems == nil {
		s.problems = map[string]sourceProblem{}
	}
	s.problems[name] = sourceProblem{problem, n.Now()}
}

func (s *sources) addWarnings(warnings map[string]string, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.problems, func(_ string, p sourceProblem) bool { return now.Sub(p.at) > sourceLife })
	for name, problem := range s.problems {
		warnings["source "+name] = "iplock watch: " + problem.text
	}
}
