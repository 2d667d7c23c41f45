package main

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
)

func TestWhatIsPromised(t *testing.T) {
	served := func(s score) bool { return s.refused == 0 && s.logins >= 2000 }
	unsuspected := func(s score) bool { return served(s) && s.suspects == 0 }
	quiet := func(s score) bool { return unsuspected(s) && s.bothered+s.attacks == 0 }
	atMost := func(checked int) func(score) bool {
		return func(s score) bool { return s.checked <= checked && s.checked > 0 && s.refused == 0 }
	}
	noticed := func(s score) bool { return 10*s.noticed >= 9*s.guesses && s.attacks > 0 && s.refused == 0 }
	holds := map[string]func(score) bool{
		"1a": atMost(30), "1b": atMost(50), "2a": atMost(20), "2b": atMost(20), "2c": atMost(20),
		"3a": quiet, "3b": quiet, "3c": quiet, "3d": quiet, "3e": quiet, "3f": quiet,
		"4a": atMost(50), "4b": atMost(50), "4c": atMost(100), "5a": noticed, "5b": noticed, "5c": atMost(30), "6a": noticed, "6b": noticed,
		"7a": atMost(35), "7d": atMost(20), "7e": noticed,
		"8a": quiet, "8b": quiet, "8c": quiet, "8d": quiet, "8e": unsuspected, "8f": quiet, "8g": quiet, "8h": served, "8i": served, "8j": quiet,
		"9a": atMost(200), "9b": func(s score) bool { return s.refused <= 5 }, "9c": noticed, "9d": noticed, "9e": atMost(20),
		"9f": func(s score) bool { return atMost(10)(s) && s.suspects > 0 }, "9g": atMost(300), "9h": atMost(10), "9i": atMost(50),
		"10a": atMost(10 + 5), "10b": atMost(50 + 5), "10c": atMost(172 + 100*5), "10d": atMost(20 + 20),
	}
	for _, day := range scenarios {
		if holds[day.id()] == nil {
			continue
		}
		t.Run(day.id(), func(t *testing.T) {
			t.Parallel()
			for _, seed := range []uint64{2, 3} { // the table has the first
				if s, err := play(policy.Default(), day.build, seed); err != nil || !holds[day.id()](s) {
					t.Errorf("%s, seed %d: %+v, %v", day.name, seed, s, err)
				}
			}
		})
	}
}

// BenchmarkAProofOfWork does the rounds that a solution takes on average.
func BenchmarkAProofOfWork(b *testing.B) {
	const tries, rounds = 256, 5000
	for b.Loop() {
		for try := range tries {
			_, err := pbkdf2.Key(sha256.New, strconv.Itoa(try), make([]byte, 16), rounds, sha256.Size)
			expect.NoError(b, err)
		}
	}
}

func TestTheDocsHaveTheCurrentTable(t *testing.T) {
	t.Parallel()
	want, err := table()
	expect.NoError(t, err)
	page, err := os.ReadFile("README.md")
	expect.NoError(t, err)
	if !strings.Contains(string(page), want) {
		t.Errorf("README.md should have:\n%s", want)
	}
}
