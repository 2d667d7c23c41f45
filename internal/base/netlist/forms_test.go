package netlist_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/expect"
)

const block = "203.0.113.0/24"

func TestWaysToWriteAList(t *testing.T) {
	for text, want := range map[string]string{
		"# start end bits\nStart\tEnd\tNetblock\tAttacks\n203.0.113.0\t203.0.113.255\t24\t900": block,
		"203.0.113.0 255.255.255.0":                                  block,
		"203.0.113.0/255.255.255.0":                                  block,
		"203.0.113.0 0.0.0.255":                                      block,
		"203.0.113.0,203.0.113.255,ZZ":                               block,
		"203.0.113.0 to 203.0.113.255":                               block,
		"203.0.113.0 – 203.0.113.255":                                block,
		"203.0.113.0..203.0.113.255":                                 block,
		"203.000.113.000 - 203.000.113.255 , 000 , one":              block,
		"203.0.113.*":                                                block,
		"198.51.*.*":                                                 "198.51.0.0/16",
		"010.000.000.010":                                            "10.0.0.10/32",
		"203.0.113.5 - 200 attempts":                                 "203.0.113.5/32",
		"45. 203.0.113.5":                                            "203.0.113.5/32",
		"203.0.113.0\t-\t203.0.113.255":                              block,
		"sshd: 203.0.113.5, 203.0.113.9":                             "203.0.113.5/32 203.0.113.9/32",
		"203.0.113.8-11":                                             "203.0.113.8/30",
		"203.0.113.7:8080":                                           "203.0.113.7/32",
		"203.0.113.8\t30":                                            "203.0.113.8/32",
		"203.0.113.7,2030-01-31 12:00:00,31.01.2030,v1.2":            "203.0.113.7/32",
		"203.0.113.7 - a scanner":                                    "203.0.113.7/32",
		"first_ip,last_ip\n203.0.113.1,203.0.113.2":                  "203.0.113.1/32 203.0.113.2/32",
		"192.0.2.1, 203.0.113.77, 198.51.100.9":                      "192.0.2.1/32 203.0.113.77/32 198.51.100.9/32",
		"192.0.2.0/24;" + block:                                      "192.0.2.0/24 " + block,
		"deny " + block + ";\ndeny 2001:db8::/32; # why\nallow all;": block + " 2001:db8::/32",
		"create bad hash:net family inet\nadd bad " + block:          block,
		"-A INPUT -s " + block + " -j DROP":                          block,
		"ALL: 203.0.113.77\nsshd: 198.51.100.":                       "203.0.113.77/32 198.51.100.0/24",
		"sshd: [2001:db8::]/32":                                      "2001:db8::/32",
		"scope,value\nrange," + block + "\nip,198.51.100.9":          block + " 198.51.100.9/32",
		"\"scope\";\"value\"\n\"range\";\"" + block + "\"":           block,

		"{\n \"syncToken\": \"1\",\n \"prefixes\": [{\"ip_prefix\": \"" + block + "\"}, {\"ipv6Prefix\": \"2001:db8::/32\"}]}": block + " 2001:db8::/32",
		`{"cidr":"` + block + `","sblid":"X1"}` + "\n" + `{"type":"metadata","records":2}`:                                     block,
		`["203.0.113.1", "203.0.113.9"]`:                          "203.0.113.1/32 203.0.113.9/32",
		`[{"start":"203.0.113.0","end":"203.0.113.2"}]`:           "203.0.113.0/31 203.0.113.2/32",
		`[{"network":"203.0.113.0","prefix_length":24,"hits":9}]`: block,
	} {
		got, report, err := parse(text)
		expect.Equal(t, text, fmt.Sprint(got, report.Problems, err), want+"[] <nil>")
	}
}

