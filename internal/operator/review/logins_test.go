package review_test

import (
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/operator/review"
)

func TestWarningsAboutALoginsDescription(t *testing.T) {
	const fields = "account_field: u, password_field: p, "
	for description, want := range map[string]string{
		fields + "success: {status: [302], cookie: sid}":                         "",
		fields + "success: {status: [2xx], json: {ok: true}}":                    "",
		fields + "success: {status: [200]}, failure: {status: [401]}":            "",
		"basic_auth: true, failure: {status: [401]}":                             "",
		fields + "success: {status: [2xx]}":                                      "wrong passwords look like successes if",
		fields + "success: [{status: [302]}, {status: [4xx]}]":                   "wrong passwords look like successes: success lists",
		"basic_auth: true, success: {status: [200]}, failure: {status: [401]}":   "wrong passwords look like successes on any page",
		"basic_auth: true, success: {cookie: sid}":                               "right passwords look like failures on every",
		fields + "success: {status: [200], cookie: s}, failure: {status: [2xx]}": "right passwords look like failures: failure fits",
		"account_field: u, success: {cookie: sid}":                               "a request without a password",
		fields + "failure: {contains: Wrong password}":                           "wrong passwords go uncounted if",
		fields + "success: {cookie: s}, match: {fields: {operationName: [In]}}":  "wrong passwords go uncounted under",
	} {
		got := ""
		for _, w := range review.Warnings(parse(t, "count: failures, match: {paths: [/in]}, rules: [{name: r, by: [ip], limit: 5, window: 1m}], login: {"+description+"}")) {
			got += w.Message
		}
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s\n got %q\nwant %q", description, got, want)
		}
	}
}

func TestWarningsAboutALoginWithoutAnAccount(t *testing.T) {
	const (
		onlyPassword = "{password_field: p, success: {cookie: s}}"
		withAccount  = "{account_field: u, password_field: p, success: {cookie: s}}"
		address      = "{name: ip, by: [ip], limit: 10, window: 1h}"
	)
	for _, c := range []struct{ logins, rules, want string }{
		{onlyPassword, address + ", {name: site, by: [account], limit: 20, window: 1h}", ""},
		{onlyPassword, address + ", {name: site, by: [account], limit: 10, window: 1h}", "one address can lock"},
		{onlyPassword + ", " + withAccount, address, "a user named _site"},
	} {
		got := ""
		for _, w := range review.Warnings(parse(t, "count: failures, familiar: {}, match: {paths: [/in]}, rules: ["+c.rules+"], logins: ["+c.logins+"]")) {
			got += w.Message
		}
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s, %s\n got %q\nwant %q", c.logins, c.rules, got, c.want)
		}
	}
}
