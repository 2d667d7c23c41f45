package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// singleFlags say what is guarded, and how. If a second value replaced the first, something would go unguarded in silence.
var singleFlags = []string{
	"config", "policy", "against", "upstream", "proxy-listen", "tls-cert", "tls-key", "redis", "namespace", "webhook", "event-log",
	"format", "log-format", "scene", "rule", "header", "journal-dir", "import", "let-in",
	"api-tokens-file", "api-tls-client-ca", "admin-tls-client-ca", "oidc-roles",
}

// once is a flag's value that can be set only once.
type once struct {
	pflag.Value
	isSet bool
}

func (o *once) Set(value string) error {
	if o.isSet {
		return errors.New("it is given twice, and takes one value")
	}
	o.isSet = true
	return o.Value.Set(value)
}

func refuseRepeats(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if slices.Contains(singleFlags, flag.Name) && flag.Value.Type() == "string" {
			flag.Value = &once{Value: flag.Value}
		}
	})
	for _, sub := range cmd.Commands() {
		refuseRepeats(sub)
	}
}
