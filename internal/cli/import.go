package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/base/portrange"
	"github.com/iplock/iplock/internal/config"
	"github.com/iplock/iplock/internal/config/jails"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

const (
	configName = "iplock.yaml"
	policyName = "policy.yaml"
)

func importCommand() *cobra.Command {
	var folder string
	var overwrite bool
	fail2ban := &cobra.Command{
		Use: "fail2ban DIR", Short: "Write a config and a policy for fail2ban's enabled jails", Args: cobra.ExactArgs(1),
		Long: `Write iplock.yaml and policy.yaml for the enabled jails, and list what could not be carried over.
Nothing of fail2ban's is changed. Its filters are read where they lie, so keep them.`,
		Example: "  sudo iplock import fail2ban /etc/fail2ban --to /etc/iplock",
		RunE: func(cmd *cobra.Command, args []string) error {
			if isWithin(folder, args[0]) {
				return usagef("that would write into fail2ban's own folder: give --to")
			}
			imported, err := jails.Convert(args[0])
			if err != nil {
				return err
			}
			files, err := filesOf(imported)
			if err == nil {
				err = writeFiles(folder, files, overwrite)
			}
			if err == nil {
				printImport(cmd, imported, filepath.Join(folder, configName))
			}
			return err
		},
	}
	fail2ban.Flags().StringVar(&folder, "to", ".", "`folder` to write to; the package's service reads /etc/iplock")
	fail2ban.Flags().BoolVar(&overwrite, "force", false, "replace the files that are there")
	cmd := &cobra.Command{Use: "import", Short: "Take over another program's settings"}
	cmd.AddCommand(fail2ban)
	return cmd
}

func isWithin(path, folder string) bool {
	path, _ = filepath.Abs(path) // without a working folder, writing fails anyway
	folder, _ = filepath.Abs(folder)
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// filesOf returns each file's text, by name.
func filesOf(imported *jails.Import) (map[string]string, error) {
	policyText, err := policyfile.Marshal(imported.Policy)
	if err != nil {
		return nil, err
	}
	configText, err := yaml.MarshalWithOptions(imported.Config, yaml.IndentSequence(true))
	if err != nil {
		return nil, err
	}
	files := maps.Clone(imported.Filters)
	files[policyName] = string(policyText)
	files[configName] = "policy: " + policyName + "\n" + string(configText)
	return files, nil
}

// writeFiles writes the config last, since a running daemon reads it at once.
func writeFiles(folder string, files map[string]string, overwrite bool) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return name == configName })
	names = append(names, configName)
	for _, name := range names {
		if path := filepath.Join(folder, name); !overwrite && !isUnused(path) {
			return fmt.Errorf("%s exists, and nothing was written: give --force to replace it, or another --to", path)
		}
	}
	if _, missing := os.Stat(folder); missing != nil {
		const open = 0o755 // whatever the umask: the daemon is another user, and nothing here is secret
		if err := errors.Join(os.MkdirAll(folder, open), os.Chmod(folder, open)); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := writeInPlace(filepath.Join(folder, name), files[name]); err != nil {
			return err
		}
	}
	return nil
}

// isUnused reports whether a file is missing, or has only comments as the package's config does.
func isUnused(path string) bool {
	file, err := config.Read(path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && file.IsEmpty()
}

func printImport(cmd *cobra.Command, imported *jails.Import, path string) {
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(imported.Policy.Scenes)) {
		rows = append(rows, importedRow(name, imported.Policy.Scenes[name]))
	}
	printTable(cmd, "SCENE|AFTER|BANS FOR|PORTS", rows)
	if len(imported.Notes) > 0 {
		cmd.Println("\nNot carried over, or not as it was:")
	}
	for _, note := range imported.Notes {
		cmd.Println("  " + strings.ReplaceAll(plainLines(note), "\n", "\n    "))
	}
	cmd.Printf("\nWrote %s and its policy. Run it with: iplock serve --config %[1]s\nFrom /etc/iplock, the package's service does: systemctl enable iplock && systemctl restart iplock\n", path)
}

func importedRow(name string, scene policy.Scene) []string {
	rule := scene.Rules[0]
	ports := "none"
	if rule.BanScope == policy.BanAll {
		ports = "all"
	} else if scene.Firewall != nil {
		ports = portrange.Format(scene.Firewall.Ports)
	}
	length := policy.FormatDuration(rule.Ban[0])
	if len(rule.Ban) > 1 {
		length += " to " + policy.FormatDuration(rule.Ban[len(rule.Ban)-1])
	}
	return []string{name, fmt.Sprintf("%d %s in %s", rule.Limit, scene.Count, policy.FormatDuration(rule.Window)), length, ports}
}
