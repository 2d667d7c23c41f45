package engine

import (
	"encoding/binary"
	"encoding/hex"
	"time"

	"github.com/iplock/iplock/internal/attempt"
	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/device"
	"github.com/iplock/iplock/policy"
)

// A digest has 24 bits under the nodes' key, and a marker bit. That tells a repeat
// from a new guess, and is too short to be sure of a password by itself.
const digestBits = 24

// identify returns the call's client as records know it: its network, device, spelling and guess.
func (e *Engine) identify(c *call, scene *plan.Scene, who *subjects) attempt.Client {
	c.guess = e.digest(c.req.PasswordFingerprint)
	client := attempt.Client{Network: attempt.NetworkOf(c.plan.ClientOf(c.req.IP)), Guess: c.guess}
	typed, _ := c.typed(&c.plan.Account)
	if counted, _ := c.read(&c.plan.Account); string(counted) != typed {
		client.Spelling = subject.Hash([]byte(typed))
	}
	if c.req.DeviceToken != "" && scene.Attempts.DeviceLife > 0 {
		client.Device = e.findDevice(c.req.DeviceToken, scene, typed, who)
	}
	return client
}

func (e *Engine) digest(fingerprint string) attempt.Digest {
	if fingerprint == "" {
		return 0
	}
	key := e.DigestKey
	if key == nil {
		key = e.Keys.Signing()
	}
	mac := key.MAC("guess ", fingerprint)
	return attempt.Digest(binary.BigEndian.Uint32(mac[:])>>(32-digestBits) | 1<<digestBits)
}

func appendDigest(text []byte, d attempt.Digest) []byte {
	if d == 0 {
		return text
	}
	return hex.AppendEncode(text, []byte{byte(d >> 16), byte(d >> 8), byte(d)})
}

// countsByDigest reports whether the rule counts by guess, and no attribute has taken that name.
func (c *call) countsByDigest(rule *plan.Rule) bool {
	if !rule.NamesGuess {
		return false
	}
	field := c.plan.Fields[policy.ByGuess]
	typed, _ := c.typed(field)
	return field.IsGuess && typed == ""
}

// hasOwnAddress is false where the address is a proxy's, or unknown, and so every client's.
func (c *call) hasOwnAddress() bool {
	return c.req.IP.IsValid() && c.req.IP != clientip.Unknown && !c.plan.Resolver.Trusts(c.req.IP)
}

// subjects name a login's records, as they are written in keys. One is empty if the request lacks its values.
type subjects struct {
	Account string `json:"account,omitempty"`
	Home    string `json:"home,omitempty"`
	Address string `json:"address,omitempty"`
}

func (c *call) subjectsIn(attempts *plan.Attempts) subjects {
	text := func(kind *plan.RecordKind) string {
		start := len(c.keys)
		values, _ := c.appendValues(kind.By) // the rules report a bad value
		c.keys = c.keys[:start]
		return string(values)
	}
	who := subjects{Account: text(attempts.Account), Address: text(attempts.Address)}
	who.Home = who.Account
	if attempts.HasTenants() {
		who.Home = text(attempts.Home)
	}
	return who
}

// realm is what a device token is signed for beside the account: the scene and, if there are tenants, the account's home.
func (s *subjects) realm(scene *plan.Scene) string {
	if s.Home == "" || s.Home == s.Account {
		return scene.Name
	}
	return scene.Name + ":" + s.Home
}

// findDevice returns the id in a token, or 0 if none is good.
func (e *Engine) findDevice(tokens string, scene *plan.Scene, typed string, who *subjects) uint64 {
	known, signed := device.Find(e.Keys, tokens, who.realm(scene), typed)
	if !signed && scene.Attempts.HasTenants() { // it may have been given out before the scene had them
		known, signed = device.Find(e.Keys, tokens, scene.Name, typed)
	}
	expired := e.Now().Sub(known.Issued) > scene.Attempts.DeviceLife
	if !signed || expired || !known.Issued.After(e.lastRevocation(scene, who)) {
		return 0
	}
	return known.ID
}

// deviceToken is what a success earns.
func (e *Engine) deviceToken(scene *plan.Scene, t *Ticket) string {
	if scene.Attempts.DeviceLife == 0 || t.Issued == 0 {
		return ""
	}
	// The token dates from when the attempt began, so that a revocation since then voids it.
	known := device.Device{ID: t.NextDevice, Issued: time.UnixMilli(t.Issued)}
	return known.Token(e.Keys.Signing(), t.Subjects.realm(scene), string(t.Account))
}
