package lookup

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/expect"
)

var plans = Columns{Key: "api_key", Value: "plan", Normalize: "exact"}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain":          "api_key,plan\nsecret1,pro\n",
		"Windows":        "\ufeffAPI Key;Plan\r\n;\r\n\r\nsecret1;pro\r\n",
		"a title":        "Our \"keys\", as of today\n\napi_key\tplan\nsecret1\tpro",
		"more columns":   "id, plan, note, apiKey\n# a comment\n1, pro, \"a, b\", secret1 \n2,,,secret2\n",
		"numbers":        "id,api_key,plan\n\"#1\",secret1,pro,\n# 2,secret2,pro\n",
		"the same twice": "api_key,plan\nsecret1,pro\nsecret1,pro\n",
		"hashed":         fmt.Sprintf("api_key_sha256,plan\n%X,pro\n", sha256.Sum256([]byte("secret1"))),
	} {
		table, err := plans.parse([]byte(text))
		expect.NoError(t, err)
		expect.Equal(t, name, fmt.Sprint(*table), fmt.Sprint(Table{subject.DigestOf([]byte("secret1")): "pro"}))
	}
}

func TestABadTableNamesItsLineAndNoKey(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "start the file with the line api_key,plan",
		"api_key,plan\rsecret1,pro\r":      "its lines end in CR alone",
		"api_key,plan\n":                   "a header but no row",
		"secret1,pro\n":                    "no header names the columns",
		"title\napi_key,plan\n\nsecret1\n": "line 4: it has fewer columns",
		"api_key,plan\nsecret1,pro\nsecret1,free\n":    "line 3: an earlier line gives this api_key another plan",
		"name,api_key,plan\nAcme, Inc,secret1,pro\n":   "line 2: it has more columns",
		"name,api_key,plan\n#1 Plumbing,secret1,pro\n": "line 2: it may be a row or a comment",
		"api_key,plan\nsecret1,pro # Acme\n":           "line 2: give the comment a line",
		"api_key_sha256,plan\nsecret1,pro\n":           "line 2: the key is not a SHA-256",
		"api_key,plan\n\"secret1,pro\nsecret2,pro\n":   "line 2: extraneous or missing",
	} {
		_, err := plans.parse([]byte(text))
		expect.Contains(t, fmt.Sprint(err), want)
		expect.Equal(t, "the error has a key", strings.Contains(fmt.Sprint(err), "secret"), false)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("title\napi_key;plan\n\"a\";b\n")
	f.Fuzz(func(t *testing.T, text string) {
		if table, err := plans.parse([]byte(text)); err == nil && len(*table) > strings.Count(text, "\n") {
			t.Errorf("%q has %d rows", text, len(*table))
		}
	})
}
