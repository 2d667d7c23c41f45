package webhook

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/state/audit"
)

func TestAFloodIsOneLineThatMentionsNobody(t *testing.T) {
	var d digest
	for i := range 10_000 {
		d.add(audit.Record{Action: "ban", Scene: "login", Rule: "account", Subject: fmt.Sprint("account:<!channel>@all", i)})
	}
	d.add(audit.Record{Action: "unban", Operator: "ops", Reason: `<at user_id="all">` + "\n[x](https://a.example)"})
	text := d.text("node")
	expect.Contains(t, text, "Banned (login/account), 10000 times", "and others", "ops did unban")
	expect.Equal(t, "lines", strings.Count(text, "\n"), 2)
	expect.Equal(t, "markup in "+text, strings.ContainsAny(text, "<>@[") || strings.Contains(text, "://"), false)
}

func TestTheChatsGetTheirOwnFormats(t *testing.T) {
	for name, want := range map[string]string{
		"slack":    `{"text":"hi","mrkdwn":false,"unfurl_links":false}`,
		"dingtalk": `{"msgtype":"text","text":{"content":"hi"}}`,
		"feishu":   `{"msg_type":"text","content":{"text":"hi"}}`,
	} {
		_, body := chatFormats[name]("hi", nil, time.Time{})
		expect.Equal(t, name, string(body), want)
	}
	expect.Contains(t, fmt.Sprint(checkChatAnswer(strings.NewReader(`{"errcode":310000}`))), "310000")
	expect.NoError(t, checkChatAnswer(strings.NewReader("ok")))
}

func TestTheChatsGetTheirOwnSignatures(t *testing.T) {
	secret, now := []byte("SECret"), time.Unix(1896091200, 0)
	query, _ := dingTalk("hi", secret, now)
	expect.Equal(t, "DingTalk", query.Get("timestamp")+" "+query.Get("sign"), "1896091200000 +5SmTo9KYS0ZPe2Dgnz+Q9XcdO0rP5xYe1BYUj4j/7k=")
	_, body := feishu("hi", secret, now)
	expect.Contains(t, string(body), `"timestamp":"1896091200","sign":"/CVZLRNMlJnkM81nxfdHidlBQBjHbUOxfVELrafiDDM="`)
}

// room keeps the messages that are posted to it.
type room struct {
	mu       sync.Mutex
	messages []string
}

func (r *room) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(req.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.messages = append(r.messages, string(body))
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
}

func TestAnHourOfBansTakesAFewMessagesAndLosesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := new(room)
		s := &sender{node: &node.Node{Name: "node"}, url: "http://127.0.0.1", client: &http.Client{Transport: r}}
		c := &chat{sender: s, format: slack, urgent: make(chan struct{}, 1)}
		for i := range 3600 {
			c.take(t.Context(), []events.Event{{Kind: events.Ban, Scene: "login", Rule: "ip", Subject: fmt.Sprint("account:", i)}})
			time.Sleep(time.Second)
		}
		time.Sleep(time.Hour)
		r.mu.Lock()
		defer r.mu.Unlock()
		told := 0
		for _, found := range regexp.MustCompile(`(\d+) times`).FindAllStringSubmatch(fmt.Sprint(r.messages), -1) {
			times, _ := strconv.Atoi(found[1])
			told += times
		}
		expect.Equal(t, "messages, and the bans in them", fmt.Sprint(len(r.messages), told), "9 3600")
	})
}
