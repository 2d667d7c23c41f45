package cli

import (
	"flag"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/iplock/iplock/internal/expect"
)

var update = flag.Bool("update", false, "add new commands and flags to testdata/flags.txt")

// TestPublicFlags holds the promise that scripts keep working.
func TestPublicFlags(t *testing.T) {
	expect.Snapshot(t, "../../testdata/flags.txt", flagLines(newRoot()), *update)
}

// flagLines lists a command, its flags with their types and variables, and its subcommands.
func flagLines(cmd *cobra.Command) []string {
	lines := []string{cmd.CommandPath()}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		words := []string{cmd.CommandPath(), "--" + f.Name, f.Value.Type()}
		words = append(words, f.Annotations["env"]...)
		lines = append(lines, strings.Join(words, " "))
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, flagLines(sub)...)
	}
	return lines
}
