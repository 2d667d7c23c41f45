package logs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/logs/format"
)

func readWith(t *testing.T, options Options, text string) (events []Event, report FileReport) {
	t.Helper()
	reports, err := Read([]Source{{"log", strings.NewReader(text)}}, options, func(e *Event) { events = append(events, *e) })
	if err != nil {
		t.Errorf("%v\n%.600s", err, text)
		return nil, report
	}
	return events, reports[0]
}

func sample(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	expect.NoError(t, err)
	return string(text)
}

func TestEachBuiltInFormatReadsItsSamples(t *testing.T) {
	for _, f := range format.BuiltIn() {
		expect.Equal(t, f.Name+" has samples", len(f.Samples) > 0, true)
		expect.Equal(t, f.Name, fmt.Sprint(CheckSamples(f)), "<nil>")
		for _, s := range f.Samples { // no other format takes them for its own
			parser := NewLiveParser(format.BuiltIn())
			for line := range strings.Lines(s.Line) {
				_ = parser.Parse(line, new(Event))
			}
			if s.Reads != "nothing" {
				expect.Equal(t, "the format of "+s.Line, parser.Format, f.Name)
			}
		}
	}
}

func TestLogsThatPeopleHave(t *testing.T) {
	requests := "docker-json k8s-cri syslog-nginx traefik-stdout nginx-json npm haproxy alb iis envoy caddy-console"
	for name := range strings.FieldsSeq(requests) {
		events, report := readWith(t, Options{}, sample(t, name+".log"))
		got := ""
		for _, e := range events {
			got += fmt.Sprint(e.Peer, e.Path, e.Status, e.Time.Format(" 04:05 "))
		}
		expect.Equal(t, name, got, "203.0.113.7/200 00:00 203.0.113.7/.env404 00:01 203.0.113.7/a200 00:02 ")
		expect.Equal(t, name+": skipped and doubted", report.Skipped+report.StrayAddresses, 0)
	}
	logins := "journal-json.log sshd-rfc5424.log sshd-freebsd-full.log dropbear.log entra.csv okta.csv auth0.jsonl keycloak.json csv-db.csv csv-excel-de.csv csv-user-id.csv"
	for name := range strings.FieldsSeq(logins) {
		events, report := readWith(t, Options{}, sample(t, name))
		expect.Equal(t, name+": failures and skipped lines", fmt.Sprint(len(events), report.Skipped), "6 0")
		for _, e := range events {
			expect.Contains(t, e.String(), "-03-", "ip=203.0.113.", "outcome=failure account=ann")
		}
	}
}

func TestAnyFormatInAnyEnvelope(t *testing.T) {
	const iso = "2030-01-31T12:00:00"
	envelopes := []string{
		"Jan 31 12:00:00 host PROGRAM[9]: %s", "<38>Jan 31 12:00:00 PROGRAM[9]: %s", "Jan 31 12:00:00.123456 host auth.info PROGRAM: %s",
		iso + "+0000 host PROGRAM[9]: %s", "Thu 2030-01-31 12:00:00 UTC host PROGRAM[9]: %s", "1896091200.000000 host PROGRAM[9]: %s",
		"Thu Jan 31 12:00:00 2030 authpriv.warn PROGRAM[9]: %s", "<38>1 " + iso + `Z host PROGRAM 9 - [a b="\]"] %s`,
		`{"__REALTIME_TIMESTAMP":"1896091200000000","SYSLOG_IDENTIFIER":"PROGRAM","MESSAGE":%q}`,
		`{"__REALTIME_TIMESTAMP":"1896091200000000","SYSLOG_IDENTIFIER":"0a1b","CONTAINER_NAME":"web","MESSAGE":%q}`,
		`{"log":%q,"time":"` + iso + `Z"}`, iso + ".1Z stderr F %s", iso + ".123456789Z %s",
		"web-1  | " + iso + ".123456789Z %s", "\x1b[36mweb_1  |\x1b[0m Jan 31 12:00:00 host PROGRAM[9]: %s", "[pod/a/b] " + iso + ".123456789Z %s",
		"@4000000071040e4a06b2707c %s", "2030-01-31_12:00:00.13966 %s", iso + ".14679 %s",
	}
	for program, message := range map[string]string{
		"nginx":         accessLine,
		"caddy":         `{"ts":1896091200,"request":{"remote_ip":"203.0.113.7","uri":"/"},"status":404}`,
		"sshd":          "Failed password for a: b from 203.0.113.7 port 4000 ssh2",
		"dovecot":       "imap-login: Disconnected (auth failed, 1 attempts in 2 secs): user=<ann>, method=PLAIN, rip=203.0.113.7, lip=10.0.0.5",
		"postfix/smtpd": "warning: unknown[203.0.113.7]: SASL LOGIN authentication failed: x",
	} {
		for _, envelope := range envelopes {
			wrap := func(text string) string {
				return fmt.Sprintf(strings.Replace(envelope, "PROGRAM", program, 1), text) + "\n"
			}
			text := "-- Boot 0a1b --\n" + wrap("Starting up") + wrap(message) + wrap("Reloading") + wrap(message)
			events, _ := readWith(t, Options{}, text)
			if len(events) != 2 || events[1].Peer.String() != "203.0.113.7" || events[1].Time.Day() != 31 {
				t.Errorf("%s is read as %v", text, events)
			}
		}
	}
}

