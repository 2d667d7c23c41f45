package engine

import (
	"time"

	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/entries"
	"github.com/iplock/iplock/policy"
)

// RevocationLife is longer than any policy lets a token live, so that raising a scene's lifetime brings none back.
const RevocationLife = 367 * 24 * time.Hour

// revocation is the entry that voids an account's earlier tokens: in one tenant or, without a home, in all.
func revocation(scene *plan.Scene, who *subjects) entries.Entry {
	entry := entries.Entry{Effect: entries.Revoked, Subject: policy.ByAccount + ":" + who.Account, Scene: scene.Name}
	if who.Home != who.Account {
		entry.Rule = who.Home
	}
	return entry
}

// lastRevocation returns when the account's devices were last revoked, or the zero time.
func (e *Engine) lastRevocation(scene *plan.Scene, who *subjects) (last time.Time) {
	wanted := revocation(scene, who)
	if entry := e.Entries.Get(wanted.Key()); entry != nil {
		last = entry.Created
	}
	if wanted.Rule == "" {
		return last
	}
	if everywhere := e.lastRevocation(scene, &subjects{Account: who.Account}); everywhere.After(last) {
		return everywhere
	}
	return last
}

// afterRevocation returns now or, if that is later, just after the last revocation: its node's clock may be ahead.
func (e *Engine) afterRevocation(scene *plan.Scene, who *subjects) time.Time {
	now := e.Now()
	if justAfter := e.lastRevocation(scene, who).Add(time.Millisecond); justAfter.After(now) {
		return justAfter
	}
	return now
}

func (e *Engine) newRevocation(scene *plan.Scene, who *subjects) entries.Entry {
	entry := revocation(scene, who)
	entry.Created = e.afterRevocation(scene, who)
	entry.Expires = entry.Created.Add(RevocationLife)
	return entry
}

// beganBeforeReset reports whether the attempt's password may be one that has been replaced since.
func (e *Engine) beganBeforeReset(scene *plan.Scene, t *Ticket) bool {
	return !time.UnixMilli(t.Issued).After(e.lastRevocation(scene, &t.Subjects))
}
