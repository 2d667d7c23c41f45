package cli

import (
	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/daemon"
)

func demoCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use: "demo", Short: "Show the console with simulated users and attacks", Args: cobra.NoArgs,
		Long: "Run a throwaway daemon in memory, in which the real engine meets a day of simulated users and attacks. It guards nothing, and keeps nothing.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return daemon.RunDemo(cmd.Context(), address, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&address, "admin-listen", "127.0.0.1:8479", "loopback `address` for the console")
	return cmd
}
