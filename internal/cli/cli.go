// Package cli holds the commands of the iplock binary.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/version"
	"github.com/iplock/iplock/policy"
)

// The exit codes.
const (
	exitFailed = 1
	exitUsage  = 2
)

// usageError is a wrong command line that the flag parser cannot tell.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs a command line and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	understood := false
	root := newRoot()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(flagsFromEnvironment(cmd), cmd.ValidateRequiredFlags())
		if cmd.PreRunE == nil || !cmd.Flags().Changed("config") { // which may have the other flags of a group; cobra checks them after it
			err = errors.Join(err, cmd.ValidateFlagGroups())
		}
		understood = err == nil
		if cmd.Name() != "serve" { // which logs them, and tells doctor
			for _, warning := range unknownVariables(root) {
				cmd.PrintErrln("iplock:", plain(warning))
			}
		}
		return err
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	problems, _ := errors.AsType[policy.Problems](err)
	switch {
	case err == nil:
		return 0
	case !understood || errors.As(err, new(usageError)):
		fmt.Fprintf(stderr, "iplock: %s\nSee '%s --help'.\n", plainLines(err.Error()), cmd.CommandPath())
		return exitUsage
	case problems != nil:
		fmt.Fprintln(stderr, problems) // editors jump to lines that start with file:line
	default:
		fmt.Fprintln(stderr, "iplock:", plainLines(err.Error()))
	}
	return exitFailed
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "iplock",
		Short:         "Stop password guessing, API abuse and scanners",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Run:", serveCommand(), configCommand(), importCommand(), watchCommand(), firewallCommand(), doctorCommand(), demoCommand())
	group("Operate a running daemon:", statusCommand(), bansCommand(), banCommand(), unbanCommand(), inviteCommand(), attacksCommand(), suspectsCommand(), shadowCommand(), reviewCommand(), forgetCommand(), eraseCommand(),
		backupCommand(), restoreCommand(),
		listCommand(adminapi.EffectAllow, "Put an address or range on the allow list"),
		listCommand(adminapi.EffectDeny, "Put an address or range on the deny list"),
		listCommand(adminapi.EffectShared, "Mark an address or range as one that many people share"),
		overrideCommand(), auditCommand(), rotateKeysCommand())
	group("Choose limits:", policyCommand(), learnCommand(), replayCommand(), tuneCommand())
	group("Read logs:", formatsCommand(), parseCommand())
	root.AddCommand(versionCommand())
	refuseRepeats(root)
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			cmd.Printf("iplock %s (%s, %s/%s)\n", version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
