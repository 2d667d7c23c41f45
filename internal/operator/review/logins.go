package review

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/iplock/iplock/policy"
)

// loginWarnings finds descriptions under which wrong passwords look like successes, or right ones like failures.
func loginWarnings(sceneName string, scene policy.Scene) (warnings []Warning) {
	for i, login := range scene.EveryLogin() {
		name := "login"
		if scene.Login == nil {
			name = fmt.Sprintf("logins[%d]", i)
		}
		for _, check := range loginChecks {
			if message := check(scene, login); message != "" {
				warnings = append(warnings, Warning{sceneName, name, message})
			}
		}
	}
	return warnings
}

var loginChecks = []func(policy.Scene, policy.Login) string{
	successIsAnError, successByStatusAlone, successWithoutPassword, successIsAlsoFailure,
	basicWithoutFailure, failureByTextAlone, sharedEndpoint, noPathOfItsOwn, matchByOperationName,
	siteLockedByOneAddress, siteAmongAccounts,
}

func anyOf(description *policy.Response, test func(policy.Response) bool) bool {
	return slices.ContainsFunc(description.Alternatives(), test)
}

func isStatusAlone(r policy.Response) bool {
	return r.Cookie == "" && len(r.Location) == 0 && !r.ReadsBody()
}

func successIsAnError(_ policy.Scene, login policy.Login) string {
	isError := func(status int) bool {
		return status >= http.StatusBadRequest || status == policy.Status4xx || status == policy.Status5xx
	}
	if anyOf(&login.Success, func(r policy.Response) bool { return slices.ContainsFunc(r.Status, isError) }) {
		return "wrong passwords look like successes: success lists an error status"
	}
	return ""
}

func successByStatusAlone(_ policy.Scene, login policy.Login) string {
	plain200 := anyOf(&login.Success, func(r policy.Response) bool { return isStatusAlone(r) && policy.HasStatus(r.Status, http.StatusOK) })
	switch {
	case login.BasicAuth && anyOf(&login.Success, isStatusAlone):
		return "wrong passwords look like successes on any page that checks none, and clear the account's failures: keep only failure: {status: [401]}"
	case plain200 && login.Failure == nil:
		return "wrong passwords look like successes if the application answers 200 either way: add a cookie, json or contains to success, or describe the failure"
	}
	return ""
}

func successWithoutPassword(_ policy.Scene, login policy.Login) string {
	if login.AccountField != "" && login.PasswordField == "" && !login.Success.IsZero() {
		return "a request without a password can look like a success, if its sender is logged in as someone else: add password_field"
	}
	return ""
}

func successIsAlsoFailure(_ policy.Scene, login policy.Login) string {
	overlaps := anyOf(login.Failure, func(failure policy.Response) bool {
		return isStatusAlone(failure) && anyOf(&login.Success, func(success policy.Response) bool {
			return len(success.Status) > 0 && !apart(success.Status, failure.Status, statusesMeet)
		})
	})
	if overlaps {
		return "right passwords look like failures: failure fits a status that success has too, and a response that fits both is a failure"
	}
	return ""
}

func basicWithoutFailure(_ policy.Scene, login policy.Login) string {
	if login.BasicAuth && login.Failure == nil {
		return "right passwords look like failures on every missing page or redirect: add failure: {status: [401]}"
	}
	return ""
}

func failureByTextAlone(_ policy.Scene, login policy.Login) string {
	isSentence := func(r policy.Response) bool {
		return strings.Contains(r.Contains, " ") && !strings.ContainsAny(r.Contains, `<="`)
	}
	if anyOf(login.Failure, isSentence) {
		return "wrong passwords go uncounted if the client asks for another language: describe the failure by markup, json or status, or remove it"
	}
	return ""
}

var sharedPath = regexp.MustCompile(`(?i)^/(\*\*)?$|/(index\.php|graphql|token)$`)

func sharedEndpoint(scene policy.Scene, login policy.Login) string {
	if login.AccountField == "" || login.PasswordField != "" || login.Failure != nil {
		return ""
	}
	var paths []string
	for _, m := range []*policy.Match{scene.Match, login.Match} {
		if m == nil {
			continue
		}
		if len(m.Fields)+len(m.Query) > 0 {
			return ""
		}
		paths = append(paths, m.Paths...)
	}
	if len(paths) == 0 || slices.ContainsFunc(paths, sharedPath.MatchString) {
		return "requests that are no logins look like failures, since its path serves more than logins: add password_field, or match by fields"
	}
	return ""
}

func noPathOfItsOwn(scene policy.Scene, login policy.Login) string {
	m := scene.Match
	if login.Match != nil && len(login.Match.Paths) > 0 {
		m = login.Match
	}
	if m == nil || len(m.Paths) == 0 || login.PasswordField == "" || login.Success.IsZero() {
		return ""
	}
	if !slices.ContainsFunc(m.Paths, func(glob string) bool { return !strings.Contains(glob, "**") }) {
		return "right passwords never clear a failure, since a path with ** earns no success: list the login's own path too"
	}
	return ""
}

func matchByOperationName(scene policy.Scene, login policy.Login) string {
	for _, m := range []*policy.Match{scene.Match, login.Match} {
		if m != nil && m.Fields["operationName"] != nil {
			return `wrong passwords go uncounted under another operationName, which the client chooses: match the mutation instead, as in fields: {query: ["*login*"]}`
		}
	}
	return ""
}

func hasOnlyPassword(login policy.Login) bool {
	return login.PasswordField != "" && login.AccountField == ""
}

// siteLockedByOneAddress also catches an account_field that was forgotten.
func siteLockedByOneAddress(scene policy.Scene, login policy.Login) string {
	if !hasOnlyPassword(login) {
		return ""
	}
	for _, site := range scene.Rules {
		if !refuses(site) || !slices.Equal(site.By, []string{policy.ByAccount}) {
			continue
		}
		stopsAddressSooner := func(r policy.Rule) bool {
			return refuses(r) && slices.Equal(r.By, []string{policy.ByIP}) && r.Limit < site.Limit
		}
		if !slices.ContainsFunc(scene.Rules, stopsAddressSooner) {
			return fmt.Sprintf("one address can lock every stranger out, since all share the rule %s: add account_field, or a lower limit by ip", site.Name)
		}
	}
	return ""
}

func siteAmongAccounts(scene policy.Scene, login policy.Login) string {
	hasAccounts := func(other policy.Login) bool { return !hasOnlyPassword(other) }
	if hasOnlyPassword(login) && slices.ContainsFunc(scene.EveryLogin(), hasAccounts) {
		return "a user named _site would share its counts and devices: add account_field, or give it a scene of its own"
	}
	return ""
}
