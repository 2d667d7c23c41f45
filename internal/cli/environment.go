package cli

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// fromEnvironment marks flags that IPLOCK_NAME can set too.
func fromEnvironment(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		_ = flags.SetAnnotation(flag.Name, "env", []string{variableOf(flag.Name)}) // it fails only for an unknown flag
	})
}

func flagsFromEnvironment(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		for _, name := range flag.Annotations["env"] {
			if value := os.Getenv(name); value != "" && !flag.Changed {
				if bad := cmd.Flags().Set(flag.Name, value); bad != nil {
					err = fmt.Errorf("%s: %w", name, bad)
				}
			}
		}
	})
	return err
}

// otherVariables stand for no flag of serve. IPLOCK_WATCH is read by the systemd unit.
var otherVariables = []string{
	"IPLOCK_ADMIN", "IPLOCK_ADMIN_TOKENS", "IPLOCK_API_TOKEN", "IPLOCK_API_TOKENS", "IPLOCK_CLIENT_CERT", "IPLOCK_CLIENT_KEY", "IPLOCK_MAIL_PASSWORD", "IPLOCK_OIDC_CLIENT_SECRET",
	"IPLOCK_REDIS_PASSWORD", "IPLOCK_SECRET", "IPLOCK_TOKEN", "IPLOCK_URL", "IPLOCK_WATCH", "IPLOCK_WEBHOOK_SECRET",
}

// notSettings are what Kubernetes sets for each service whose name starts with iplock, and the test suite's own.
var notSettings = regexp.MustCompile(`_PORT$|_PORT_\d|_SERVICE_|^IPLOCK_TEST_`)

// unknownVariables returns a warning for each variable that looks like a setting of iplock, and is none.
func unknownVariables(root *cobra.Command) (warnings []string) {
	known := slices.Clone(otherVariables)
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Annotations["env"]...) })
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=") // the value may be a secret
		upper := strings.ToUpper(name)
		if strings.HasPrefix(upper, "IPLOCK_") && !slices.Contains(known, name) && !notSettings.MatchString(name) {
			warnings = append(warnings, fmt.Sprintf("the variable %.80s is ignored: did you mean %s?", name, nearest(upper, known)))
		}
	}
	return warnings
}

// nearest counts a word too many, as in IPLOCK_REDIS_URL, like two slips.
func nearest(name string, known []string) string {
	distance := func(other string) int {
		if strings.HasPrefix(name, other+"_") {
			return 2
		}
		return levenshtein.ComputeDistance(name, other)
	}
	return slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
}
