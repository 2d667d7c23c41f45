package main

import (
	"os"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

func TestWhatIsPromised(t *testing.T) {
	t.Parallel()
	quiet := func(s score) bool { return s.refused+s.bothered+s.suspects == 0 }
	atMost := func(checked int) func(score) bool {
		return func(s score) bool { return s.checked <= checked && s.refused == 0 }
	}
	noticed := func(s score) bool { return 10*s.noticed >= 9*s.guesses && s.refused == 0 }
	holds := map[string]func(score) bool{
		"1a": atMost(30), "1b": atMost(60), "2a": atMost(30), "2b": atMost(30), "2c": atMost(30),
		"3a": quiet, "3b": quiet, "3c": quiet, "3d": quiet, "3e": quiet, "3f": quiet,
		"4a": atMost(110), "4b": atMost(110), "4c": atMost(110), "5a": noticed, "5b": noticed, "5c": atMost(120),
		"7a": atMost(35), "7d": atMost(30),
	}
	for _, scenario := range scenarios {
		check := holds[scenario.name[:2]]
		if check == nil {
			continue
		}
		for _, p := range policies[1:] {
			if s, err := play(p.Policy, scenario.build); err != nil || !check(s) {
				t.Errorf("%s, %s: %+v, %v", scenario.name, p.Name, s, err)
			}
		}
	}
}

func TestTheDocsHaveTheCurrentTable(t *testing.T) {
	t.Parallel()
	want, err := table()
	expect.NoError(t, err)
	page, err := os.ReadFile("../../docs/attacks.md")
	expect.NoError(t, err)
	if !strings.Contains(string(page), want) {
		t.Errorf("docs/attacks.md should have:\n%s", want)
	}
}