func TestALineThatMayHoldMoreIsReportedAndNotHalfLoaded(t *testing.T) {
	for _, line := range []string{
		"203.0.113.0 24", "203.0.113.5 /24", "203.0.113.5 203.0.113.77", "203.0.113.5, 203.0.113.300, 198.51.100.9", "203.0.113.5 via 198.51.100.9 and 192.0.2.9",
		"203.0.113.0/255.0.255.0", "203.0.*.5", "203.0.113/24", "ALL: 203.0.113. EXCEPT 203.0.113.5", "add bad 203.0.113.5 nomatch",
		"Your address 203.0.113.5 has asked too often", "0.0.0.0 203.0.113.5",
		"203.0.113.5 - 200", "203.0.113.128 25", "203.0.113.0 / 24", "203.0.113.4 prefix 30", "apnic|ZZ|ipv4|203.0.113.0|256|20110414|allocated",
	} {
		got, report, _ := parse("192.0.2.1\n" + line)
		expect.Equal(t, line, fmt.Sprint(got, " ", report.BadLines), "192.0.2.1/32 1")
	}
	for text, cause := range map[string]string{
		"allow 192.0.2.1;\ndeny " + block + ";":           "some lines allow and others deny",
		`{"prefixes": ["` + block + `", "198.51.10`:       "the JSON cannot be read",
		`{"prefixes": ["` + block + `"`:                   "the JSON cannot be read",
		"192.0.2.1,allow\n192.0.2.2,deny":                 "some lines allow and others deny",
		`{"allow": ["192.0.2.1"], "deny": ["192.0.2.2"]}`: "some lines allow and others deny",
		`{"error": "slow down", "your_ip": "192.0.2.1"}`:  "slow down",
		`[{"start": "203.0.113.0", "count": 256}]`:        "starts a range",
		strings.Repeat("[", 100) + `"`:                    "nested",
	} {
		_, _, err := parse(text)
		expect.Contains(t, fmt.Sprint(err), cause)
	}
}

func TestAListThatAllowsCannotBeUsedToDeny(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list")
	expect.NoError(t, os.WriteFile(path, []byte("deny 192.0.2.1;"), 0o600))
	file, _, err := netlist.Open(path, "")
	expect.NoError(t, err)
	expect.Contains(t, fmt.Sprint(file.Fits(netlist.Allowing)), "used to allow")
	expect.NoError(t, file.Fits(netlist.Denying))
	file.UseFor(netlist.Denying)
	for _, text := range []string{"allow 192.0.2.9;\ndeny all;", "-A INPUT -s 192.0.2.9 -j RETURN", "Require ip 192.0.2.9"} {
		expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err = file.Load()
		expect.Contains(t, fmt.Sprint(err), "used to deny")
	}
}

func TestAListAtAURL(t *testing.T) {
	var list atomic.Pointer[string]
	list.Store(new("192.0.2.1"))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text := *list.Load()
		if text == "huge" {
			w.Header().Set("Content-Length", "999999999")
			return
		}
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, text))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
	}))
	defer server.Close()
	url, downloads := server.URL+"/list?key=s3cret", t.TempDir()
	file, _, err := netlist.Open(url, downloads)
	expect.NoError(t, err)
	holds := func(file *netlist.File, ip string) bool {
		return netlist.New(nil, &file.Table).Contains(netip.MustParseAddr(ip))
	}
	_, err = file.Fetch(t.Context())
	expect.Equal(t, "a conditional request", errors.Is(err, netlist.ErrUnchanged), true)
	expect.Equal(t, "due", fmt.Sprint(file.IsDue(time.Hour), file.IsDue(0)), "false true")

	list.Store(new("192.0.2.2"))
	_, err = file.Fetch(t.Context())
	expect.NoError(t, err)
	for text, cause := range map[string]string{
		"": "empty", "<html>Try later</html>": "no line holds", "huge": "over 128 MiB",
		"0.0.0.0/0": "most of the internet", "1.0.0.0-200.0.0.0": "most of the internet", "2000::/3": "most of the internet",
	} {
		list.Store(&text)
		_, _ = file.Fetch(t.Context())
		expect.Contains(t, fmt.Sprint(file.Problem()), cause)
		expect.Equal(t, "the last good list after "+text, fmt.Sprint(holds(file, "192.0.2.1"), holds(file, "192.0.2.2")), "false true")
	}

	server.Close()
	restarted, _, err := netlist.Open(url, downloads)
	expect.NoError(t, err)
	expect.Equal(t, "from the copy", holds(restarted, "192.0.2.2"), true)
	_, _, err = netlist.Open(url, t.TempDir())
	expect.Contains(t, fmt.Sprint(err), "/list: dial")
	expect.Equal(t, "the key is in the error", strings.Contains(fmt.Sprint(err), "s3cret"), false)
}
