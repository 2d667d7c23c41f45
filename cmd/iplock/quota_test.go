package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
	"github.com/iplock/iplock/internal/testserver/browser"
	"github.com/iplock/iplock/internal/testserver/mmdb"
)

// recipe writes the policy under a heading of docs/limits.md into a new folder.
func recipe(t *testing.T, heading string) string {
	page, err := os.ReadFile("../../docs/limits.md")
	expect.NoError(t, err)
	_, text, _ := strings.Cut(string(page), "## "+heading)
	_, text, _ = strings.Cut(text, "```yaml\n")
	text, _, _ = strings.Cut(text, "```")
	return writeFile(t, "policy.yaml", text)
}

func (d daemon) callWithKey(route, key, more string) answer {
	return d.post(route, fmt.Sprintf(`{"scene":"api","ip":%q,"attrs":{"api_key":%q}%s}`, home, key, more))
}

func TestTheRecipeForPlansThroughARestart(t *testing.T) {
	t.Parallel()
	path := recipe(t, "A free and a paid plan")
	writeFile(t, filepath.Join(filepath.Dir(path), "plans.csv"), "api_key,plan\nfree-key,free\npaid-key,pro\n")
	_, review, _ := run("policy", "check", path)
	expect.Equal(t, "policy check warns: "+review, strings.Contains(review, "warning") || review == "", false)

	d := serve(t, "--policy", path)
	for range 7 {
		d.callWithKey("/v1/check", "free-key", `,"path":"/api/export"`)
		d.callWithKey("/v1/check", "paid-key", `,"path":"/api/export"`)
	}
	expect.Equal(t, "a key that the table lacks", d.callWithKey("/v1/check", "made-up", "").Field, "api_key")
	d.stop()
	d = d.restart()
	expect.Contains(t, d.callWithKey("/v1/usage", "free-key", "").body, `"rule":"month","limit":1000,"used":60,"remaining":940`)
	expect.Contains(t, d.callWithKey("/v1/usage", "paid-key", "").body, `"rule":"month","limit":100000,"used":70`)
	expect.Contains(t, d.iplock("status", "api_key:paid-key"), "70 of 100000", "a month", "at once")

	const byKeyAlone = `{"scene":"api","attrs":{"api_key":"paid-key"}}`
	d.iplock("ban", "api_key:paid-key", "--for", "1h")
	d.iplock("unban", "api_key:paid-key")
	expect.Contains(t, d.post("/v1/usage", byKeyAlone).body, `"rule":"month","limit":100000,"used":70`)
	d.iplock("unban", "api_key:paid-key", "--scene", "api", "--rule", "month")
	expect.Contains(t, d.post("/v1/usage", byKeyAlone).body, `"rule":"month","limit":100000,"used":0`)
}

func TestAQuotaThatRefusesACostlyRequestIsInTheAuditAsUsedUp(t *testing.T) {
	t.Parallel()
	d := serve(t, "--policy", writeFile(t, "policy.yaml", "scenes: {api: {count: requests, rules: [{name: n, by: [api_key], calendar: month, limit: 10}]}}"))
	for range 2 {
		d.callWithKey("/v1/check", "key", `,"cost":9`)
	}
	d.awaitOutput("100% of 10 used", "audit")
	expect.Contains(t, d.iplock("audit", "--format", "csv"), "80% of 10 used")
}

func TestPolicyCheckNamesAPlanOrCountryThatFitsNobody(t *testing.T) {
	t.Parallel()
	path := writeFile(t, "policy.yaml", `
geo: {country_file: country.mmdb}
lists: {deny: [country:UK, country:GB]}
attributes: {plan: {from: api_key, table: plans.csv}}
scenes: {api: {count: requests, rules: [{name: n, by: [api_key], window: 1h, limit: 1, limit_by: {plan: {por: 2, team: 3}}}]}}`)
	writeFile(t, filepath.Join(filepath.Dir(path), "plans.csv"), "api_key,plan\na,pro\nb,Team\n")
	mmdb.Write(t, filepath.Join(filepath.Dir(path), "country.mmdb"), mmdb.Records{"203.0.113.0/24": mmdb.Country("GB")})
	_, _, stderr := run("policy", "check", path)
	expect.Contains(t, stderr, "has the plan por", "has the country UK: write GB")
	expect.Equal(t, stderr, strings.Count(stderr, "fits nobody"), 2)
}

