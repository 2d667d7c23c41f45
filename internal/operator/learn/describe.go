package learn

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/base/match"
	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/login"
	"github.com/iplock/iplock/policy"
)

// describe returns a description under which the right login is a success, and each wrong one a failure.
func describe(accountField string, right *exchange, wrongs []*exchange) (policy.Login, error) {
	if right.request.basicAuth {
		return describeBasicAuth(wrongs[0], right)
	}
	description := policy.Login{
		Match:  &policy.Match{Paths: pathsOf(right.request.url.EscapedPath(), isFromPHP(&right.answer))},
		Format: right.format, AccountField: accountField, PasswordField: right.passwordField,
	}
	if mutation, _ := payload.ArgumentOf(right.value("query"), right.passwordField); mutation != "" {
		description.Match.Fields = map[string][]string{"query": {"*" + mutation + "*"}}
		description.AccountArgument = otherArgument(right.value("query"), accountField)
		description.PasswordArgument = otherArgument(right.value("query"), right.passwordField)
	}
	isNoFailure := func(wrong *exchange) bool {
		asGuessersGetIt := withCarriedCookiesSet(wrong.answer)
		outcome, _ := login.Outcome(&description, &asGuessersGetIt)
		return outcome != decision.Failure
	}
	for _, success := range guessesAtSuccess(wrongs[len(wrongs)-1], right) {
		description.Success = success
		ifRight, _ := login.Outcome(&description, &right.answer)
		if ifRight == decision.Success && !slices.ContainsFunc(wrongs, isNoFailure) {
			return description, nil
		}
	}
	return policy.Login{}, fmt.Errorf("the logins cannot be told apart: the right one was answered %d, with no cookie, redirect, JSON member or page title "+
		"that only it had. Check that only the second password was right, or describe the success by hand, with contains", right.answer.Status)
}

// checkPair reports what shows that the first two logins were not a wrong and a right one on the same form.
func checkPair(wrong, right *exchange) error {
	if right.request.basicAuth {
		return nil
	}
	wrongPath, rightPath := wrong.request.url.EscapedPath(), right.request.url.EscapedPath()
	if withoutIndex(wrongPath) != withoutIndex(rightPath) || wrong.passwordField != right.passwordField {
		return fmt.Errorf("the two logins went to different places (%.100q and %.100q): use the same form twice", wrongPath, rightPath)
	}
	if right.answer.Status >= http.StatusBadRequest {
		return fmt.Errorf("the second login was answered %d, so it did not work: log in wrongly first, and rightly second", right.answer.Status)
	}
	if member := deniesSuccess(right.answer.Body); member != "" {
		return fmt.Errorf("the second login was answered with %.100q false, so it did not work: log in wrongly first, and rightly second", member)
	}
	return nil
}

var successName = regexp.MustCompile(`(?i)(^|\.)(ok|success|authenticated|logged_?in)$`)

// deniesSuccess returns the member by which a JSON answer says that the login failed.
func deniesSuccess(body []byte) string {
	for _, member := range payload.JSONMembers(body) {
		if successName.MatchString(member.Name) && member.Text == "false" {
			return member.Name
		}
	}
	return ""
}

// withCarriedCookiesSet is the answer as a client without cookies may get it: with a new session, say.
func withCarriedCookiesSet(answer login.Answer) login.Answer {
	answer.Header = answer.Header.Clone()
	for _, name := range answer.CarriedCookies() {
		answer.Header.Add("Set-Cookie", name+"=new")
	}
	return answer
}

func describeBasicAuth(wrong, right *exchange) (policy.Login, error) {
	if wrong.answer.Status < http.StatusBadRequest || wrong.answer.Status == right.answer.Status {
		return policy.Login{}, fmt.Errorf("the two logins cannot be told apart: they were answered %d and %d. Use a page that checks the password, wrongly first",
			wrong.answer.Status, right.answer.Status)
	}
	return policy.Login{Match: &policy.Match{}, BasicAuth: true, Failure: &policy.Response{Status: []int{wrong.answer.Status}}}, nil
}

