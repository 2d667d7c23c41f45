package cli

import (
	"cmp"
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
	var upstream, listen, scene string
	var site newSite
	cmd := &cobra.Command{
		Use: "learn", Short: "Work out an application's login by watching you log in", Args: cobra.NoArgs,
		Long: `Stand in front of an application while you log in once with a wrong password and once with the right one,
prove a policy for the reverse proxy on those logins, and print it. Nothing is guarded meanwhile, and no password is kept.`,
		Example: "  iplock learn --upstream http://127.0.0.1:3000 --proxy-listen 127.0.0.1:8080 > policy.yaml",
		RunE: func(cmd *cobra.Command, _ []string) error {
			target, err := proxy.ParseUpstream(upstream)
			if err != nil {
				return usageError{err}
			}
			scene = cmp.Or(scene, learn.SceneFor(target))
			if err := learn.CheckScene(scene); err != nil {
				return usageError{fmt.Errorf("--scene: %w", err)}
			}
			if site.configPath != "" {
				if err := site.prepare(upstream, listen, scene); err != nil {
					return err
				}
			}
			listener, err := net.Listen("tcp", listen)
			if err != nil {
				return fmt.Errorf("--proxy-listen: %w", err)
			}
			recorder := learn.NewRecorder(proxy.Unguarded(target, proxy.DefaultTimeout, plainLogger(cmd)))
			stop := serveRecorder(cmd.Context(), listener, recorder)
			defer stop()

			cmd.PrintErrf("Open http://%s while you are logged out.\n", listener.Addr())
			lesson, err := recorder.Learn(cmd.Context(), func(prompt string) { cmd.PrintErrln(prompt) })
			if err != nil {
				return err
			}
			return printProved(cmd, lesson, scene, &site)
		},
	}
	cmd.Flags().StringVar(&upstream, "upstream", "", "`URL` of the application")
	cmd.Flags().StringVar(&listen, "proxy-listen", "", "`address` to open in your browser")
	cmd.Flags().StringVar(&scene, "scene", "", "`name` of the login's scene, which keeps sites on one Redis apart (default: from the application's host and port)")
	cmd.Flags().StringVar(&site.configPath, "config", "", "config `file` to add the site to, and whose policy gets the scene, in place of printing it")
	cmd.Flags().StringSliceVar(&site.hosts, "host", nil, "the site's host `names`, for --config")
	cmd.MarkFlagsRequiredTogether("config", "host")
	_ = cmd.MarkFlagRequired("upstream") // it fails only for an unknown flag
	_ = cmd.MarkFlagRequired("proxy-listen")
	return cmd
}

func serveRecorder(ctx context.Context, listener net.Listener, recorder *learn.Recorder) (stop func()) {
	server := &http.Server{Handler: recorder, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends with the shutdown
	return func() {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = server.Shutdown(grace) // so that the last answer reaches the browser
	}
}

func printProved(cmd *cobra.Command, lesson *learn.Lesson, scene string, site *newSite) error {
	text, err := learn.Policy(scene, lesson.Description)
	if err != nil {
		return err
	}
	cmd.PrintErrln(lesson.Summary())
	cmd.PrintErrf("Trying the scene %s on your logins, without the application:\n", scene)
	err = lesson.Prove(cmd.Context(), text, func(fact string) { cmd.PrintErrln("  ok:", fact) })
	if err != nil {
		return fmt.Errorf("the policy failed its proof, so none is printed: %w", err)
	}
	if site.configPath == "" {
		cmd.Print(text)
	} else if err := site.add(text, scene); err != nil {
		cmd.Print(text) // so that the logins were not for nothing
		return err
	} else {
		cmd.PrintErrf("The site is in %s, and its scene in %s.\n", site.configPath, site.policyPath)
	}
	cmd.PrintErrln("Done. This covers the way in that you used: add any other, such as an API, under logins.")
	return nil
}
