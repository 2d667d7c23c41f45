package migrate

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/history"
	"github.com/iplock/iplock/internal/store"
)

// The successes of format 1 were in this many boxes by account, and as many by address.
const (
	boxesOfAKind = 1024
	boxesAtOnce  = 128
)

// adoptStrangers takes the logins from an address that were kept in case it turned out to be suspicious.
func (r run) adoptStrangers(ctx context.Context, scene *plan.Scene, key, address string, changes *edits) error {
	memos, err := r.Store.Notes(ctx, key)
	changes.add(scene.Attempts.Address, address, func(record *attempt.Record) {
		for _, memo := range memos {
			var login struct {
				Typed []byte `json:"a"`
				At    int64  `json:"t"`
			}
			if json.Unmarshal([]byte(memo.Text), &login) != nil {
				continue
			}
			typed := string(login.Typed)
			row := attempt.Row{Step: attempt.Succeeded, Flags: attempt.Unjudged, HeldAs: attempt.Stranger, At: login.At, Typed: typed, Account: r.plan.Account.Text(typed)}
			if string(r.plan.Account.AppendNormalized(nil, typed)) != typed {
				row.Spelling = subject.Hash(login.Typed)
			}
			record.AdoptLogin(row)
		}
	})
	return err
}

// moveHistory takes the successes. The other attempts stay in the boxes that still have the refusals.
func (r run) moveHistory(ctx context.Context) error {
	for _, by := range []string{"a", "i"} {
		var boxes []string
		for n := range boxesOfAKind {
			boxes = append(boxes, "_history:in:"+by+":"+strconv.Itoa(n))
		}
		for some := range slices.Chunk(boxes, boxesAtOnce) {
			if err := r.moveBoxes(ctx, some, by == "a"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r run) moveBoxes(ctx context.Context, boxes []string, byAccount bool) error {
	notes, err := r.Store.Notes(ctx, boxes...)
	if err != nil || len(notes) == 0 {
		return err
	}
	var changes edits
	var known []store.Note
	for _, note := range notes {
		var login history.Attempt
		_ = json.Unmarshal([]byte(note.Text), &login) // or else it has no scene
		scene := r.plan.Scenes[login.Scene]
		client, err := subject.ParseRange(login.Address)
		if scene == nil || scene.Attempts == nil || err != nil {
			continue
		}
		known = append(known, note)
		row := attempt.Row{Step: attempt.Succeeded, HeldAs: attempt.Stranger, At: login.At}
		adopt := func(record *attempt.Record) { record.AdoptLogin(row) }
		if byAccount {
			row.Network = attempt.NetworkOf(client)
			changes.add(scene.Attempts.Account, login.Account, adopt)
		} else {
			row.Account = respell(r.plan, login.Account)
			changes.add(scene.Attempts.Address, login.Address, adopt)
		}
	}
	if err := r.apply(changes); err != nil || !r.drops {
		return err
	}
	return r.Store.PutNotes(ctx, known) // without a life, which removes them
}