// guessesAtSuccess returns descriptions that the right answer fits, the soundest first.
func guessesAtSuccess(wrongLogin, rightLogin *exchange) (guesses []policy.Response) {
	wrong, right := &wrongLogin.answer, &rightLogin.answer
	status := []int{right.Status}
	for _, members := range tellingMembers(wrong.Body, right.Body) {
		guesses = append(guesses, policy.Response{Status: status, JSON: members})
	}
	if name := sessionCookie(wrong, right); name != "" {
		cookie := cookiePattern(name, rightLogin.request.host)
		isNew := !slices.ContainsFunc(right.CarriedCookies(), func(name string) bool { return match.Wildcard(cookie, name) })
		guesses = append(guesses, policy.Response{Status: status, Cookie: cookie, NewCookie: isNew})
	}
	guesses = append(guesses, policy.Response{Status: status})
	if location := right.Location(); location != "" {
		guesses = append(guesses, policy.Response{Status: status, Location: []string{location}})
	}
	if title := pageTitle.Find(right.Body); title != nil {
		guesses = append(guesses, policy.Response{Status: status, Contains: string(title)})
	}
	return guesses
}

var (
	pageTitle   = regexp.MustCompile(`<title>[\w .,|-]{1,80}</title>`)
	sessionName = regexp.MustCompile(`(?i)logged|auth|sess|token|sid`)
	// The end of a cookie's name often stands for the site's address, or for one of several servers.
	variableEnd = regexp.MustCompile(`[0-9a-f]{16,}$|\d+$`)
	punctuation = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// sessionCookie is the likeliest that only the right answer sets.
func sessionCookie(wrong, right *login.Answer) string {
	names := slices.DeleteFunc(right.Cookies(), func(name string) bool { return slices.Contains(wrong.Cookies(), name) })
	if len(names) == 0 {
		return ""
	}
	likeliest := max(0, slices.IndexFunc(names, sessionName.MatchString))
	return names[likeliest]
}

// cookiePattern fits the cookie under the site's real address too. Jupyter's is username-HOST-PORT.
func cookiePattern(name, host string) string {
	hostInName := regexp.MustCompile(punctuation.ReplaceAllString(host, "[-_.]"))
	if host != "" {
		name = hostInName.ReplaceAllString(name, "*")
	}
	return variableEnd.ReplaceAllString(name, "*")
}

// successWords are the only texts that are copied from an answer, which may hold anything, a password too.
var successWords = []string{"true", "false", "0", "1", "200", "ok", "success", "succeeded", "successful", "authenticated", "valid"}

// tellingMembers returns the members in which two JSON answers differ: first the flags, and then those that only the right one has.
func tellingMembers(wrongBody, rightBody []byte) []policy.JSONMembers {
	inWrong := map[string]string{}
	for _, member := range payload.JSONMembers(wrongBody) {
		inWrong[member.Name] = member.Text
	}
	var flags, tokens, others, absent []policy.JSONMembers
	for _, member := range payload.JSONMembers(rightBody) {
		other, inBoth := inWrong[member.Name]
		delete(inWrong, member.Name)
		switch {
		case inBoth && other != member.Text && slices.Contains(successWords, strings.ToLower(member.Text)):
			flags = append(flags, policy.JSONMembers{member.Name: member.Text})
		case other == "" && sessionName.MatchString(member.Name):
			tokens = append(tokens, policy.JSONMembers{member.Name: policy.AnyValue})
		case other == "":
			others = append(others, policy.JSONMembers{member.Name: policy.AnyValue})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(inWrong)) {
		absent = append(absent, policy.JSONMembers{name: policy.NullValue})
	}
	return slices.Concat(flags, tokens, others, absent)
}

// otherArgument is empty if a GraphQL variable is given to an argument of its own name.
func otherArgument(query, variable string) string {
	_, argument := payload.ArgumentOf(query, variable)
	if strings.HasSuffix(variable, "."+argument) {
		return ""
	}
	return argument
}