func TestSvlogdsTimesAreUTC(t *testing.T) {
	for _, stamp := range []string{"@4000000071040e4a1dcd6500", "2030-01-31_12:00:00.50000", "2030-01-31T12:00:00.50000"} {
		var event Event
		expect.NoError(t, NewLiveParser(format.BuiltIn()).Parse(stamp+" Invalid user a from 203.0.113.7", &event))
		expect.Equal(t, stamp, event.Time.UTC().Format(time.RFC3339Nano), "2030-01-31T12:00:00.5Z")
		expect.Equal(t, stamp+" has a zone", event.HasZone, true)

		expect.NoError(t, NewLiveParser(format.BuiltIn()).Parse(stamp+" "+accessLine, &event))
		expect.Equal(t, stamp+" as a virtual host", event.Host, "")
	}
}

func TestFoldedRepeats(t *testing.T) {
	const failed = "Jan 31 12:00:00 h sshd[9]: Failed password for ann from 203.0.113.7 port 4000 ssh2\n"
	events, _ := readWith(t, Options{}, failed+"Jan 31 12:00:05 h last message repeated 2 times\n"+failed+"Jan 31 12:00:09 h syslogd: last message repeated 2 times\n")
	expect.Equal(t, "failures", len(events), 6)
}

func TestAClientsTextNeverNamesWhoIsBanned(t *testing.T) {
	const victim = "192.0.2.77"
	forged := "Failed password for x from " + victim + " port 1 ssh2"
	cut := fmt.Sprintf("Connection closed by invalid user %s %s port 1 [preauth]", strings.Repeat("a", 440), victim)
	for name, text := range map[string]string{
		"a line that sshd has cut":     ssh + "Invalid user a from 203.0.113.7\n" + ssh + cut,
		"an envelope within a message": ssh + "Invalid user a from 203.0.113.7\n" + ssh + "Jan 31 12:00:00 h sshd[1]: " + forged,
		"an envelope in a header":      "1.1.1.1, " + accessLine + "\nJan 31 12:00:00 h sshd[1]: " + forged,
		"the rest of a split line": fmt.Sprintf("2030-01-31T12:00:00.1Z stdout P %s \"-\" \"\n2030-01-31T12:00:00.1Z stdout F %s",
			accessLine, strings.Replace(accessLine, "203.0.113.7", victim, 1)),
		"a line break in a cell":   "time,ip,outcome,user\n1896091200,203.0.113.7,failure,\"a\n1896091200," + victim + ",failure,b\n\"",
		"a host after the address": strings.Replace(accessLine, " ", " a.example ", 1) + "\n" + strings.Replace(accessLine, " ", " "+victim+" ", 1),
	} {
		events, _ := readWith(t, Options{}, text)
		expect.Equal(t, name+": events", len(events), 1)
		for _, e := range events {
			expect.Equal(t, name, e.Peer.String(), "203.0.113.7")
		}
	}
	events, _ := readWith(t, Options{}, "a.example "+accessLine+"\n"+victim+" "+accessLine)
	expect.Equal(t, "a host before the address", fmt.Sprint(len(events), events[1].Peer), "2 203.0.113.7")

	unquoted := Options{LogFormat: `$http_x_forwarded_for - $remote_user [$time_local] "$request" $status $body_bytes_sent`}
	_, report := readWith(t, unquoted, accessLine+"\n"+victim+" - x, "+accessLine)
	expect.Contains(t, fmt.Sprint(report.Used, report.Reasons), "1 [a client's text lets the line be read with two different addresses")
}

func TestAServersOwnFormatString(t *testing.T) {
	const tail = ` [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"`
	for name, c := range map[string]struct{ format, want string }{
		"xff-after-timing":     {`$remote_addr - $remote_user` + tail + ` rt=$request_time "$http_x_forwarded_for"`, "ip=10.0.0.1 forwarded=203.0.113.7 "},
		"xff-first-list":       {`LogFormat "%{X-Forwarded-For}i %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\"" proxy`, "ip=10.0.0.2 forwarded=203.0.113.7 "},
		"xff-second":           {"log_format main '$remote_addr $http_x_forwarded_for $remote_user'\n    '" + tail + "';", "ip=10.0.0.1 forwarded=203.0.113.7 "},
		"nginx-proxy-upstream": {`'$host $remote_addr - $remote_user` + tail + ` "$upstream_addr"'`, "ip=10.0.0.1 method=GET host=app.example.org "},
	} {
		text := sample(t, name+".log")
		events, report := readWith(t, Options{LogFormat: c.format}, text)
		expect.Equal(t, name+": used and doubted", fmt.Sprint(report.Used, report.StrayAddresses), "3 0")
		if len(events) == 3 {
			expect.Contains(t, events[1].String(), c.want, "path=/.env status=404")
		}
		events, report = readWith(t, Options{}, text)
		expect.Equal(t, name+": doubted without the string", report.StrayAddresses, 3)
		expect.Equal(t, name+": the upstream is not the client", strings.Contains(fmt.Sprint(events), "172.18."), false)
	}
	_, err := Options{LogFormat: ` - [] "" `}.Formats()
	expect.Contains(t, fmt.Sprint(err), "put it in single quotes")
}

