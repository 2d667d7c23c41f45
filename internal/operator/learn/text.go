package learn

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/iplock/iplock/internal/operator/presets"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

// siteRules are for a login without an account. One address cannot spend the site's budget alone.
const siteRules = `    # Everyone tries the same password. Who has logged in before is spared the site's budget.
    devices: {}
    familiar: {}
    rules:
      - {name: ip, by: [ip], limit: 5, window: 15m, ban: [15m, 1h, 24h]}
      - {name: daily_ip, by: [ip], algorithm: sliding, limit: 10, window: 24h, keep_on_success: true}
      - {name: site, by: [account], algorithm: sliding, limit: 20, window: 24h, keep_on_success: true}
`

var sceneStart = regexp.MustCompile(`(?m)^  \S`)

// rulesFor returns the rest of the policy after the login's description.
func rulesFor(description policy.Login) string {
	common := presets.Common()
	if hasAccounts(description) {
		return common
	}
	otherScenes := common[sceneStart.FindStringIndex(common)[0]:]
	return siteRules + otherScenes
}

func hasAccounts(description policy.Login) bool {
	return description.AccountField != "" || description.BasicAuth
}

// Policy returns a policy file with the description in a scene of that name.
func Policy(scene string, description policy.Login) (string, error) {
	sceneKey, err := yaml.Marshal(scene) // a name such as 404 needs quotes
	if err != nil {
		return "", err
	}
	compact, err := json.Marshal(description)
	if err != nil {
		return "", err
	}
	var keys yaml.MapSlice
	if err := yaml.UnmarshalWithOptions(compact, &keys, yaml.UseOrderedMap()); err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "version: 1\nscenes:\n  %s:\n    count: failures\n", bytes.TrimSpace(sceneKey))
	if description.BasicAuth {
		text.WriteString("    attempt_timeout: 15m # an upload with a password is an attempt until it is answered\n")
	}
	text.WriteString("    login:\n")
	for _, key := range keys {
		value, err := yaml.MarshalWithOptions(key.Value, yaml.Flow(true))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&text, "      %s: %s", key.Key, value)
	}
	text.WriteString(rulesFor(description))
	if _, err := policyfile.Parse([]byte(text.String())); err != nil {
		return "", fmt.Errorf("what was seen makes no valid policy: %v", err) //nolint:errorlint // its line numbers are of no file
	}
	return text.String(), nil
}

// ForHosts holds the login of a text from [Policy] to some hosts, which are a list in YAML.
func ForHosts(text, hosts string) string {
	const count = "    count: failures\n"
	return strings.Replace(text, count, count+"    match: {hosts: "+hosts+"}\n", 1)
}

// LoginScene returns the first scene of a text from [Policy], without its indentation.
func LoginScene(text string) string {
	_, scenes, _ := strings.Cut(text, "scenes:\n")
	var scene strings.Builder
	for line := range strings.Lines(scenes) {
		if scene.Len() > 0 && !strings.HasPrefix(line, "    ") {
			break
		}
		scene.WriteString(strings.TrimPrefix(line, "  "))
	}
	return scene.String()
}
