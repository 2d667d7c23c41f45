package logs

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
)

func describe(e *Event) string {
	return strings.Join(strings.Fields(fmt.Sprint(e.Time.UTC().Format("15:04:05"), " ", e.Peer, " ", e.Forwarded, " ", e.Method, " ", e.Host, e.Path,
		" ", strings.TrimPrefix(fmt.Sprint(e.Status), "0"), " ", e.Outcome, " ", e.Account)), " ")
}

func read(texts ...string) (events string, reports []FileReport, err error) {
	var sources []Source
	for i, text := range texts {
		sources = append(sources, Source{fmt.Sprint("log", i), strings.NewReader(text)})
	}
	var lines []string
	reports, err = Read(sources, Options{}, func(e *Event) { lines = append(lines, describe(e)) })
	return strings.Join(lines, "\n"), reports, err
}

const (
	accessLine = `203.0.113.7 - - [31/Jan/2030:13:00:00 +0100] "GET /a?b HTTP/1.1" 404 5`
	request    = "12:00:00 203.0.113.7 GET /a?b 404"
	forwarded  = "12:00:00 203.0.113.7 192.0.2.1 GET /a?b 404"
	login      = "12:00:00 203.0.113.7 failure ann"
	ssh        = "2030-01-31T12:00:00.5+00:00 host sshd-session[9]: "
)

var samples = map[string]string{
	accessLine: request,
	accessLine + ` "-" "agent \" \"192.0.2.9"`:                             request,
	accessLine + ` "-" "192.0.2.9"`:                                        request,
	accessLine + ` "-" "agent" "-"`:                                        request,
	accessLine + ` "-" "agent" 0.003`:                                      request,
	accessLine + ` "-" "agent" "192.0.2.1"`:                                forwarded,
	accessLine + ` "-" "agent" 192.0.2.1`:                                  forwarded,
	strings.Replace(accessLine, "- -", `- a [b] \"c`, 1):                   request,
	"a.example:443 " + accessLine:                                          "12:00:00 203.0.113.7 GET a.example:443/a?b 404",
	strings.Replace(accessLine, "GET /a?b HTTP/1.1", `\x16\x03 \"\x01`, 1): "12:00:00 203.0.113.7 404",

	`{"level":"error","ts":1896091200.5,"request":{"remote_ip":"203.0.113.7","method":"GET","uri":"/a?b","headers":{"X-Forwarded-For":["192.0.2.1"]}},"status":404}`:             forwarded,
	`{"ClientAddr":"203.0.113.7:5","ClientHost":"192.0.2.1","DownstreamStatus":404,"RequestMethod":"GET","RequestPath":"/a?b","StartUTC":"2030-01-31T12:00:00Z","level":"info"}`: forwarded,

	`{"time":"2030-01-31T12:00:00Z","ip":"203.0.113.7","account":"ann","outcome":"failure"}`:          login,
	`{"Time":1896091200000,"IP":"203.0.113.7","account":"ann","outcome":"FAILURE","more":[1]}`:        login,
	"time,ip,account,outcome\n2030-01-31T12:00:00Z,203.0.113.7,ann,failure":                           login,
	"Logins, January\n\nOutcome; IP ;x;Account;TIME\n;;;;\nFailure;203.0.113.7;;ann;2030-01-31 12:00": login,
	"\"ip\"\t\"time\"\t\"user\"\t\"result\"\n203.0.113.7\t1896091200\t\"ann\"\t\"failed\"":            login,

	ssh + "Failed password for ann from 203.0.113.7 port 4000 ssh2":                                       login,
	ssh + "Invalid user ann from 203.0.113.7":                                                             login,
	ssh + "Invalid user  from 203.0.113.7 port 4000":                                                      "12:00:00 203.0.113.7 failure",
	ssh + "Invalid user a from 192.0.2.9 from 203.0.113.7 port 4000":                                      "12:00:00 203.0.113.7 failure a from 192.0.2.9",
	ssh + "Invalid user a from 192.0.2.9 port 1 from 203.0.113.7":                                         "12:00:00 203.0.113.7 failure a from 192.0.2.9 port 1",
	ssh + "Connection closed by authenticating user ann 203.0.113.7 port 4000 [preauth]":                  login,
	ssh + "Accepted publickey for ann from 203.0.113.7 port 4000 ssh2: ID x from 192.0.2.9 port 1 (cert)": "12:00:00 203.0.113.7 success ann",
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func TestFormatsAsPeopleSaveThem(t *testing.T) {
	for text, want := range samples {
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text+"\n\n", "\n", "\r\n"), zipped(text + "\n")} {
			got, reports, err := read(saved)
			if err != nil || got != want || reports[0].Skipped != 0 || reports[0].Lines != 1+reports[0].Ignored {
				t.Errorf("%s\n got %q, %v, %+v\nwant %q", text, got, err, reports, want)
			}
		}
	}
}

