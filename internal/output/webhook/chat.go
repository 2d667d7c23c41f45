package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/iplock/iplock/internal/base/pace"
	"github.com/iplock/iplock/internal/events"
)

// chatFormat makes the query and the body of one message. The secret may be empty.
type chatFormat func(text string, secret []byte, now time.Time) (query url.Values, body []byte)

var chatFormats = map[string]chatFormat{"slack": slack, "dingtalk": dingTalk, "feishu": feishu}

func encode[T any](message T) []byte {
	body, _ := json.Marshal(message) // plain data always encodes
	return body
}

func slack(text string, _ []byte, _ time.Time) (url.Values, []byte) {
	return nil, encode(struct {
		Text        string `json:"text"`
		Markdown    bool   `json:"mrkdwn"`
		UnfurlLinks bool   `json:"unfurl_links"`
	}{Text: text})
}

func dingTalk(text string, secret []byte, now time.Time) (query url.Values, body []byte) {
	if len(secret) > 0 {
		stamp := strconv.FormatInt(now.UnixMilli(), 10)
		query = url.Values{"timestamp": {stamp}, "sign": {signature(secret, stamp+"\n"+string(secret))}}
	}
	return query, encode(struct {
		Type string            `json:"msgtype"`
		Text map[string]string `json:"text"`
	}{"text", map[string]string{"content": text}})
}

func feishu(text string, secret []byte, now time.Time) (url.Values, []byte) {
	message := struct {
		Type      string            `json:"msg_type"`
		Content   map[string]string `json:"content"`
		Timestamp string            `json:"timestamp,omitempty"`
		Sign      string            `json:"sign,omitempty"`
	}{Type: "text", Content: map[string]string{"text": text}}
	if len(secret) > 0 {
		message.Timestamp = strconv.FormatInt(now.Unix(), 10)
		message.Sign = signature([]byte(message.Timestamp+"\n"+string(secret)), "") // the key is all that Feishu signs
	}
	return nil, encode(message)
}

func signature(key []byte, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// checkChatAnswer finds the errors that DingTalk and Feishu send with the status 200.
func checkChatAnswer(body io.Reader) error {
	var answer struct{ Errcode, Code int }
	_ = json.NewDecoder(io.LimitReader(body, 4096)).Decode(&answer) // Slack answers in plain text
	if answer.Errcode != 0 || answer.Code != 0 {
		return fmt.Errorf("it answered with the error code %d", answer.Errcode+answer.Code)
	}
	return nil
}

// The pause after a message doubles while events keep coming, so that a flood takes a few messages.
const (
	gathering    = 2 * time.Second
	firstPause   = 30 * time.Second
	longestPause = 15 * time.Minute
)

// chat sums events up for people.
type chat struct {
	*sender
	format chatFormat

	mu      sync.Mutex
	pending digest
	// sending is set while a goroutine is at work, and urgent has a signal if it should not wait its pause out.
	sending bool
	urgent  chan struct{}
}

func (c *chat) take(ctx context.Context, batch []events.Event) {
	c.mu.Lock()
	for _, event := range batch {
		if isNews := c.pending.add(event.Record(c.node.Name)); isNews {
			select {
			case c.urgent <- struct{}{}:
			default:
			}
		}
	}
	if !c.sending {
		c.sending = true
		go c.keepSending(ctx)
	}
	c.mu.Unlock()
}

func (c *chat) keepSending(ctx context.Context) {
	pace.Sleep(ctx, gathering, nil)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		c.mu.Lock()
		due := c.pending
		c.pending = digest{}
		c.sending = due.total > 0
		select {
		case <-c.urgent:
		default:
		}
		c.mu.Unlock()
		if due.total == 0 {
			return
		}
		text := due.text(c.node.Name)
		c.send(ctx, due.total, func() *http.Request {
			query, body := c.format(text, c.secret, time.Now())
			return c.request(query, body)
		})
		pace.Sleep(ctx, firstPause, nil)
		pace.Sleep(ctx, pause-firstPause, c.urgent)
	}
}
