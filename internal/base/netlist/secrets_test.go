package netlist

import (
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

func TestHideSecrets(t *testing.T) {
	for text, want := range map[string]string{
		`[https://ann:p@ss@a.example/l.txt, /a.txt]`:                         `[https://(hidden)@a.example/l.txt, /a.txt]`,
		`{deny_files: ["https://a.example/l?key=a,b&c=d"]}`:                  `{deny_files: ["https://a.example/l?(hidden)"]}`,
		`- http://a.example/0123456789abcdef0123/l.txt`:                      `- http://a.example/(hidden)/l.txt`,
		`https://a.example/r.json?sig=s#service=CLOUDFRONT`:                  `https://a.example/r.json?(hidden)#service=CLOUDFRONT`,
		`https://lists-of-2030-and-later.example/bad-addresses-of-today.txt`: `https://lists-of-2030-and-later.example/bad-addresses-of-today.txt`,
		`'https://ann:it's@a.example/key=0123456789abcdef0123/'`:             `'https://(hidden)@a.example/key=(hidden)/'`,
		`https://a.example/l.0123456789abcdef0123.txt`:                       `https://a.example/l.(hidden).txt`,
	} {
		expect.Equal(t, text, HideSecrets(text), want)
	}
}
