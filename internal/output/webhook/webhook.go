// Package webhook posts bans, operators' actions and outages to a URL, signed as Standard Webhooks are, or summed up for a chat.
package webhook

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/fetch"
	"github.com/iplock/iplock/internal/base/pace"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/state/audit"
)

// pauses come before each further try of a delivery. After the last it is dropped and counted.
var pauses = []time.Duration{time.Second, 5 * time.Second, 25 * time.Second}

// maxAskedPause bounds a Retry-After, since later events wait meanwhile.
const maxAskedPause = 5 * time.Minute

type sender struct {
	node   *node.Node
	url    string
	secret []byte
	client *http.Client
	isChat bool
}

// Start sends the engine's events until it is closed. The format is json, or that of a chat.
func Start(n *node.Node, address, format, secret string) error {
	if target, err := url.Parse(address); err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return errors.New("--webhook is not an http or https URL")
	}
	s := &sender{node: n, url: address, isChat: chatFormats[format] != nil, secret: []byte(secret), client: &http.Client{
		Timeout: 10 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if chatFormats[format] != nil {
		c := &chat{sender: s, format: chatFormats[format], urgent: make(chan struct{}, 1)}
		n.Events.SubscribeBatches(c.take, append([]events.Kind{events.Operator}, events.Notable...)...)
		return nil
	}
	if format != "json" {
		return fmt.Errorf("--webhook-format %q is not json, slack, dingtalk or feishu", format)
	}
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
	body := encode(message)
	id := "msg_" + rand.Text()
	s.send(ctx, len(batch), func() *http.Request {
		now := strconv.FormatInt(time.Now().Unix(), 10)
		req := s.request(nil, body)
		req.Header.Set("Webhook-Id", id)
		req.Header.Set("Webhook-Timestamp", now)
		req.Header.Set("Webhook-Signature", "v1,"+signature(s.secret, id+"."+now+"."+string(body)))
		return req
	})
}

func (s *sender) request(query url.Values, body []byte) *http.Request {
	req, _ := http.NewRequest(http.MethodPost, s.url, bytes.NewReader(body)) // Start has checked the URL
	req.Header.Set("Content-Type", "application/json")
	if len(query) > 0 {
		req.URL.RawQuery = strings.TrimPrefix(req.URL.RawQuery+"&"+query.Encode(), "&")
	}
	return req
}

// send makes the request anew for each try, since its signature has the time in it.
func (s *sender) send(ctx context.Context, count int, request func() *http.Request) {
	asked, err := s.post(request())
	for _, pause := range pauses {
		if err == nil || ctx.Err() != nil {
			break
		}
		pace.Sleep(ctx, max(pause, asked), nil)
		asked, err = s.post(request())
	}
	if err != nil {
		s.node.Stats.DroppedEvents.Add(int64(count))
		s.node.Log.Warn("the webhook did not take its events", "events", count, "error", err)
	}
}

// post also returns the pause that the receiver asked for.
func (s *sender) post(req *http.Request) (time.Duration, error) {
	resp, err := s.client.Do(req)
	if err != nil {
		return 0, errors.Unwrap(err) // without the URL, which often holds a secret
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fetch.RetryAfter(resp.Header, maxAskedPause), fmt.Errorf("it answered %d", resp.StatusCode)
	}
	if s.isChat {
		return 0, checkChatAnswer(resp.Body)
	}
	return 0, nil
}
