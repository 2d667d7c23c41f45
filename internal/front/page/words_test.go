package page

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/feature/plural"

	"github.com/iplock/iplock/internal/expect"
)

var placeholder = regexp.MustCompile(`\{[^}]*\}?`)

// outline lists each phrase's key with its placeholders.
func outline(words *Words) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(words.Phrases)) {
		text := words.Phrases[key]
		lines = append(lines, fmt.Sprint(key, placeholder.FindAllString(text, -1), text == ""))
	}
	return strings.Join(lines, "\n")
}

func TestEveryFileHasTheSameKeysAndPlaceholders(t *testing.T) {
	for _, words := range languages {
		t.Run(words.tag.String(), func(t *testing.T) {
			expect.Equal(t, "phrases", outline(words), outline(English))
			for unit := range English.Units {
				for count := 1; count <= 200; count++ {
					form := formNames[plural.Cardinal.MatchPlural(words.tag, count, 0, 0, 0, 0)]
					expect.Equal(t, unit+" "+form, placeholder.FindString(words.Units[unit][form]), "{n}")
				}
			}
		})
	}
}

func TestTheLanguageAndItsPlurals(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct {
		header string
		wait   time.Duration
		want   string
	}{
		{"", time.Second, "1 second"},
		{"*", 90 * time.Second, "90 seconds"},
		{"it", 91 * time.Second, "2 minutes"},
		{"\xff;q=<b>", 2*time.Hour + 1, "3 hours"},
		{strings.Repeat("de,", 1000), 3 * day, "3 days"},
		{"uk,en;q=0.8", 3 * day, "3 days"},
		{"de;q=0,en", 3 * day, "3 days"},
		{"it,de;q=0.5", 3 * day, "3 Tagen"},
		{"en;q=0.1,fr-CA", time.Second, "1 seconde"},
		{"es-419", 3 * day, "3 días"},
		{"pt-PT", 5 * time.Minute, "5 minutos"},
		{"ja", 5 * time.Minute, "5分"},
		{"zh-CN,zh;q=0.9", 5 * time.Minute, "5 分钟"},
		{"zh-TW", 5 * time.Minute, "5 分钟"},
		{"ru", 21 * time.Minute, "21 минуту"},
		{"ru", 22 * time.Minute, "22 минуты"},
		{"ru", 11 * time.Minute, "11 минут"},
	} {
		expect.Equal(t, fmt.Sprintf("%.20q", c.header), wordsFor(c.header).Wait(c.wait), c.want)
	}
}
