package learn

import (
	"fmt"
	"hash/crc32"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/iplock/iplock/internal/operator/presets"
)

const maxSceneName = 64

var sceneName = regexp.MustCompile(fmt.Sprintf(`^[\w-]{1,%d}$`, maxSceneName))

// SceneFor names a login's scene after where the application runs, since sites on one Redis share the counts of scenes with one name.
func SceneFor(upstream *url.URL) string {
	host := upstream.Hostname()
	if machine, err := os.Hostname(); err == nil && isLoopback(host) { // every machine has a 127.0.0.1:3000
		host = machine
	}
	name := strings.Join([]string{"login", host, upstream.Port(), upstream.Path}, "-")
	name = punctuation.ReplaceAllString(strings.ToLower(name), "-")
	name = strings.TrimSuffix(name, "-")
	if len(name) <= maxSceneName {
		return name
	}
	checksum := fmt.Sprintf("-%08x", crc32.ChecksumIEEE([]byte(name)))
	return name[:maxSceneName-len(checksum)] + checksum
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host) // a name gives the zero address
	return address.IsLoopback() || address.IsUnspecified() || host == "localhost"
}

// CheckScene rejects a name before the operator has logged in for nothing.
func CheckScene(name string) error {
	if !sceneName.MatchString(name) {
		return fmt.Errorf("%q is not a name: use 1 to %d letters, digits, - or _", name, maxSceneName)
	}
	if strings.Contains(presets.Common(), "\n  "+name+":") {
		return fmt.Errorf("the policy has another scene named %s: choose a different name", name)
	}
	return nil
}