func TestOneFailureOfSeveralLines(t *testing.T) {
	const from, wrong = " from 203.0.113.7 port 4000", "Failed password for invalid user ann from 203.0.113.7 port 4000 ssh2"
	const closed = "Connection closed by invalid user ann 203.0.113.7 port 4000 [preauth]"
	for want, connections := range map[int][][]string{
		1: {
			{"Invalid user ann" + from, "pam_unix(sshd:auth): authentication failure; rhost=203.0.113.7", wrong, closed},
			{"Invalid user ann" + from, closed},
			{"error: maximum authentication attempts exceeded for ann" + from + " ssh2 [preauth]", "Disconnecting authenticating user ann 203.0.113.7 port 4000: Too many"},
			{"Invalid user ann" + from, "error: PAM: Authentication failure for illegal user ann from 203.0.113.7", "Failed keyboard-interactive/pam for invalid user ann" + from + " ssh2"},
		},
		2: {{"Invalid user ann" + from, strings.Replace(closed, "4000", "4001", 1)}},
		3: {{"Invalid user ann" + from, wrong, "message repeated 2 times: [ " + wrong + "]", closed}},
	} {
		for _, lines := range connections {
			// The first line is in a file that has since been rotated.
			got, _, _ := read(strings.ReplaceAll(ssh+strings.Join(lines[1:], "\n"+ssh), "00.5", "00.6"), ssh+lines[0])
			expect.Equal(t, strings.Join(lines, "|"), got+"\n", strings.Repeat(login+"\n", want))
		}
	}
}

func TestYearlessTimeGoesForward(t *testing.T) {
	line := func(stamp string) string { return stamp + " host sshd[9]: Invalid user a from 203.0.113.7\n" }
	var dates []string
	_, err := Read([]Source{
		{"older", strings.NewReader(line("Dec 31 23:59:59") + line("Jan  1 00:00:01") + line("Dec 31 23:59:58"))},
		{"newer", strings.NewReader(line("Jan  2 00:00:00"))},
		{"oldest", strings.NewReader(line("Dec 30 00:00:00"))},
	}, Options{Year: 2029}, func(e *Event) { dates = append(dates, e.Time.Format(time.DateOnly)) })
	expect.NoError(t, err)
	expect.Equal(t, "dates", strings.Join(dates, " "), "2029-12-30 2029-12-31 2029-12-31 2030-01-01 2030-01-02")
}

func linesAt(seconds func(i int) int, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, `{"time":%d,"ip":"203.0.113.7","outcome":"failure"}`+"\n", 1896091200+seconds(i))
	}
	return b.String()
}

func TestFilesAreMergedInTimeOrder(t *testing.T) {
	want, _, _ := read(linesAt(func(i int) int { return i }, 30_000))
	got, _, err := read(linesAt(func(i int) int { return 20_000 + (i ^ 3) }, 10_000), linesAt(func(i int) int { return 2*i + 1 }, 10_000), "", linesAt(func(i int) int { return 2 * i }, 10_000))
	expect.NoError(t, err)
	expect.Equal(t, "the same events", got == want, true)
}

func TestNothingIsDroppedSilently(t *testing.T) {
	_, reports, err := read("junk\n" + accessLine + "\n" + strings.Repeat("x", 200_000) + "\n" + strings.Replace(accessLine, "Jan", "Foo", 1) + "\n" + accessLine)
	expect.NoError(t, err)
	expect.Contains(t, fmt.Sprintf("%#v", reports[0]), "Lines:5, Used:2, Ignored:0, Skipped:3", "[]int{1}", `64 KiB", Example:"", Count:1, Lines:[]int{3}`, "31/Foo", "[]int{4}")
	for text, cause := range map[string]string{
		"":                                    "no line of the logs",
		"a\nb\n":                              "log0: no line can be read; line 1",
		ssh + "Hi\n":                          "no line of the logs",
		accessLine + "\r" + accessLine + "\r": "line 1: the line has a bare carriage return",
		"time,ip,outcome\n01/02/2030 12:00,203.0.113.7,failure":              `line 2: no date in the file tells whether the day or the month`,
		"Report\ntime,origin,outcome\n1,2,3":                                 "line 2: no column is known as the ip: name it with --field ip=COLUMN",
		"time,ip,outcome\n\"2030,1,2\n3,4,5":                                 "a quote is never closed",
		"BZh91AY&SY":                                                         "compressed with bzip2: pipe it in, as in bzcat FILE",
		"\xfd7zXZ\x00":                                                       "xzcat",
		`[{"time":1896091200,"ip":"203.0.113.7","outcome":"ok"}`:             "cut off",
		"Okt 01 10:00:03 h sshd[3]: Invalid user a from 203.0.113.7":         "LC_ALL=C journalctl -o short-iso",
		zipped(strings.Repeat(accessLine+"\n", 99))[:60]:                     "unexpected EOF",
		linesAt(func(i int) int { return i * cmp.Compare(9000, i) }, 12_500): "not in time order",
	} {
		_, _, err := read(text)
		expect.Contains(t, fmt.Sprint(err), cause)
	}
}

func fuzz(f *testing.F, format string) {
	for text := range samples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		reports, err := Read([]Source{{"log", strings.NewReader(text)}}, Options{Format: format}, func(e *Event) {
			expect.Equal(t, "the event has an address", e.Peer.IsValid(), true)
		})
		if err == nil {
			expect.Equal(t, "lines accounted for", reports[0].Used+reports[0].Ignored+reports[0].Skipped, reports[0].Lines)
		}
	})
}

func FuzzAccess(f *testing.F)    { fuzz(f, "nginx") }
func FuzzJSON(f *testing.F)      { fuzz(f, "jsonl") }
func FuzzSSHD(f *testing.F)      { fuzz(f, "sshd") }
func FuzzAnyFormat(f *testing.F) { fuzz(f, "") }
func FuzzCSV(f *testing.F)       { fuzz(f, "csv") }
