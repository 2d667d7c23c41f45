// Package keyring holds the signing keys that nodes share through their store.
package keyring

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/iplock/iplock/internal/state/mirror"
	"github.com/iplock/iplock/internal/store"
)

const (
	// IDLength is the length of every key's id.
	IDLength = 6

	rotateAfter = 30 * 24 * time.Hour
	// A key outlasts the longest-lived token that it can have signed.
	keyLife = rotateAfter + 367*24*time.Hour
	// spreadTime is more than a new key needs to reach every node.
	spreadTime = 5 * time.Second
)

// Key is one secret.
type Key struct {
	ID      string    `json:"id"`
	Secret  string    `json:"secret"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
}

// Key implements [mirror.Value].
func (k *Key) Key() string { return k.ID }

// Expiry implements [mirror.Value].
func (k *Key) Expiry() *time.Time { return &k.Expires }

// Ring is a node's copy of the keys.
type Ring struct {
	*mirror.Mirror[Key, *Key]
	now func() time.Time
}

// New returns an empty ring.
func New(records store.Records, now func() time.Time) *Ring {
	return &Ring{mirror.New[Key](records, "keys", now, nil), now}
}

func (r *Ring) newestFirst() []*Key {
	return slices.SortedFunc(slices.Values(r.All()), func(a, b *Key) int { return b.Created.Compare(a.Created) })
}

func (r *Ring) fresh() *Key {
	return &Key{ID: rand.Text()[:IDLength], Secret: rand.Text() + rand.Text(), Created: r.now(), Expires: r.now().Add(keyLife)}
}

// Renew follows the store, and adds a key if there is none or the newest is due.
func (r *Ring) Renew(ctx context.Context) error {
	if err := r.Sync(ctx); err != nil {
		return err
	}
	if keys := r.newestFirst(); len(keys) == 0 || r.now().Sub(keys[0].Created) > rotateAfter {
		return r.Put(ctx, r.fresh(), 0)
	}
	return nil
}

// Signing returns the newest key that every node has had time to get.
func (r *Ring) Signing() *Key {
	keys := r.newestFirst()
	if len(keys) == 0 {
		key := r.fresh()
		r.Publish(key, 0)
		return key
	}
	for _, key := range keys {
		if r.now().Sub(key.Created) >= spreadTime {
			return key
		}
	}
	return keys[len(keys)-1]
}

// Rotate adds a key. With revoke, whatever the older ones signed is void.
func (r *Ring) Rotate(ctx context.Context, revoke bool) error {
	err := r.Sync(ctx)
	older := r.All()
	if err == nil {
		err = r.Put(ctx, r.fresh(), 0)
	}
	for _, key := range older {
		if err == nil && revoke {
			err = r.Delete(ctx, key.ID)
		}
	}
	return err
}
