package format

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// variable is what a server's log format may put into a line.
type variable struct {
	field Field
	// shape is a pattern. Without one, any text fits.
	shape string
}

const (
	addressShape = `[0-9A-Fa-f.:\[\]]+|unix:|-`
	quotedShape  = `[^"\\]*(?:\\.[^"\\]*)*`
	clockShape   = `\d\d/[^/ ]+/\d{4}:[\d:]{8} [+-]\d{4}`
)

// variables have nginx's names. Apache's directives are turned into these.
var variables = map[string]variable{
	"remote_addr": {IP, addressShape}, "remote_user": {User, ""},
	"time_local": {Time, clockShape}, "time_iso8601": {Time, `\d{4}-[\d:T+Z-]+`}, "msec": {Time, `[\d.]+`}, "time": {Time, ""},
	"request": {Request, ""}, "request_method": {Method, `\S*`}, "request_uri": {Path, ""}, "uri": {Path, ""},
	"args": {Query, ""}, "query_string": {Query, ""}, "status": {Status, `\d{3}`},
	"host": {Host, `\S*`}, "http_host": {Host, ""}, "server_name": {Host, `\S*`}, "http_referer": {Referer, ""},
	"http_x_forwarded_for": {Forwarded, ""}, "proxy_add_x_forwarded_for": {Forwarded, ""},
	"http_x_real_ip": {Forwarded, ""}, "http_cf_connecting_ip": {Forwarded, ""}, "http_true_client_ip": {Forwarded, ""},
}

var (
	nginxVariable   = regexp.MustCompile(`\$\{?(\w+)\}?`)
	apacheDirective = regexp.MustCompile(`%(?:!?[\d,]+)?[<>]?(?:\{([^}]*)\})?(\^\w\w|[A-Za-z%])`)
	apacheNames     = map[string]string{
		"h": "remote_addr", "a": "remote_addr", "u": "remote_user", "r": "request", "m": "request_method",
		"U": "uri", "q": "args", "s": "status", "v": "server_name", "V": "host", "t": "time",
	}
	configString = regexp.MustCompile(`'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"`)
	configEscape = strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\t`, "\t", `\\`, `\`)
)

// FromServer makes a format of nginx's log_format or Apache's LogFormat: the whole directive, or only its string.
func FromServer(written string) (*Format, error) {
	text := configEscape.Replace(withoutDirective(strings.TrimSpace(written)))
	if !nginxVariable.MatchString(text) {
		text = apacheDirective.ReplaceAllStringFunc(text, asNginx)
	}
	f := &Format{Name: "log-format", Rule: Rule{Pattern: patternOf(text, shortest)}}
	if !strings.Contains(f.Pattern, "<status>") || !strings.Contains(f.Pattern, "<ip>") && !strings.Contains(f.Pattern, "<forwarded>") {
		return nil, errors.New("it needs the address and the status: $remote_addr and $status, or %h and %>s. In a shell, put it in single quotes")
	}
	if err := f.compile(); err != nil {
		return nil, err
	}
	var err error
	f.rival, err = compilePattern(patternOf(text, longest))
	return f, err
}

// withoutDirective joins the quoted strings of a configuration line.
func withoutDirective(text string) string {
	isDirective := slices.Contains([]string{"log_format", "logformat"}, strings.ToLower(strings.SplitN(text, " ", 2)[0]))
	outside := strings.Trim(configString.ReplaceAllString(text, ""), " \t\r\n;")
	isOneString := strings.HasPrefix(text, `"`) && len(configString.FindAllString(text, 2)) == 1
	if !isDirective && (outside != "" || !strings.HasPrefix(text, "'") && !isOneString) {
		return text
	}
	var joined strings.Builder
	for _, found := range configString.FindAllStringSubmatch(text, -1) {
		joined.WriteString(found[1] + found[2])
	}
	return joined.String()
}

func asNginx(directive string) string {
	parts := apacheDirective.FindStringSubmatch(directive)
	argument, letter := parts[1], parts[2]
	switch {
	case letter == "%":
		return "%"
	case letter == "t" && argument == "":
		return "[${time_local}]"
	case letter == "i":
		return "${http_" + strings.Join(strings.FieldsFunc(strings.ToLower(argument), isNoLetter), "_") + "}"
	case apacheNames[letter] != "":
		return "${" + apacheNames[letter] + "}"
	}
	return "${other}"
}

func isNoLetter(r rune) bool { return r < 'a' || r > 'z' }

// A variable outside quotes may be read as the shortest or as the longest text that fits.
// Where it is a client's text the two may differ, and so both are tried.
const (
	shortest = "?"
	longest  = ""
)

func patternOf(text, order string) string {
	var b strings.Builder
	b.WriteString("^")
	inQuotes := false
	for {
		span := nginxVariable.FindStringSubmatchIndex(text)
		if span == nil {
			return b.String() + regexp.QuoteMeta(strings.TrimSpace(text)) + "$"
		}
		literal, name := text[:span[0]], text[span[2]:span[3]]
		text = text[span[1]:]
		inQuotes = inQuotes != (strings.Count(literal, `"`)%2 == 1)
		v, known := variables[name]
		switch {
		case v.shape != "":
		case inQuotes:
			v.shape = quotedShape
		case v.field == Forwarded:
			v.shape = `(?:.*` + order + `, ?)?` + order + `(?:` + addressShape + `)`
		default:
			v.shape = `.*` + order
		}
		group := "?:"
		if known {
			group = "?P<" + v.field.String() + ">"
		}
		b.WriteString(regexp.QuoteMeta(literal) + "(" + group + v.shape + ")")
	}
}
