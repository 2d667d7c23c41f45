// Package mmdb writes files in MaxMind's format for tests, with MaxMind's own writer.
package mmdb

import (
	"bytes"
	"net"
	"os"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"github.com/iplock/iplock/internal/expect"
)

// Records has what a file says of each range.
type Records map[string]mmdbtype.Map

// System is a record as GeoLite2-ASN has it.
func System(number uint32, owner string) mmdbtype.Map {
	return mmdbtype.Map{"autonomous_system_number": mmdbtype.Uint32(number), "autonomous_system_organization": mmdbtype.String(owner)}
}

// Country is a record as GeoLite2-Country has it.
func Country(code string) mmdbtype.Map {
	return mmdbtype.Map{"country": mmdbtype.Map{"iso_code": mmdbtype.String(code)}}
}

// Write overwrites the file in place, and returns its path.
func Write(t testing.TB, path string, records Records) string {
	t.Helper()
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "test", IncludeReservedNetworks: true})
	expect.NoError(t, err)
	for cidr, record := range records {
		_, network, err := net.ParseCIDR(cidr)
		expect.NoError(t, err)
		expect.NoError(t, tree.Insert(network, record))
	}
	var file bytes.Buffer
	_, err = tree.WriteTo(&file)
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
	return path
}
