// Package webhook posts bans, operators' actions and outages to a URL, signed as Standard Webhooks are.
package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/state/audit"
)

// pauses come before each try of a delivery. After the last it is dropped and counted.
var pauses = []time.Duration{0, time.Second, 5 * time.Second, 25 * time.Second}

// maxAskedPause bounds a Retry-After, since later events wait meanwhile.
const maxAskedPause = 5 * time.Minute

type sender struct {
	node   *node.Node
	url    string
	secret []byte
	client *http.Client
}

// Start sends the engine's events until it is closed.
func Start(n *node.Node, address, secret string) error {
	if target, err := url.Parse(address); err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return errors.New("--webhook is not an http or https URL")
	}
	s := &sender{node: n, url: address, secret: []byte(secret), client: &http.Client{
		Timeout: 10 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if encoded, ok := strings.CutPrefix(secret, "whsec_"); ok {
		var err error
		if s.secret, err = base64.StdEncoding.DecodeString(encoded); err != nil {
			return errors.New("IPLOCK_WEBHOOK_SECRET starts with whsec_, but the rest is not base64")
		}
	}
	if len(s.secret) == 0 {
		return errors.New("--webhook needs IPLOCK_WEBHOOK_SECRET, to sign with: any text, or whsec_ and base64")
	}
	n.Events.SubscribeBatches(s.deliver, append([]events.Kind{events.Reset, events.Trust}, events.Notable...)...)
	n.Events.SubscribeBatches(s.deliver, events.Operator) // apart, so that a flood of bans drops none of these
	return nil
}

func (s *sender) deliver(ctx context.Context, batch []events.Event) {
	var message struct {
		Events []audit.Record `json:"events"`
	}
	for _, event := range batch {
		message.Events = append(message.Events, event.Record(s.node.Name))
	}
	body, err := json.Marshal(message)
	id := "msg_" + rand.Text()
	var asked time.Duration
	for i := 0; i == 0 || i < len(pauses) && err != nil && ctx.Err() == nil; i++ {
		select {
		case <-ctx.Done():
		case <-time.After(max(pauses[i], asked)):
		}
		asked, err = s.post(id, body)
	}
	if err != nil {
		s.node.Stats.DroppedEvents.Add(int64(len(batch)))
		s.node.Log.Warn("the webhook did not take its events", "events", len(batch), "error", err)
	}
}

// post also returns the pause that the receiver asked for.
func (s *sender) post(id string, body []byte) (time.Duration, error) {
	now := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, s.secret)
	fmt.Fprintf(mac, "%s.%s.%s", id, now, body)
	req, _ := http.NewRequest(http.MethodPost, s.url, bytes.NewReader(body)) // Start has checked the URL
	req.Header = http.Header{
		"Content-Type": {"application/json"}, "Webhook-Id": {id}, "Webhook-Timestamp": {now},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return 0, errors.Unwrap(err) // without the URL, which often holds a secret
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return retryAfter(resp.Header.Get("Retry-After")), fmt.Errorf("it answered %d", resp.StatusCode)
	}
	return 0, nil
}

func retryAfter(header string) time.Duration {
	if at, err := http.ParseTime(header); err == nil {
		return min(time.Until(at), maxAskedPause)
	}
	seconds, _ := strconv.ParseInt(header, 10, 32) // no number asks for nothing
	return min(time.Duration(seconds)*time.Second, maxAskedPause)
}