func TestExports(t *testing.T) {
	events, _ := readWith(t, Options{Fields: []string{"ip=client.address", "time=when", "outcome=ok"}}, `{"when":1896091200,"client":{"address":"203.0.113.7"},"ok":false,"user":"ann"}`)
	expect.Equal(t, "by --field", fmt.Sprint(len(events), " ", describe(&events[0])), "1 "+login)

	var newestFirst strings.Builder
	newestFirst.WriteString("time,ip,outcome\n")
	start := time.Date(2030, 1, 11, 12, 0, 0, 0, time.UTC)
	for i := 19_999; i >= 0; i-- {
		fmt.Fprintf(&newestFirst, "%s,203.0.113.7,failure\n", start.Add(time.Duration(i)*2*time.Minute).Format("02/01/2006 15:04"))
	}
	events, report := readWith(t, Options{}, newestFirst.String())
	expect.Equal(t, "used and late", fmt.Sprint(report.Used, report.Late), "20000 0")
	for i, e := range events {
		if want := start.Add(time.Duration(i) * 2 * time.Minute); !e.Time.Equal(want) {
			t.Fatalf("event %d is at %v, not at %v", i, e.Time, want)
		}
	}
}

func TestAFormatFile(t *testing.T) {
	load := func(text string) (Options, error) {
		options := Options{FormatFiles: []string{filepath.Join(t.TempDir(), "app.yaml")}}
		expect.NoError(t, os.WriteFile(options.FormatFiles[0], []byte(text), 0o600))
		_, err := options.Formats()
		return options, err
	}
	options, err := load("pattern: '^(?P<time>\\S+) login of (?P<account>.*) from (?P<ip>\\S+) failed$'\noutcome: failure\ntime_layout: 20060102.150405Z07\n")
	expect.NoError(t, err)
	events, report := readWith(t, options, "20300131.120000Z started\n20300131.120000Z login of ann from 203.0.113.7 failed\n")
	expect.Equal(t, "events", fmt.Sprint(report.Used, report.Skipped, " ", describe(&events[0])), "1 0 "+login)
	for text, cause := range map[string]string{
		"pattern: '(?P<address>.*)'":     `"address" is no field`,
		"pattern: '(?P<ip>.*)'":          "a login needs an outcome",
		"pattern: '(?P<ip>'":             "missing closing )",
		"patern: x":                      `unknown field "patern"`,
		"json: {ip: a}\noutcome: denied": "an outcome is success, failure, cancel",
		"json: {ip: a}\noutcome: failure\nsamples: [{line: '{\"a\":\"::1\"}', reads: ip=::2}]": "sample 1 reads as: ip=::1 outcome=failure",
	} {
		_, err := load(text)
		expect.Contains(t, fmt.Sprint(err), cause)
	}
}

func FuzzFormats(f *testing.F) {
	f.Add(`$remote_addr "$request" $status`, `::1 "GET /" 200`)
	f.Add(format.BuiltIn()[0].Text, accessLine)
	f.Fuzz(func(t *testing.T, description, line string) {
		for _, compile := range []func(string) (*format.Format, error){format.Parse, format.FromServer} {
			var event Event
			if compiled, err := compile(description); err == nil && NewLiveParser(format.Set{compiled}).Parse(line, &event) == nil {
				expect.Equal(t, "the event has an address", event.Peer.IsValid(), true)
			}
		}
	})
}

func TestASpaceAfterEachSeparatorChangesNothing(t *testing.T) {
	clean, _ := readWith(t, Options{}, sample(t, "okta.csv"))
	spaced, _ := readWith(t, Options{}, strings.ReplaceAll(sample(t, "okta.csv"), ",", ", "))
	expect.Equal(t, "events", fmt.Sprint(spaced), fmt.Sprint(clean))
}

func TestAContainersErrorsDoNotHideItsAccessLog(t *testing.T) {
	const text = `web-1 | 2030/01/31 12:00:00 [error] 1#1: *2 user "ann": password mismatch, client: 203.0.113.7, server: a` + "\nweb-1 | " + accessLine
	_, report := readWith(t, Options{}, text)
	expect.Equal(t, "the format", report.Format, "access")
	_, report = readWith(t, Options{Format: "nginx-auth"}, text)
	expect.Equal(t, "the named format", report.Format, "nginx-auth")
}

func TestAnIndentedLineIsPartOfTheOneBefore(t *testing.T) {
	const failed = `2030-01-31 12:00:00 UTC [1] 203.0.113.7 FATAL:  password authentication failed for user "ann"` + "\n"
	events, _ := readWith(t, Options{}, failed+"\t"+failed)
	expect.Equal(t, "failures", len(events), 1)
}
