package backup

import (
	"fmt"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/state/audit"
)

func TestARestoreLeavesOutJustTheBansThatWereLifted(t *testing.T) {
	const client, network = "192.0.2.7", "192.0.2.0/24"
	for _, c := range []struct {
		unban       audit.Record
		scene, rule string
		wasLifted   bool
	}{
		{audit.Record{Subject: client, Detail: audit.OperatorsBan}, "", "", true},
		{audit.Record{Subject: client, Detail: audit.OperatorsBan}, "login", "", true},
		{audit.Record{Subject: client, Detail: audit.OperatorsBan, Scene: "login"}, "login", "", true},
		{audit.Record{Subject: client, Detail: audit.OperatorsBan, Scene: "login"}, "api", "", false},
		{audit.Record{Subject: client, Detail: audit.OperatorsBan, Scene: "login"}, "login", "ip", false},
		{audit.Record{Subject: network, Detail: audit.OperatorsBan}, "", "", false},
		{audit.Record{Subject: network, Scene: "login", Rule: "ip"}, "login", "ip", false},
		{audit.Record{Subject: network}, "", "", true},
		{audit.Record{Subject: network}, "login", "ip", true},
	} {
		undone := &undoings{actions: map[string]map[string][]audit.Record{}}
		c.unban.Action = "unban"
		undone.addAction(c.unban)
		what := fmt.Sprintf("the client's ban in %q by %q, after %+v", c.scene, c.rule, c.unban)
		expect.Equal(t, what, undone.isUnbanned(client, c.scene, c.rule), c.wasLifted)
	}
}
