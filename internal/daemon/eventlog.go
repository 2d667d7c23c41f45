package daemon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/node"
)

// eventLine is a line of the event log.
type eventLine struct {
	Time        time.Time         `json:"time"`
	IP          netip.Addr        `json:"ip"`
	Account     string            `json:"account"`
	Outcome     decision.Outcome  `json:"outcome,omitempty"`
	Call        events.Kind       `json:"call,omitempty"`
	Scene       string            `json:"scene"`
	Attrs       map[string]string `json:"attrs,omitempty"`
	Device      uint64            `json:"device_id,omitempty,string"`
	Solved      bool              `json:"challenge_passed,omitempty"`
	Fingerprint string            `json:"password_fingerprint,omitempty"`
}

func lineOf(event *events.Event) eventLine {
	line := eventLine{
		Time: event.Time.UTC(), IP: cmp.Or(event.IP, clientip.Unknown), Account: event.Account, Outcome: event.Outcome, Scene: event.Scene,
		Attrs: event.Attrs, Device: event.Device, Solved: event.Solved, Fingerprint: event.Guess,
	}
	if event.Kind != events.Settled {
		line.Call = event.Kind
	}
	return line
}

// startEventLog appends settled attempts, resets and trusts to a file, in the form that replay and tune read.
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
			_ = json.NewEncoder(&lines).Encode(lineOf(&event)) // plain data, into memory
		}
		err := appendTo(path, lines.Bytes())
		if err != nil {
			n.Stats.DroppedEvents.Add(int64(len(batch)))
		}
		if err != nil && !failing {
			n.Log.Error("the event log cannot be written", "error", err)
		}
		failing = err != nil
	}, events.Settled, events.Reset, events.Trust)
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
