package logs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/logs/format"
)

// Call is one that an application has made, other than a login.
type Call string

// The calls.
const (
	Check Call = "check"
	Reset Call = "reset"
	Trust Call = "trust"
)

// Event is a request with its response; with an outcome, a login; or another call.
type Event struct {
	Time time.Time
	// HasZone means that the line said which time zone it is in.
	HasZone bool
	// Peer is the address that connected, and Forwarded the X-Forwarded-For that it sent.
	Peer      netip.Addr
	Forwarded string

	Method, Host, Path string
	Status             int
	// Prompted means that the request had a Referer, or was made by a user who had logged in.
	Prompted bool
	// SignedIn means the latter.
	SignedIn bool

	// Scene is the one that the line names. UsualScene is that of its format, for a policy that has it.
	Scene, UsualScene string
	// needsUsualScene means that the format is the operator's own, so that no other scene will do.
	needsUsualScene bool
	Account         string
	Outcome         decision.Outcome
	// Fingerprint is any stable digest of the password.
	Fingerprint string
	// Device is any name for a client that keeps its device token.
	Device string
	// Solves means that the client passes a challenge, whatever its password.
	Solves bool
	Call   Call
	Attrs  map[string]string

	// StrayAddress means that the line has another address, in a place whose meaning the format does not know.
	StrayAddress bool

	times      int
	connection connectionLine
}

// StrayAddressWarning says what to do about [Event.StrayAddress].
const StrayAddressWarning = "an address stands where its meaning is unknown, so a proxy may be taken for the client: " +
	"give the server's own format string with --log-format"

// IsLogin reports whether the event is an attempt.
func (e *Event) IsLogin() bool { return e.Outcome != "" }

// IsOwnRefusal reports whether the request may be one that iplock has refused, which must not come back as evidence.
func (e *Event) IsOwnRefusal() bool { return e.Status == http.StatusTooManyRequests }

// Scenes returns those that the login may count in, the best first.
func (e *Event) Scenes(fallback string) []string {
	switch {
	case e.Scene != "" || e.UsualScene == "":
		return []string{cmp.Or(e.Scene, fallback)}
	case e.needsUsualScene:
		return []string{e.UsualScene}
	}
	return []string{e.UsualScene, fallback}
}

// String is what `iplock parse` shows, and what a format's samples must read as.
func (e *Event) String() string {
	var words []string
	add := func(name, value string) {
		if quoted := strconv.Quote(value); strings.Contains(value, " ") || quoted[1:len(quoted)-1] != value {
			value = quoted
		}
		if value != "" && value != "0" {
			words = append(words, name+"="+value)
		}
	}
	if !e.Time.IsZero() {
		words = append(words, e.Time.UTC().Format(time.RFC3339))
	}
	if e.Peer.IsValid() {
		add("ip", e.Peer.String())
	}
	add("forwarded", e.Forwarded)
	add("method", e.Method)
	add("host", e.Host)
	add("path", e.Path)
	add("status", strconv.Itoa(e.Status))
	add("outcome", string(e.Outcome))
	add("call", string(e.Call))
	add("account", e.Account)
	add("scene", e.Scene)
	for _, name := range slices.Sorted(maps.Keys(e.Attrs)) {
		add("attrs."+url.PathEscape(name), e.Attrs[name])
	}
	if e.times > 1 {
		add("times", strconv.Itoa(e.times))
	}
	if e.SignedIn {
		words = append(words, "signed_in")
	} else if e.Prompted {
		words = append(words, "prompted")
	}
	return strings.Join(words, " ")
}

// ErrNoEvent is for a line that is understood and holds no request or login.
var ErrNoEvent = errors.New("no event")

// given returns a value, unless it is how logs write that there is none.
func given(value string) string {
	if value == "-" || value == `""` {
		return ""
	}
	return value
}

// readAddresses takes the last hop of X-Forwarded-For for the peer, in a log that has no other.
func (e *Event) readAddresses(values *format.Values) error {
	peer := values[format.IP]
	e.Forwarded = given(values[format.Forwarded])
	if peer == "" {
		comma := strings.LastIndexByte(e.Forwarded, ',')
		peer = e.Forwarded[comma+1:]
		e.Forwarded = e.Forwarded[:max(comma, 0)]
	}
	var ok bool
	e.Peer, ok = subject.ParseAddr(peer)
	if !ok && e.connection.stage == format.PAM && e.connection.pid != "" { // under UseDNS it is a name, and a later line has the address
		return nil
	}
	if !ok {
		return fmt.Errorf("the address is not an IP address: %.60q", peer)
	}
	if e.Forwarded != "" && e.Forwarded == e.Peer.String() {
		e.Forwarded = ""
	}
	e.readAppended(values[format.Appended])
	e.StrayAddress = e.StrayAddress || hasAddress(values[format.Rest])
	return nil
}

