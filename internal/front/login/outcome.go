package login

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/policy"
)

// MaxAnswer is the most of a response's body that is read, both as it was sent and uncompressed.
const MaxAnswer = 1 << 20

// Answer is the application's response to a login.
type Answer struct {
	Status int
	Header http.Header
	// URL is the request's, which a relative Location is read against.
	URL *url.URL
	// Carried are the request's Cookie headers.
	Carried []string
	// Body is uncompressed. It is nil if it has not been read, or could not be.
	Body []byte
}

// fit is whether a description fits an answer.
type fit uint8

const (
	no fit = iota
	// unknown means that it depends on a body which is missing, or is not the JSON that was expected.
	unknown
	yes
)

// Outcome says how the attempt ended. If that depends on a body which the answer
// lacks, it is a failure and certain is false: such an answer never goes uncounted.
// A 5xx that is not described as a failure says nothing of the password.
func Outcome(description *policy.Login, answer *Answer) (outcome decision.Outcome, certain bool) {
	success := answer.fitsAny(&description.Success)
	failure := answer.fitsAny(description.Failure)
	cancel := answer.fitsAny(description.Cancel)
	maybeSuccess := success != no && failure != yes
	isOpen := maybeSuccess || failure == unknown || cancel == unknown
	switch {
	case success == yes && failure == no:
		return decision.Success, true
	case cancel == yes:
		return decision.Cancel, !maybeSuccess
	case !isOpen && failure == no && description.Failure != nil:
		return decision.Cancel, true
	case failure != yes && answer.Status >= http.StatusInternalServerError:
		return decision.Unanswered, !isOpen
	}
	return decision.Failure, !isOpen
}

// ReadsBody reports whether the outcome can depend on the response's body.
func ReadsBody(description *policy.Login) bool {
	described := slices.Concat(description.Success.Alternatives(), description.Failure.Alternatives(), description.Cancel.Alternatives())
	return slices.ContainsFunc(described, policy.Response.ReadsBody)
}

func (a *Answer) fitsAny(description *policy.Response) fit {
	best := no
	for _, alternative := range description.Alternatives() {
		best = max(best, a.fits(&alternative))
	}
	return best
}

func (a *Answer) fits(want *policy.Response) fit {
	switch {
	case len(want.Status) > 0 && !policy.HasStatus(want.Status, a.Status),
		len(want.Location) > 0 && !match.CompileGlobs(want.Location).Fit(a.Location()),
		want.Cookie != "" && !slices.ContainsFunc(a.Cookies(), func(name string) bool { return match.Wildcard(want.Cookie, name) }),
		want.NewCookie && slices.ContainsFunc(a.CarriedCookies(), func(name string) bool { return match.Wildcard(want.Cookie, name) }):
		return no
	case !want.ReadsBody():
		return yes
	case a.Body == nil:
		return unknown
	case !bytes.Contains(a.Body, []byte(want.Contains)),
		want.Lacks != "" && bytes.Contains(a.Body, []byte(want.Lacks)),
		want.Fault != 0 && !hasFault(a.Body, want.Fault):
		return no
	case len(want.JSON) > 0:
		return fitsJSON(a.Body, want.JSON)
	}
	return yes
}

// Location returns the path that the answer redirects to, or the empty text.
func (a *Answer) Location() string {
	location := a.Header.Get("Location")
	target, err := a.URL.Parse(location)
	if err != nil || location == "" {
		return ""
	}
	return match.ParsePath("/" + target.EscapedPath()).Clean
}

// Cookies returns the names of those that the answer sets. It leaves out
// the ones that it deletes, as many applications do after a failure.
func (a *Answer) Cookies() (names []string) {
	for _, c := range (&http.Response{Header: a.Header}).Cookies() {
		isPastItsDate := !c.Expires.IsZero() && c.Expires.Before(time.Now())
		expired := c.MaxAge < 0 || c.MaxAge == 0 && isPastItsDate
		if !expired && strings.TrimSpace(c.Value) != "" {
			names = append(names, c.Name)
		}
	}
	return names
}

// CarriedCookies returns the names of the request's cookies, even of malformed ones that an application might accept.
func (a *Answer) CarriedCookies() (names []string) {
	for pair := range strings.FieldsFuncSeq(strings.Join(a.Carried, ";"), func(r rune) bool { return r == ';' || r == ',' }) {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, payload.Unescape(strings.TrimSpace(name)))
	}
	return names
}

var faultCode = regexp.MustCompile(`<name>faultCode</name>\s*<value>\s*<(?:int|i4)>(-?\d+)<`)

func hasFault(body []byte, code int) bool {
	return slices.ContainsFunc(faultCode.FindAllSubmatch(body, -1), func(found [][]byte) bool { return string(found[1]) == strconv.Itoa(code) })
}

func fitsJSON(body []byte, members policy.JSONMembers) fit {
	document := json.RawMessage(bytes.TrimPrefix(body, []byte("\ufeff")))
	if !json.Valid(document) {
		return unknown
	}
	for path, want := range members {
		if !hasValue(member(document, path), want) {
			return no
		}
	}
	return yes
}

// member returns the value at a dotted path, or nil.
func member(value json.RawMessage, path string) json.RawMessage {
	for step := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		index, err := strconv.Atoi(step)
		switch {
		case json.Unmarshal(value, &object) == nil:
			value = object[step]
		case err == nil && json.Unmarshal(value, &list) == nil && index >= 0 && index < len(list):
			value = list[index]
		default:
			return nil
		}
	}
	return value
}

func hasValue(value json.RawMessage, want string) bool {
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // a missing member leaves it empty
	written := cmp.Or(compact.String(), policy.NullValue)
	if want == policy.AnyValue {
		return !slices.Contains([]string{policy.NullValue, "false", `""`, "[]", "{}"}, written)
	}
	var text string
	isText := written != policy.NullValue && json.Unmarshal(value, &text) == nil
	return written == want || isText && text == want
}