func TestAKilledNodesPlacesLapseAndNoneIsHandedOutTwice(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	inFlight, most := map[string]int{}, 0
	count := func(node string, change int) int {
		mu.Lock()
		defer mu.Unlock()
		inFlight[node] += change
		most = max(most, inFlight["0"]+inFlight["1"])
		return inFlight[node]
	}
	finish := make(chan struct{})
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		count(r.URL.RawQuery, 1)
		defer count(r.URL.RawQuery, -1)
		select {
		case <-finish:
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(app.Close)
	redis := testserver.StartRedis(t)
	policy := writeFile(t, "policy.yaml", "scenes: {all: {count: concurrent, match: {}, attempt_timeout: 3s, busy_wait: 100ms, rules: [{name: n, by: [scene], limit: 4}]}}")
	var nodes []daemon
	var callers sync.WaitGroup
	startNode := func(number int) {
		address := testserver.Address(t)
		nodes = append(nodes, serve(t, "--redis", redis.URL(), "--policy", policy, "--upstream", app.URL, "--proxy-listen", address))
		for range 32 {
			callers.Go(func() { callUntilServed(t, fmt.Sprintf("http://%s/?%d", address, number)) })
		}
	}
	startNode(0)
	expect.Eventually(t, "the first node has every place", func() bool { return count("0", 0) == 4 })
	startNode(1)
	expiry := func() int {
		milliseconds, _ := strconv.Atoi(redis.Do("PEXPIRETIME", "iplock:1:all:n:all"))
		return milliseconds
	}
	before := expiry()
	expect.Eventually(t, "the places have outlived their attempt_timeout", func() bool { return expiry() > before+3000 })
	expect.Equal(t, "in flight on the second node", count("1", 0), 0)
	nodes[0].Kill()
	expect.Eventually(t, "the second node has every place", func() bool { return count("1", 0) == 4 })
	close(finish)
	callers.Wait()
	expect.Equal(t, "the most in flight", most, 4)
}

// callUntilServed also ends if the node has gone.
func callUntilServed(t *testing.T, url string) {
	for status := http.StatusTooManyRequests; status == http.StatusTooManyRequests; {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		resp, err := client.Do(req)
		if err != nil {
			return
		}
		_ = resp.Body.Close()
		status = resp.StatusCode
	}
}

func TestStatusDoesNotGuessAPlanThatOnlyTheCallerKnows(t *testing.T) {
	t.Parallel()
	d := serve(t, "--policy", writeFile(t, "policy.yaml", "scenes: {api: {count: requests, rules: [{name: n, by: [api_key], calendar: day, limit: 1, limit_by: {plan: {pro: 2}}}]}}"))
	d.callWithKey("/v1/check", "k", "")
	reference := d.callWithKey("/v1/check", "k", "").Reference
	expect.Contains(t, d.iplock("status", "api_key:k"), "1 of up to 2", "over the limit unless its plan has a higher one")
	d.awaitOutput("1 of up to 2", "status", reference)
	d.post("/v1/check", `{"scene":"api","ip":"`+home+`","attrs":{"api_key":"k","plan":"pro"}}`)
	expect.Contains(t, d.iplock("status", "api_key:k"), "is refused", "2 of up to 2")
	d.awaitOutput(`"percent": 100`, "status", "api_key:k", "--json")
	d.iplock("unban", "api_key:k")
	expect.Equal(t, "after an unban", d.callWithKey("/v1/check", "k", "").Verdict, "allow")
}

func TestPolicyCheckWarnsOfALimitThatAClientCanChoose(t *testing.T) {
	t.Parallel()
	for attributes, warns := range map[string]bool{
		"{plan: {header: X-Plan}}": true, "{plan: {from: tenant, table: plans.csv}, tenant: {query: t}}": true,
		"{plan: {from: api_key, table: plans.csv}, api_key: {header: X-API-Key}}": false, "{}": false,
	} {
		path := writeFile(t, "policy.yaml", "attributes: "+attributes+"\nscenes: {api: {count: requests, rules: [{name: n, by: [ip], window: 1h, limit: 1, limit_by: {plan: {pro: 2}}}]}}")
		writeFile(t, filepath.Join(filepath.Dir(path), "plans.csv"), "api_key,tenant,plan\nk,t,pro\n")
		code, stdout, stderr := run("policy", "check", path)
		expect.Equal(t, stderr, code, 0)
		expect.Equal(t, attributes, strings.Contains(stdout, "a client can choose its own limit"), warns)
	}
}

func TestOperatorsSeeTheOwnerAndCountryOfAnAddress(t *testing.T) {
	t.Parallel()
	path := writeFile(t, "policy.yaml", `
geo: {asn_file: asn.mmdb, country_file: country.mmdb}
lists: {deny: [country:FR]}
scenes: {api: {count: requests, match: {}, rules: [{name: owner, by: [asn], window: 1h, limit: 1}]}}`)
	asnFile := mmdb.Write(t, filepath.Join(filepath.Dir(path), "asn.mmdb"), mmdb.Records{"203.0.113.0/24": mmdb.System(64500, "Example <b>Hosting")})
	mmdb.Write(t, filepath.Join(filepath.Dir(path), "country.mmdb"), mmdb.Records{"203.0.113.0/24": mmdb.Country("DE"), "198.51.100.0/24": mmdb.Country("FR")})
	_, report, _ := run("replay", "--policy", path, writeFile(t, "access.log", strings.Repeat(accessLine(0, home, "GET /", 200), 2)))
	expect.Contains(t, report, home+"  AS64500 Example <b>Hosting, DE")

	d := serve(t, "--policy", path)
	d.check("api", "203.0.113.99")
	expect.Contains(t, d.iplock("status", home), "is refused", "From: AS64500 Example <b>Hosting, DE", "asn:AS64500")
	expect.Contains(t, d.iplock("status", elsewhere), "on the policy's deny list")
	expect.Contains(t, d.iplock("status", "country:fr"), "on the policy's deny list")
	expect.Contains(t, call(t, "GET", "http://"+d.admin+"/v1/blocks.txt", "", "Authorization: Bearer "+opsToken).body, "198.51.100.0/24")

	b := browser.StartShell(t)
	b.Open("http://" + d.admin + "/#subject?q=" + home)
	b.Type("#token", opsToken+"\n")
	b.Await("AS64500 Example <b>Hosting · DE", "asn:AS64500 is over the limit")
	b.Click("Lift ban")
	b.Type("dialog input", "\n")
	b.Await("not refused")

	d.iplock("ban", "country:de", "--for", "1h")
	expect.Equal(t, "in a banned country", d.check("api", home).Reason, "banned")
	expect.Contains(t, d.iplock("status", home), "country:DE is banned everywhere by ops")
	d.iplock("allow", home)
	expect.Equal(t, "on the allow list there", d.check("api", home).Verdict, "allow")

	writeFile(t, asnFile, "cut off")
	d.awaitOutput("asn.mmdb: it is not an unpacked .mmdb file", "doctor")
	expect.Contains(t, d.iplock("status", home), "From: AS64500")
}

func TestTheOpenAPIDescriptionHasRequiredBodiesAndTheAnswersWords(t *testing.T) {
	t.Parallel()
	type body struct {
		Required bool
		Content  map[string]struct{ Schema *jsonschema.Schema }
	}
	var doc struct {
		Paths map[string]map[string]struct {
			RequestBody body
			Responses   map[string]body
		}
	}
	d := serve(t)
	expect.NoError(t, json.Unmarshal([]byte(d.get("/openapi.json").body), &doc))
	for path, methods := range doc.Paths {
		post, isPost := methods["post"]
		expect.Equal(t, path+" needs a body", post.RequestBody.Required, isPost)
	}
	settle := doc.Paths["/v1/attempts/settle"]["post"].RequestBody.Content["application/json"].Schema
	expect.Equal(t, "outcomes", fmt.Sprint(settle.Properties["outcome"].Enum), "[success failure cancel partial unanswered]")
	begun := doc.Paths["/v1/attempts"]["post"].Responses["200"].Content["application/json"].Schema
	var verdicts, reasons []string
	for verdict := range decision.VerdictCount {
		verdicts = append(verdicts, verdict.String())
	}
	for reason := range decision.ReasonCount {
		reasons = append(reasons, reason.String())
	}
	expect.Equal(t, "verdicts", fmt.Sprint(begun.Properties["verdict"].Enum), fmt.Sprint(verdicts))
	expect.Equal(t, "reasons", fmt.Sprint(begun.Properties["reason"].Enum), fmt.Sprint(reasons))
}
