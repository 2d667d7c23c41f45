// Package entries keeps what is said about subjects outside the rules, in every
// node's memory, so that judging it costs no round trip.
package entries

import (
	"encoding/json"
	"net/netip"
	"time"

	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/internal/subject"
)

// Effect is what an entry does.
type Effect string

// The effects. They are part of the stored format.
const (
	SiteBan Effect = "site_ban" // a rule's ban with ban_scope all
)

// Entry is one statement about an address, a range, or "name:value".
type Entry struct {
	Effect  Effect    `json:"effect"`
	Subject string    `json:"subject"`
	Scene   string    `json:"scene,omitempty"`
	Rule    string    `json:"rule,omitempty"`
	Created time.Time `json:"created"`
	// Expires is zero for a permanent entry. In the store it is the record's TTL, so that clocks need not agree.
	Expires time.Time `json:"expires,omitzero"`
}

// Key names the entry: a later one with the same key replaces it.
func (e *Entry) Key() string { return string(e.Effect) + " " + e.Subject }

// Range is the zero prefix if the subject is no address.
func (e *Entry) Range() netip.Prefix {
	prefix, _ := subject.ParseRange(e.Subject)
	return prefix
}

func (e *Entry) liveAt(now time.Time) bool { return e.Expires.IsZero() || now.Before(e.Expires) }

func (e *Entry) item(now time.Time, revision int64) (store.Item, error) {
	stored, item := *e, store.Item{Key: e.Key(), Revision: revision}
	if !e.Expires.IsZero() {
		stored.Expires, item.TTL = time.Time{}, max(e.Expires.Sub(now), time.Millisecond)
	}
	value, err := json.Marshal(stored)
	item.Value = string(value)
	return item, err
}

// fromItem returns nil for a deletion, and for a record that is not an entry.
func fromItem(item store.Item, now time.Time) *Entry {
	var e Entry
	if json.Unmarshal([]byte(item.Value), &e) != nil || e.Key() != item.Key {
		return nil
	}
	if item.TTL > 0 {
		e.Expires = now.Add(item.TTL)
	}
	return &e
}