// readAppended takes a field for X-Forwarded-For if it ends in an address. A private one with a port is an upstream.
func (e *Event) readAppended(field string) {
	lastHop := strings.TrimSpace(clientip.LastHop(field))
	if len(lastHop) < len("::1") {
		return
	}
	addr, ok := subject.ParseAddr(lastHop)
	_, noPort := netip.ParseAddrPort(lastHop)
	switch {
	case ok && noPort == nil && (addr.IsPrivate() || addr.IsLoopback()):
		e.StrayAddress = true
	case ok:
		e.Forwarded = field
	}
}

func hasAddress(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(` ",=`, r) }) {
		if _, err := netip.ParseAddr(word); err == nil {
			return true
		}
	}
	return false
}

func (e *Event) readRequest(values *format.Values) (err error) {
	e.Method = given(values[format.Method])
	e.Host = given(values[format.Host])
	e.Path = given(values[format.Path])
	if query := given(values[format.Query]); query != "" && !strings.Contains(e.Path, "?") {
		e.Path += "?" + strings.TrimPrefix(query, "?")
	}
	e.readRequestLine(values[format.Request])
	for _, scheme := range []string{"http://", "https://"} {
		if rest, isURL := strings.CutPrefix(e.Path, scheme); isURL {
			host, path, _ := strings.Cut(rest, "/")
			e.Host = host
			e.Path = "/" + path
		}
	}
	if status := given(values[format.Status]); status != "" && status != "-1" { // the client left before there was one
		if e.Status, err = strconv.Atoi(status); err != nil {
			return fmt.Errorf("the status is not a number: %.20q", status)
		}
	}
	e.SignedIn = given(values[format.User]) != ""
	e.Prompted = e.SignedIn || strings.Contains(values[format.Referer], "://")
	return nil
}

// readRequestLine leaves the event alone if the client sent something that is not HTTP.
func (e *Event) readRequestLine(request string) {
	method, target, _ := strings.Cut(request, " ")
	version := strings.LastIndex(target, " HTTP/")
	if version < 0 && !strings.HasPrefix(target, "/") {
		return
	}
	e.Method = method
	e.Path = target
	if version >= 0 {
		e.Path = target[:version]
	}
}

var outcomeWords = map[string]decision.Outcome{
	"success": decision.Success, "succeeded": decision.Success, "successful": decision.Success, "ok": decision.Success, "true": decision.Success,
	"failure": decision.Failure, "failed": decision.Failure, "fail": decision.Failure, "false": decision.Failure,
	"cancel": decision.Cancel, "cancelled": decision.Cancel, "interrupted": decision.Cancel,
	"partial": decision.Partial, "unanswered": decision.Unanswered,
}

// successWords are for a column that asks whether it worked. Under another name, 0 could mean no error.
var successWords = map[string]decision.Outcome{
	"true": decision.Success, "t": decision.Success, "yes": decision.Success, "1": decision.Success,
	"false": decision.Failure, "f": decision.Failure, "no": decision.Failure, "0": decision.Failure,
}

func (e *Event) readLogin(rule *format.Rule, values *format.Values) error {
	e.Account = values[format.Account]
	e.Scene = strings.TrimSpace(values[format.Scene])
	e.Fingerprint = strings.TrimSpace(values[format.Fingerprint])
	e.Device = strings.TrimSpace(values[format.Device])
	e.Solves = successWords[strings.ToLower(strings.TrimSpace(values[format.Solved]))] == decision.Success
	if attrs := gjson.Parse(values[format.Attrs]); attrs.IsObject() {
		e.Attrs = map[string]string{}
		for name, value := range attrs.ForEach {
			e.Attrs[name.Str] = value.String()
		}
	}
	if call := Call(strings.ToLower(strings.TrimSpace(values[format.Call]))); slices.Contains([]Call{Check, Reset, Trust}, call) {
		e.Call = call
		return checkAttrs(values[format.Attrs])
	}
	e.Outcome = rule.Outcome
	if e.Outcome != "" {
		return nil
	}
	word := strings.ToLower(strings.TrimSpace(values[format.Outcome]))
	if rule.Outcomes != nil {
		for known, outcome := range rule.Outcomes {
			if strings.EqualFold(known, word) {
				e.Outcome = outcome
				return nil
			}
		}
		return ErrNoEvent
	}
	e.Outcome = outcomeWords[word]
	if e.Outcome == "" {
		e.Outcome = successWords[strings.ToLower(strings.TrimSpace(values[format.Success]))]
	}
	if e.Outcome == "" {
		return fmt.Errorf("the outcome is not success, failure or cancel; other words need outcomes in a --format-file: %.40q", word+values[format.Success]+values[format.Call])
	}
	return nil
}

// checkAttrs is for a call's line only: another program's log of logins may have a column of that name.
func checkAttrs(text string) error {
	text = strings.TrimSpace(text)
	if text == "" || strings.HasPrefix(text, "{") && gjson.Valid(text) {
		return nil
	}
	return fmt.Errorf(`attrs is not a JSON object such as {"phone":"+1 555 0100"}: %.40q`, text)
}
