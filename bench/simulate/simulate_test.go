package main

import (
	"os"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

func TestWhatIsPromised(t *testing.T) {
	holds := map[string]func(s score) bool{
		"1a": func(s score) bool { return s.checked <= 30 },
		"2a": func(s score) bool { return s.refused == 0 && s.checked <= 240 },
		"3a": func(s score) bool { return s.addressBans+s.refused == 0 },
		"3b": func(s score) bool { return s.addressBans+s.refused == 0 },
		"4a": func(s score) bool { return s.checked < 100 },
		"4b": func(s score) bool { return s.checked < 100 },
		"5a": func(s score) bool { return 10*s.challenged >= 9*s.guesses },
	}
	for _, scenario := range scenarios {
		if check := holds[scenario.name[:2]]; check != nil {
			s, err := play(withSurge(), scenario.build)
			if err != nil || !check(s) {
				t.Errorf("%s: %+v, %v", scenario.name, s, err)
			}
		}
	}
}

func TestTheDocsHaveTheCurrentTable(t *testing.T) {
	want, err := table()
	expect.NoError(t, err)
	page, err := os.ReadFile("../../docs/attacks.md")
	expect.NoError(t, err)
	if !strings.Contains(string(page), want) {
		t.Errorf("docs/attacks.md should have:\n%s", want)
	}
}
