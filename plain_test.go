package iplock_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock/admin"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/output/metrics"
)

// plainPolicy has a plain scene, and a trap that bans from it.
const plainPolicy = `
lists: {allow: [192.0.2.1], deny: [192.0.2.2]}
attributes: {api_key: {normalize: ascii}}
scenes:
  trap: {count: requests, shadow: false, match: {paths: [/.env]}, rules: [{name: env, by: [ip], trap: true, ban: [1m], ban_scope: all}]}
  api:
    count: requests
    charge: allowed
    match: {paths: ["/api/**"]}
    rules:
      - {name: address, by: [ip], limit: 6, window: 1m, ban: [20s, 1m]}
      - {name: key, by: [api_key], algorithm: bucket, limit: 10, window: 1m, burst: 5}
      - {name: search, by: [ip], match: {paths: [/api/search]}, algorithm: sliding, limit: 2, window: 1m, ban: [30s], ban_scope: all}
`

// unusedCost makes a scene take every step of a decision, and changes none.
const unusedCost = "    costs: [{match: {paths: [/api/unused]}, cost: 2}]\n"

func TestAPlainSceneDecidesAsAnyOther(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			plain := newSite(t, plainPolicy)
			other := newSite(t, plainPolicy+unusedCost)
			expect.Equal(t, "the first is plain", plain.hasPlainScene(), true)
			expect.Equal(t, "the second is plain", other.hasPlainScene(), false)

			// A ban stays when its scene is put in shadow mode, and then only marks the decisions.
			for s, text := range map[site]string{plain: plainPolicy, other: plainPolicy + unusedCost} {
				s.check("trap", from(elsewhere))
				s.reload(strings.Replace(text, "shadow: false", "shadow: true", 1))
			}

			for step := range 500 {
				act := randomAct(random)
				got, want := act(plain), act(other)
				if got != want {
					t.Fatalf("seed %d, step %d: got %s, want %s", seed, step, got, want)
				}
				time.Sleep(time.Duration(random.IntN(1500)) * time.Millisecond)
			}
			expect.Equal(t, "the metrics", plain.sceneMetrics(), other.sceneMetrics())
		})
	}
}

func (s site) hasPlainScene() bool { return node.Of(s.Guard).Plans.Current().Scenes["api"].Plain }

// randomAct returns a check or, now and then, an operator's change. It says what came of it.
func randomAct(random *rand.Rand) func(site) string {
	switch random.IntN(50) {
	case 0:
		return changing(admin.Change{Effect: oneOf(random, admin.EffectBan, admin.EffectAllow, admin.EffectDeny), Subject: home})
	case 1:
		return changing(admin.Change{Effect: admin.EffectBan, Subject: "api_key:a"})
	case 2:
		return changing(admin.Change{Effect: admin.EffectLimit, Subject: oneOf(random, home, "api_key:a"), Scene: "api", Limit: 20})
	}
	ip := oneOf(random, home, elsewhere, "::ffff:"+home, "2001:db8::1", "2001:db8::2", "192.0.2.1", "192.0.2.2")
	req := at(oneOf(random, "", "/api/users", "/api/search", "/outside"), ip)
	req.Attrs = map[string]string{"api_key": oneOf(random, "", "a", "a", "b", "b", "<b>unreadable</b>")}
	req.Cost = oneOf(random, 0, 0, 0, 1, 2, 7)
	return func(s site) string {
		d, err := s.Check(s.t.Context(), "api", req)
		return fmt.Sprintf("%+v, error %v", d, err)
	}
}

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func changing(change admin.Change) func(site) string {
	change.For = admin.Duration(30 * time.Second)
	return func(s site) string {
		service, err := admin.New(s.Guard)
		expect.NoError(s.t, err)
		_, err = service.Add(s.t.Context(), change)
		expect.NoError(s.t, err)
		return "changed"
	}
}

func (s site) sceneMetrics() string {
	page := httptest.NewRecorder()
	metrics.Handler(node.Of(s.Guard)).ServeHTTP(page, httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, "/metrics", nil))
	var kept strings.Builder
	for line := range strings.Lines(page.Body.String()) {
		if strings.Contains(line, "scene=") {
			kept.WriteString(line)
		}
	}
	expect.Contains(s.t, kept.String(), `verdict="allow"`, `verdict="deny"`)
	return kept.String()
}
