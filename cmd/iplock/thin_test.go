package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

// These are the parts of the API that keep clients thin. sdk/conformance has the rest.

func TestARepeatedIDIsOneAttemptOnAnyNode(t *testing.T) {
	t.Parallel()
	url := testserver.StartRedis(t).URL()
	a, b := serve(t, "--redis", url), serve(t, "--redis", url)
	begin := func(d daemon, id, account string) answer {
		return d.post("/v1/attempts", fmt.Sprintf(`{"scene": "login", "id": %q, "account": %q, "ip": %q}`, id, account, home))
	}
	used := func() string { return a.post("/v1/usage", `{"scene": "login", "account": "ann"}`).body }
	first := begin(a, "one", "ann")
	expect.Equal(t, "the repeat", begin(a, "one", "ann").Attempt, first.Attempt)
	onOther := begin(b, "one", "ann")
	expect.Contains(t, used(), `"rule":"account","limit":5,"used":1,`)
	b.settle(onOther, "success")
	expect.Contains(t, used(), `"rule":"account","limit":5,"used":0,`)
	expect.Equal(t, "the id with another account", begin(a, "one", "bob").Attempt == first.Attempt, false)

	for range 5 {
		a.settle(begin(a, "one", "ann"), "failure")
	}
	expect.Equal(t, "a settled id, sent again and again", begin(a, "one", "ann").Verdict, "deny")

	for range 6 {
		begin(a, "two", "eve")
	}
	expect.Equal(t, "an id that is used again and again while open", begin(a, "two", "eve").Field, "id")
}

func TestUsageSaysWhetherALoginIsLocked(t *testing.T) {
	t.Parallel()
	d := serve(t)
	usage := func(account string) answer {
		return d.post("/v1/usage", `{"scene": "login", "account": "`+account+`"}`)
	}
	d.fail(4, "ann", home)
	expect.Contains(t, usage("ann").body, `"used":4,"remaining":1`, `"locked":false`)
	d.fail(1, "ann", home)
	expect.Contains(t, usage("ann").body, `"locked":true`)
	expect.Equal(t, "its wait, in minutes", (usage("ann").RetryAfter+59)/60, 30)
	d.iplock("ban", "account:bob", "--for", "1h")
	expect.Contains(t, usage("bob").body, `"locked":true`)
}

func TestALimitFromTheCallSite(t *testing.T) {
	t.Parallel()
	url := testserver.StartRedis(t).URL()
	a, b := serve(t, "--redis", url), serve(t, "--redis", url)
	check := func(d daemon, fields string) answer { return d.post("/v1/check", `{"scene": "export", `+fields+`}`) }
	const byKey = `"window": "1h", "by": ["key"], "attrs": {"key": "k1"}`
	expect.Equal(t, "the first", check(a, `"limit": 1, `+byKey).Verdict, "allow")
	expect.Equal(t, "the second", check(a, `"limit": 1, `+byKey).Verdict, "deny")
	expect.Eventually(t, "a node that has had no such call shows the limit", func() bool {
		shown := call(t, http.MethodGet, "http://"+b.admin+"/v1/scenes", "", "Authorization: Bearer "+opsToken).body
		return strings.Contains(shown, `"by":["key"],"limit":1,`) && strings.Contains(shown, `"call_site":true`)
	})
	expect.Equal(t, "under a higher limit", check(b, `"limit": 3, `+byKey).Remaining, 1)
	expect.Equal(t, "a reset by the attribute", a.post("/v1/reset", `{"scene": "export", "attrs": {"key": "k1"}}`).code, http.StatusOK)
	expect.Equal(t, "after it", check(b, `"limit": 3, `+byKey).Remaining, 2)

	b.iplock("policy", "apply", writeFile(t, "policy.yaml", "scenes: {export: {count: requests, rules: [{name: r, by: [key], limit: 50, window: 1m}]}}"))
	expect.Equal(t, "the limit once the policy has the scene", check(b, `"limit": 3, `+byKey).Limit, 50)

	for _, limit := range []int{2, 40} { // as for two plans
		allowed := expect.Together(60, func(i int) bool {
			own := b.post("/v1/check", fmt.Sprintf(`{"scene": "plans", "limit": %d, "window": "1h", "by": ["account"], "account": "of%[1]d"}`, limit))
			b.post("/v1/check", fmt.Sprintf(`{"scene": "plans", "limit": %d, "window": "1h", "ip": "192.0.2.1", "by": ["account"], "account": "other"}`, 1+i))
			return own.Verdict == "allow"
		})
		expect.Equal(t, "allowed beside calls with other limits", allowed, limit)
	}

	for field, body := range map[string]string{
		"window": `"scene": "s", "limit": 1, "ip": "192.0.2.1"`,
		"limit":  `"scene": "s", "limit": 0, "window": 60, "ip": "192.0.2.1"`,
		"by":     `"scene": "s", "limit": 1, "window": 60, "by": ["account"], "ip": "192.0.2.1"`,
		"scene":  `"limit": 1, "window": 60, "ip": "192.0.2.1"`,
	} {
		expect.Equal(t, "the field at fault", b.post("/v1/check", "{"+body+"}").Field, field)
	}
}

func TestAnAddressIsNeededOnlyWhereARuleCountsIt(t *testing.T) {
	t.Parallel()
	d := serve(t)
	guess := func() answer { return d.post("/v1/attempts", `{"scene": "code", "account": "ann"}`) }
	for range 5 {
		expect.Equal(t, "a settle", d.settle(guess(), "failure").code, http.StatusOK)
	}
	expect.Equal(t, "the sixth code", guess().Verdict, "deny")
	expect.Equal(t, "a right code", d.settle(d.post("/v1/attempts", `{"scene": "code", "account": "bob"}`), "success").Verdict, "allow")
	expect.Equal(t, "a login without an address", d.post("/v1/attempts", `{"scene": "login", "account": "ann"}`).Field, "ip")
	expect.Equal(t, "a reset of an address alone", d.post("/v1/reset", `{"scene": "login", "ip": "192.0.2.1"}`).Field, "account")
}

func TestAnInviteWorksThroughAWholeCheck(t *testing.T) {
	t.Parallel()
	d := serve(t)
	d.fail(5, "ann", home)
	_, link, _ := strings.Cut(d.iplock("invite", "account:ann", "--site", "https://example.com"), "https://example.com")
	var opened struct {
		Response struct {
			Status  int
			Headers map[string]string
		}
	}
	body := fmt.Sprintf(`{"peer": "203.0.113.9", "headers": {}, "method": "GET", "secure": true, "path": %q}`, strings.Fields(link)[0])
	expect.NoError(t, json.Unmarshal([]byte(d.post("/v1/check", body).body), &opened))
	expect.Equal(t, "status", opened.Response.Status, http.StatusSeeOther)
	expect.Contains(t, opened.Response.Headers["Set-Cookie"], "; Secure")
	cookie, _, _ := strings.Cut(opened.Response.Headers["Set-Cookie"], ";")
	login := d.post("/v1/attempts", fmt.Sprintf(`{"scene": "login", "account": "ann", "peer": "198.51.100.9", "headers": {"cookie": %q}}`, cookie))
	expect.Equal(t, "a login with that cookie", login.Verdict, "allow")
}
