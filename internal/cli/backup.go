package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/internal/operator/backup"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup FILE", Short: "Save what operators and users would miss", Args: cobra.ExactArgs(1),
		Long: "Save the policy history, entries, bans, signing keys, familiar networks and audit trail, from either store.\nOnly you can read the file. It replaces an earlier backup, but no other file.",
	}
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		path := args[0]
		if err := prepareToReplace(path); err != nil {
			return err
		}
		c.progress = cmd.ErrOrStderr()
		saved, err := post[adminapi.Backup](cmd.Context(), &c.client, "backup", struct{}{})
		if err == nil {
			err = atomic.WriteFile(path, bytes.NewReader(saved.File))
		}
		return show(cmd, c.asJSON, map[string]int{"bytes": len(saved.File)}, err, func() {
			cmd.Printf("Wrote %s. It holds the signing keys: keep it secret.\n", plain(path))
		})
	})
}

// prepareToReplace makes an earlier backup private, since the new file takes over its mode.
func prepareToReplace(path string) error {
	existing, err := readBackup(path)
	if os.IsNotExist(err) {
		_, err = os.Stat(filepath.Dir(path))
		return err
	}
	if err == nil && len(existing) > 0 {
		_, err = backup.Decode(existing)
	}
	if err != nil {
		return fmt.Errorf("%s exists and will not be replaced: %w", path, err)
	}
	return os.Chmod(path, 0o600)
}

func readBackup(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	packed, err := io.ReadAll(io.LimitReader(file, backup.MaxSize+1))
	if len(packed) > backup.MaxSize {
		return nil, fmt.Errorf("%s is over %d MiB, which no backup is", path, backup.MaxSize>>20)
	}
	return packed, err
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Add a backup to a daemon's store", Args: cobra.ExactArgs(1),
		Long: "Add a backup to a daemon's store, which may be of the other kind. Nothing is removed, what that store has seen revoked, removed or erased since is left out, and a bad file changes nothing.",
	}
	return adminCommand(cmd, func(cmd *cobra.Command, c *adminClient, args []string) error {
		packed, err := readBackup(args[0])
		if err != nil {
			return err
		}
		c.progress = cmd.ErrOrStderr()
		done, err := post[adminapi.Restored](cmd.Context(), &c.client, "restore", adminapi.Backup{File: packed})
		if err != nil {
			err = fmt.Errorf("%s: %w", args[0], err)
		}
		return show(cmd, c.asJSON, done, err, func() {
			cmd.Printf("Restored the backup of %s UTC, but for what the store had already or has undone since. That left:\nPolicy versions: %d, entries: %d, bans: %d, keys: %d, lists of networks: %d, audit records: %d.\n",
				done.Made.Format(time.DateTime), done.Policies, done.Entries, done.Bans, done.Keys, done.Networks, done.Audit)
		})
	})
}
