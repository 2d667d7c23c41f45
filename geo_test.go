package iplock_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver/mmdb"
)

// In the files of geoFiles, home and hostedV6 are a hoster's in Germany, elsewhere is a carrier's in France, and unlisted is missing.
const hostedV6, unlisted = "2001:db8:1::1", "192.0.2.1"

func geoFiles(t testing.TB) (text, asnFile string) {
	hoster := mmdb.System(64500, "Example Hosting")
	asnFile = mmdb.Write(t, filepath.Join(t.TempDir(), "asn.mmdb"), mmdb.Records{
		"203.0.113.0/24": hoster, "2001:db8:1::/48": hoster, "198.51.100.0/24": mmdb.System(64501, "Example Mobile"),
	})
	countryFile := mmdb.Write(t, filepath.Join(t.TempDir(), "country.mmdb"), mmdb.Records{
		"203.0.113.0/24": mmdb.Country("DE"), "2001:db8:1::/48": mmdb.Country("DE"), "198.51.100.0/24": mmdb.Country("FR"),
	})
	return fmt.Sprintf("geo: {asn_file: %s, country_file: %s}\n", asnFile, countryFile), asnFile
}

func TestOwnersAndCountriesInListsAndRules(t *testing.T) {
	files, _ := geoFiles(t)
	const rule = "{name: n, window: 1h, limit: 2, "
	for text, want := range map[string]string{
		api(rule+"by: [ip]}") + "lists: {deny: [as64500]}":                                         "[0 0 2 2 2]",
		api(rule+"by: [ip]}") + "lists: {deny: [country:DE], allow: [" + home + ", 'country:fr']}": "[5 0 5 2 2]",
		api(rule+"by: [ip], limit_for: {few: 1}}") + "networks: {few: [AS64501, 192.0.2.1]}":       "[2 2 1 1 2]",
		api(rule + "by: [ip], limit_for: {AS64500: 1}, exempt: [country:FR]}"):                     "[1 1 5 2 2]",
		api(rule + "by: [ip], limit_by: {country: {de: 3}, asn: {64501: 4}}}"):                     "[3 3 4 2 2]",
		api(rule + "by: [asn]}"): "[2 0 2 5 5]",
		api(rule+"by: [country]}") + "lists: {allow: [" + home + "]}":       "[5 2 2 5 5]",
		api(rule+"by: [country]}") + "attributes: {country: {header: X-C}}": "[5 5 5 5 5]",
		"scenes: {api: {count: requests, allow_only: [country:FR]}}":        "[0 0 5 0 0]",
	} {
		s := newSite(t, files+text)
		var allowed []int
		for _, ip := range []string{home, hostedV6, elsewhere, unlisted, "192.0.2.2"} {
			allowed = append(allowed, s.spend(5, from(ip)))
		}
		expect.Equal(t, text, fmt.Sprint(allowed), want)
	}
}

func TestStrangersFromAnOwnersNetworkDoNotLockItsKnownClientsOut(t *testing.T) {
	files, _ := geoFiles(t)
	onBothStores(t, files+"scenes: {login: {count: failures, familiar: {}, rules: [{name: n, by: [asn], limit: 2, window: 1h, ban: [1h]}]}}", func(a, b site) {
		a.try(as("ann", home), iplock.Success)
		a.fail(2, as("bob", hostedV6))
		b.refused(b.probe(as("eve", "203.0.113.99")), iplock.ReasonBanned, "n")
		b.allowed(b.probe(as("ann", home)))
	})
}

func TestAGeoFileIsFollowedAndABadOneIsNotUsed(t *testing.T) {
	files, path := geoFiles(t)
	onFakeClock(t, files+api("{name: n, by: [ip], window: 1h, limit: 99}")+"lists: {deny: [AS64500]}", func(s site) {
		s.refused(s.check("api", from(home)), iplock.ReasonDenylist, "")
		whole, err := os.ReadFile(mmdb.Write(t, path, mmdb.Records{"198.51.100.0/24": mmdb.System(64500, "Example Hosting")}))
		expect.NoError(t, err)
		for _, change := range []func(){
			func() {},
			func() { saveFile(t, path, string(whole[:len(whole)/2])) },
			func() { saveFile(t, path, string(whole[:60])+strings.Repeat("\xff", 600)+string(whole[660:])) },
			func() { _ = os.Remove(path) },
		} {
			change()
			time.Sleep(time.Second)
			s.allowed(s.check("api", from(home)))
			s.refused(s.check("api", from(elsewhere)), iplock.ReasonDenylist, "")
		}
	})
}
