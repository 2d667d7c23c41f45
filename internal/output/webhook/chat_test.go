package webhook

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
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
