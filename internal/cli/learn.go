package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/front/proxy"
	"github.com/iplock/iplock/internal/operator/learn"
)

func learnCommand() *cobra.Command {
	var upstream, listen string
	cmd := &cobra.Command{
		Use: "learn", Short: "Work out an application's login by watching you log in", Args: cobra.NoArgs,
		Long: `Stand in front of an application while you log in once with a wrong password and once with the right one,
and print a policy for the reverse proxy. Nothing is guarded meanwhile, and no password is kept.`,
		Example: "  iplock learn --upstream http://127.0.0.1:3000 --proxy-listen 127.0.0.1:8080 > policy.yaml",
		RunE: func(cmd *cobra.Command, _ []string) error {
			target, err := proxy.ParseUpstream(upstream)
			if err != nil {
				return usageError{err}
			}
			listener, err := net.Listen("tcp", listen)
			if err != nil {
				return fmt.Errorf("--proxy-listen: %w", err)
			}
			recorder := learn.New(proxy.Unguarded(target, plainLogger(cmd)))
			if err := watchLogins(cmd, listener, recorder); err != nil {
				return err
			}
			return printLearned(cmd, recorder)
		},
	}
	cmd.Flags().StringVar(&upstream, "upstream", "", "`URL` of the application")
	cmd.Flags().StringVar(&listen, "proxy-listen", "", "`address` to open in your browser")
	_ = cmd.MarkFlagRequired("upstream") // it fails only for an unknown flag
	_ = cmd.MarkFlagRequired("proxy-listen")
	return cmd
}

// watchLogins serves until two logins have been answered.
func watchLogins(cmd *cobra.Command, listener net.Listener, recorder *learn.Recorder) error {
	server := &http.Server{Handler: recorder, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends with the shutdown
	defer func() {
		grace, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), 2*time.Second)
		defer cancel()
		_ = server.Shutdown(grace) // so that the last answer reaches the browser
	}()
	prompts := []string{
		fmt.Sprintf("Open http://%s while you are logged out, and log in with a WRONG password.", listener.Addr()),
		"Now log in to the same account with the RIGHT password.",
	}
	for seen, prompt := range prompts {
		cmd.PrintErrln(prompt)
		select {
		case <-recorder.Seen:
		case <-cmd.Context().Done():
			return fmt.Errorf("stopped after %d of 2 logins. A login is seen only if it goes to this address, "+
				"as a form, JSON or Basic authentication with a password in it", seen)
		}
	}
	return nil
}

func printLearned(cmd *cobra.Command, recorder *learn.Recorder) error {
	description, err := recorder.Describe()
	if err != nil {
		return err
	}
	text, err := learn.Policy(description)
	if err != nil {
		return err
	}
	cmd.Print(text)
	cmd.PrintErrln("Done. This covers the way in that you used: add any other, such as an API, under logins.")
	return nil
}
