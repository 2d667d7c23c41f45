package geo

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/maxmind/mmdbwriter/mmdbtype"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver/mmdb"
)

var client = netip.MustParseAddr("203.0.113.7")

func TestEachPublishersFields(t *testing.T) {
	type text = mmdbtype.String
	for _, c := range []struct {
		kind   Kind
		record mmdbtype.Map
		want   Record
	}{
		{ASN, mmdb.System(64500, "Example"), Record{"AS64500", "Example"}},
		{ASN, mmdbtype.Map{"asn": text("AS64500"), "as_name": text("Example"), "country": text("Germany")}, Record{"AS64500", "Example"}},
		{Country, mmdb.Country("DE"), Record{Value: "DE"}},
		{Country, mmdbtype.Map{"country_code": text("de"), "country": text("Germany")}, Record{Value: "DE"}},
	} {
		file, err := Open(mmdb.Write(t, filepath.Join(t.TempDir(), "a.mmdb"), mmdb.Records{"203.0.113.0/24": c.record}), c.kind, nil)
		expect.NoError(t, err)
		expect.Equal(t, "a listed address", file.Lookup(client), c.want)
		expect.Equal(t, "another", file.Lookup(netip.MustParseAddr("2001:db8::1")), Record{})
	}
}

func TestAFileOfTheOtherKindIsAnError(t *testing.T) {
	_, err := Open(mmdb.Write(t, filepath.Join(t.TempDir(), "a.mmdb"), mmdb.Records{"203.0.113.0/24": mmdb.Country("DE")}), ASN, nil)
	expect.Contains(t, fmt.Sprint(err), "a.mmdb: it gives the asn of no address")
}

func FuzzParse(f *testing.F) {
	whole, err := os.ReadFile(mmdb.Write(f, filepath.Join(f.TempDir(), "a.mmdb"), mmdb.Records{"203.0.113.0/24": mmdb.System(64500, "Example")}))
	expect.NoError(f, err)
	f.Add(whole)
	f.Add(whole[:len(whole)/2])
	f.Add(whole[len(whole)/2:])
	f.Fuzz(func(t *testing.T, data []byte) {
		db, err := (&File{Kind: ASN}).parse(data)
		if err == nil && len(db.records) == 0 {
			t.Error("a file without a record was taken")
		}
	})
}
