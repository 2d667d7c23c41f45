package logs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

func TestAFilterReadsAsFail2banDoes(t *testing.T) {
	const counted, nothing = "ip=203.0.113.7 outcome=failure", "nothing"
	for _, c := range []struct{ filter, line, want string }{
		{`failregex = ^bad \w+ from <HOST>$`, "bad jürgen from 203.0.113.7", counted},
		{`failregex = ^bad .* from <HOST>$`, "bad a\rb from 203.0.113.7", counted},
		{`failregex = ^bad from <HOST>$`, "bad from localhost", nothing},
		{`failregex = ^\{"log":"bad from <HOST>\\n"`, `{"log":"bad from 203.0.113.7\n","stream":"stdout"}`, counted},
		{`failregex = ^bad from <HOST>$`, `{"log":"bad from 203.0.113.7\n","stream":"stdout"}`, counted},
		{`failregex = ^\S+ app\[9\]: bad from <HOST>$`, `{"MESSAGE":"bad from 203.0.113.7","SYSLOG_IDENTIFIER":"app","_PID":"9"}`, counted},
		{`failregex = bad from <HOST>$`, "Jan 31 12:00:00 h app[9]: message repeated 3 times: [ bad from 203.0.113.7]", counted + " times=3"},
		{"prefregex = ^app: <F-CONTENT>.*</F-CONTENT>$\nfailregex = ^bad \\S+ <HOST>\nignoreregex = ^bad backup", "app: bad backup 203.0.113.7", nothing},
		{`failregex = ^(a+)+b <HOST>`, strings.Repeat("a", 60), "skipped: the filter took over 100 ms"},
		{"failregex = <re-<mode>> <HOST>\nre-normal = bad", "", `it has no mode "fast"`},
	} {
		path := filepath.Join(t.TempDir(), "app.conf")
		expect.NoError(t, os.WriteFile(path, []byte("[Definition]\n"+c.filter), 0o600))
		formats, err := Options{FormatFiles: []string{path + "[mode=fast]"}}.Formats()
		if err != nil {
			expect.Contains(t, fmt.Sprint(err), c.want)
			continue
		}
		var event Event
		expect.Contains(t, Describe(&event, NewLiveParser(formats).Parse(c.line, &event)), c.want)
	}
}
