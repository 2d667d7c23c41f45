package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/iplock/iplock/internal/base/filewatch"
	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/config"
	"github.com/iplock/iplock/internal/daemon"
	"github.com/iplock/iplock/policy"
	"github.com/iplock/iplock/policyfile"
)

// secrets have no flag, where any user could read them. They are variables, or keys of the config.
var secrets = []string{"admin-tokens", "api-token", "api-tokens", "oidc-client-secret", "redis-password", "webhook-secret"}

// configLists are the config's other keys.
var configLists = []string{"command", "firewall", "mail", "sites", "sources"}

func variableOf(name string) string {
	return "IPLOCK_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// secretOf prefers the variable to the config, which may be nil.
func secretOf(file *daemon.ConfigFile, name string) string {
	if file == nil {
		return os.Getenv(variableOf(name))
	}
	return cmp.Or(os.Getenv(variableOf(name)), file.Settings[name])
}

// openConfig sets those of serve's flags that neither the command line nor a variable has set.
func openConfig(path string, flags *pflag.FlagSet) (*daemon.ConfigFile, error) {
	given := map[string]string{}
	flags.Visit(func(flag *pflag.Flag) { given[flag.Name] = flag.Value.String() })
	opened := &daemon.ConfigFile{Watch: filewatch.New(path), Reload: func() (*config.File, error) { return loadConfig(path, given) }}
	file, err := opened.Reload()
	if err != nil {
		return nil, err
	}
	opened.File = file
	for name, value := range file.Settings {
		if flag := flags.Lookup(name); flag != nil && !flag.Changed {
			_ = flags.Set(name, value) // it has been checked
		}
	}
	return opened, checkScenes(file, flags.Lookup("policy").Value.String())
}

// loadConfig reads and checks a config. The given flags override its settings.
func loadConfig(path string, given map[string]string) (*config.File, error) {
	file, err := config.Read(path)
	if err != nil {
		return nil, err
	}
	file.Check()
	trial := serveCommand().Flags()
	for name := range file.Settings {
		checkSetting(file, trial, name)
	}
	settings := maps.Clone(file.Settings)
	maps.Copy(settings, given)
	switch hasSites := len(file.Sites) > 0; {
	case hasSites && settings["upstream"] != "":
		file.Reject("sites", "upstream takes every host already", "make that application one of the sites")
	case hasSites && settings["proxy-listen"] == "":
		file.Reject("sites", "the reverse proxy has no address", "add proxy_listen: 127.0.0.1:8080")
	case !hasSites && settings["proxy-listen"] != "" && settings["upstream"] == "":
		file.Reject("proxy-listen", "the reverse proxy has no application", "add sites, or an upstream")
	}
	return file, file.Err()
}

func checkSetting(file *config.File, trial *pflag.FlagSet, name string) {
	if slices.Contains(secrets, name) {
		if strings.HasSuffix(name, "-tokens") && !strings.Contains(file.Settings[name], ":") {
			file.Reject(name, "it names nobody", "write name:token,name:token")
		}
		return
	}
	flag := trial.Lookup(name)
	if flag == nil || name == "config" {
		known := slices.Concat(secrets, configLists)
		trial.VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
		file.Reject(name, "the key is unknown", "did you mean "+strings.ReplaceAll(nearest(strings.ToLower(name), known), "-", "_")+"?")
		return
	}
	kind, _ := pflag.UnquoteUsage(flag)
	if kind == "file" || kind == "folder" {
		file.Settings[name] = file.Anchor(file.Settings[name])
	}
	if example := exampleFor(kind, file.Settings[name]); example != "" {
		file.Reject(name, "it is no "+kind, "write one such as "+example)
	}
	if err := flag.Value.Set(file.Settings[name]); err != nil {
		file.Reject(name, fmt.Sprintf("%.60q is not a %s", file.Settings[name], flag.Value.Type()), "write one such as "+flag.DefValue)
	}
}

// exampleFor is empty if a flag's value has the shape of its kind.
func exampleFor(kind, value string) string {
	_, _, notAddress := net.SplitHostPort(value)
	isSocket := strings.HasPrefix(value, "unix:") || strings.HasPrefix(value, "/")
	switch {
	case value == "" || isSocket:
	case kind == "address" && notAddress != nil:
		return "127.0.0.1:8080"
	case kind == "URL" && !strings.Contains(value, "://"):
		return "scheme://host:port"
	}
	return ""
}

// checkScenes leaves out a policy that is in the store, which is not known before the daemon runs.
func checkScenes(file *config.File, policyPath string) error {
	if policyPath == "" {
		return nil
	}
	p, err := policyfile.Load(policyPath)
	if _, isMistake := errors.AsType[policy.Problems](err); err != nil && !isMistake {
		file.Reject("policy", err.Error(), "name a policy file; iplock policy default prints one")
		return file.Err()
	}
	if err != nil {
		return err
	}
	file.CheckScenes(p)
	return file.Err()
}

// exposedSecrets warns of a config that has a secret and that anyone on the machine can read.
func exposedSecrets(file *daemon.ConfigFile) []string {
	if file == nil {
		return nil
	}
	hasSecret := slices.ContainsFunc(secrets, func(name string) bool { return file.Settings[name] != "" })
	hasSecret = hasSecret || file.Mail != nil && file.Mail.Password != ""
	for _, name := range []string{"redis", "webhook"} {
		hasSecret = hasSecret || netlist.HideSecrets(file.Settings[name]) != file.Settings[name] || strings.Contains(file.Settings[name], "@")
	}
	info, err := os.Stat(file.Path)
	if err != nil || info.Mode().Perm()&0o004 == 0 || !hasSecret {
		return nil
	}
	return []string{file.Path + " has a secret, and every user can read it: chmod o-r it, or move the secret to a variable, as in /etc/default/iplock"}
}

func configCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "config", Short: "Check or read the file of serve --config"}
	cmd.AddCommand(&cobra.Command{
		Use: "check FILE", Short: "Check a config, and the policy and the formats that it names", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			flags := serveCommand().Flags()
			file, err := openConfig(args[0], flags)
			if err != nil {
				return err
			}
			for _, warning := range exposedSecrets(file) {
				cmd.PrintErrln("iplock:", warning)
			}
			cmd.Printf("%s is valid: %s, %s.\n", args[0], plural.Of(len(file.Sources), "source"), plural.Of(len(file.Sites), "site"))
			return nil
		},
	}, &cobra.Command{
		Use: "get FILE KEY", Short: "Print one of a config's flags, or its firewall, for a script", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := config.Read(args[0])
			if err != nil {
				return err
			}
			file.Settings["firewall"] = strconv.FormatBool(file.Firewall)
			cmd.Println(file.Settings[strings.ReplaceAll(args[1], "_", "-")])
			return nil
		},
	})
	return cmd
}
