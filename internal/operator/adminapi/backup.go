package adminapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/operator/backup"
	"github.com/iplock/iplock/internal/operator/livepolicy"
	"github.com/iplock/iplock/internal/state/audit"
)

// Backup is the policy history, entries, bans, signing keys, familiar networks and audit trail. Keep it secret.
type Backup struct {
	// File is what iplock backup writes: at most 64 MiB.
	File []byte `json:"file"`
}

// Restored counts what a backup held that has not ended, or been undone, since.
type Restored struct {
	Made     time.Time `json:"made"`
	Policies int       `json:"policies"`
	Entries  int       `json:"entries"`
	Bans     int       `json:"bans"`
	Keys     int       `json:"keys"`
	// Networks counts the lists of familiar networks.
	Networks int `json:"networks"`
	Audit    int `json:"audit"`
}

// Backup reads the store.
func (s *Service) Backup(ctx context.Context) (Backup, error) {
	file, err := backup.Save(ctx, s.node.Core, progressOf(ctx))
	if err != nil {
		return Backup{}, err
	}
	packed, err := file.Encode()
	if err != nil {
		return Backup{}, decision.Invalid("file", "%v", err)
	}
	if err := s.record(ctx, audit.Record{Action: "backup"}); err != nil { // a full store is when a backup is needed most
		s.node.Log.Warn("a backup was made, but is not in the audit trail", "operator", operatorOf(ctx), "error", errors.Unwrap(err))
	}
	return Backup{File: packed}, nil
}

// Restore adds a backup to the store, but for what has been revoked, removed or erased there since, and removes nothing.
// A bad file changes nothing. If the store has a policy history of its own, the backup's latest policy becomes its next version.
func (s *Service) Restore(ctx context.Context, b Backup) (Restored, error) {
	file, err := backup.Decode(b.File)
	if err != nil {
		return Restored{}, decision.Invalid("file", "%v. Nothing was changed", err)
	}
	latest, err := s.latestPolicyOf(file)
	if err != nil {
		return Restored{}, decision.Invalid("file", "its policy cannot be used here: %v. Nothing was changed", err)
	}
	if err := s.versions.Sync(ctx); err != nil {
		return Restored{}, err
	}
	done := Restored{Made: file.Made, Policies: len(file.Policies)}
	own := s.versions.Latest()
	if own.Number > 0 {
		file.Policies = nil
	}
	err = file.Restore(ctx, s.node.Core, func() error {
		if own.Number > 0 && latest.Number > 0 && own.Text != latest.Text {
			if _, err := s.store(ctx, s.nextVersion(ctx, latest.Text, "restored from a backup", own)); err != nil {
				return err
			}
		}
		return s.versions.Sync(ctx)
	}, progressOf(ctx))
	if err != nil {
		return Restored{}, fmt.Errorf("only part of the backup is restored; run it again: %w", err)
	}
	done.Entries = len(file.Entries)
	done.Bans = len(file.Bans)
	done.Keys = len(file.Keys)
	done.Networks = len(file.Networks)
	for _, lines := range file.Audit {
		done.Audit += len(lines)
	}
	return done, s.record(ctx, audit.Record{Action: "restore", Detail: "a backup of " + file.Made.Format(time.RFC3339)})
}

// latestPolicyOf returns the zero version for a backup that has none.
func (s *Service) latestPolicyOf(file *backup.File) (latest livepolicy.Version, err error) {
	for _, record := range file.Policies {
		var version livepolicy.Version
		if err := json.Unmarshal(record.Value, &version); err != nil {
			return latest, err
		}
		if version.Number > latest.Number {
			latest = version
		}
	}
	if latest.Number == 0 {
		return latest, nil
	}
	return latest, s.versions.CheckStored(latest.Text)
}

func progressOf(ctx context.Context) backup.Progress {
	return func(accounts int) { rest.Progress(ctx, fmt.Sprintf("%d accounts so far", accounts)) }
}
