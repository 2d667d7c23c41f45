package attempt

import (
	"fmt"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/policy"
)

func TestClassify(t *testing.T) {
	settings := policy.SharedExits{Accounts: 3, StuffingAccounts: 8, TargetedFailures: 6, TargetedAccounts: 2}.WithDefaults()
	for name, c := range map[string]struct {
		loggedIn, failedOn, failures int
		flags                        Flags
		class                        Class
		suspicious                   bool
	}{
		"a household":                       {loggedIn: 3},
		"an office":                         {loggedIn: 4, class: Shared},
		"an office's typos":                 {loggedIn: 4, failedOn: 5, failures: 5, flags: AtSharedExit, class: Shared},
		"a list of pairs":                   {loggedIn: 2, failedOn: 5, failures: 5, suspicious: true},
		"a list of pairs at a shared exit":  {loggedIn: 1, failedOn: 8, failures: 8, flags: AtSharedExit, class: Stuffing, suspicious: true},
		"one account at a shared exit":      {loggedIn: 4, failedOn: 1, failures: 6, flags: AtSharedExit, class: Targeted},
		"two accounts at a shared exit":     {loggedIn: 4, failedOn: 2, failures: 6, flags: AtSharedExit, class: Targeted},
		"one old password at a shared exit": {loggedIn: 4, failedOn: 1, failures: 9, flags: AtSharedExit | Repeat, class: Shared},
	} {
		b := newBook(&Kind{IsAddress: true})
		for i := range c.loggedIn {
			b.append(Row{Step: Succeeded, Flags: Alone | Unjudged, HeldAs: Stranger, ID: uint64(1 + i), Account: fmt.Sprint("staff", i)})
		}
		r := b.read()
		for i := range c.failures {
			b.rewrite()
			r = b.append(Row{Step: Failed, Flags: Alone | c.flags, ID: uint64(100 + i), Account: fmt.Sprint("user", i%c.failedOn)})
		}
		found := r.Classify(settings)
		expect.Equal(t, name+": class", found.Class, c.class)
		expect.Equal(t, name+": suspicious", found.Suspicion != "", c.suspicious)
		expect.Equal(t, name+": strangers' logins", len(r.TakeUnjudged()), c.loggedIn)
		expect.Equal(t, name+": those taken again", len(r.TakeUnjudged()), 0)
	}
}
