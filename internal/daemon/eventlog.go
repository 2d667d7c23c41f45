package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/node"
)

// startEventLog appends settled attempts to a file, in the form that replay and tune read.
func startEventLog(n *node.Node, path string, fingerprints bool) error {
	if err := appendTo(path, nil); err != nil {
		return fmt.Errorf("--event-log: %w", err)
	}
	failing := false
	n.Events.SubscribeBatches(func(_ context.Context, batch []events.Event) {
		var lines bytes.Buffer
		for _, event := range batch {
			if !fingerprints {
				event.Guess = ""
			}
			_ = json.NewEncoder(&lines).Encode(struct { // plain data, into memory
				Time        time.Time        `json:"time"`
				IP          netip.Addr       `json:"ip"`
				Account     string           `json:"account"`
				Outcome     decision.Outcome `json:"outcome"`
				Scene       string           `json:"scene"`
				Fingerprint string           `json:"password_fingerprint,omitempty"`
			}{event.Time.UTC(), event.IP, event.Account, event.Outcome, event.Scene, event.Guess})
		}
		err := appendTo(path, lines.Bytes())
		if err != nil {
			n.Stats.DroppedEvents.Add(int64(len(batch)))
		}
		if err != nil && !failing {
			n.Log.Error("the event log cannot be written", "error", err)
		}
		failing = err != nil
	}, events.Settled)
	return nil
}

// appendTo opens the file each time, so that it can be rotated.
func appendTo(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
