// Package sessions makes the console's cookies. A cookie is signed with its operator's token, so it is good on
// every node that has that token, also while the store is down, and void once the token is replaced.
package sessions

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/state/mirror"
	"github.com/iplock/iplock/internal/store"
)

// Life is how long a session lasts.
const Life = 12 * time.Hour

// Sessions is safe for concurrent use.
type Sessions struct {
	core    *node.Core
	ended   *mirror.Mirror[ended, *ended]
	syncing rate.Sometimes
}

// ended is a session that was signed out of. Its JSON is a stored format.
type ended struct {
	ID      string    `json:"id"`
	Expires time.Time `json:"expires,omitzero"`
}

func (e *ended) Key() string        { return e.ID }
func (e *ended) Expiry() *time.Time { return &e.Expires }

// New does no work until a cookie is shown.
func New(core *node.Core) *Sessions {
	return &Sessions{core: core, ended: mirror.New[ended](core.Store, "sessions", time.Now, nil), syncing: rate.Sometimes{Interval: time.Second}}
}

func sign(secret []byte, claim string) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte("session " + claim))
	return claim + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// Begin returns a cookie's value.
func (*Sessions) Begin(secret []byte) string {
	return sign(secret, fmt.Sprintf("%s.%d", rand.Text(), time.Now().Add(Life).Unix()))
}

// IsOpen reports whether the cookie was signed with the secret, and has neither run out nor been ended.
func (s *Sessions) IsOpen(ctx context.Context, cookie string, secret []byte) bool {
	id, rest, _ := strings.Cut(cookie, ".")
	end, _, _ := strings.Cut(rest, ".")
	expires, _ := strconv.ParseInt(end, 10, 64)
	if !hmac.Equal([]byte(cookie), []byte(sign(secret, id+"."+end))) || time.Now().Unix() >= expires {
		return false
	}
	s.syncing.Do(func() { s.sync(ctx) })
	return s.ended.Get(id) == nil
}

// End is for a cookie that is open. It holds on every node within a second of the store having it.
func (s *Sessions) End(ctx context.Context, cookie string) {
	id, _, _ := strings.Cut(cookie, ".")
	s.ended.Publish(&ended{ID: id, Expires: time.Now().Add(Life)}, store.AnyRevision)
	s.sync(ctx)
}

func (s *Sessions) sync(ctx context.Context) {
	if s.core.Outage() == nil {
		_ = s.ended.Sync(context.WithoutCancel(ctx)) // the next one makes up for it
	}
}
