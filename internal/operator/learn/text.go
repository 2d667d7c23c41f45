package learn

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/iplock/iplock/internal/operator/presets"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

// Policy returns a policy file around the description, with the rules that the presets have.
func Policy(description policy.Login) (string, error) {
	compact, err := json.Marshal(description)
	if err != nil {
		return "", err
	}
	var keys yaml.MapSlice
	if err := yaml.UnmarshalWithOptions(compact, &keys, yaml.UseOrderedMap()); err != nil {
		return "", err
	}
	var text strings.Builder
	text.WriteString("version: 1\nscenes:\n  login:\n    count: failures\n")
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
	text.WriteString(presets.Common())
	if _, err := policyfile.Parse([]byte(text.String())); err != nil {
		return "", fmt.Errorf("what was seen makes no valid policy: %v", err) //nolint:errorlint // its line numbers are of no file
	}
	return text.String(), nil
}
