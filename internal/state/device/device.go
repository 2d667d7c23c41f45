// Package device makes and reads the tokens by which a device that has logged in is known again.
package device

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/binary"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/state/keyring"
)

// A token is the key's id, the device's id, the time of issue, and a signature.
const (
	idAt        = keyring.IDLength
	issuedAt    = idAt + 8
	signatureAt = issuedAt + 8
	size        = signatureAt + 17 // a multiple of 3, so that no two texts are the same token
)

// A browser keeps the tokens of up to maxKept accounts in one value, joined by separator.
const (
	maxKept   = 5
	separator = "."
)

var encoding = base64.RawURLEncoding

// Device is what a token says.
type Device struct {
	ID     uint64
	Issued time.Time
}

// Token signs the device for one scene and one spelling of an account.
func (d Device) Token(key *keyring.Key, scene, account string) string {
	claim := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte(key.ID), d.ID), uint64(d.Issued.UnixMilli()))
	return encoding.EncodeToString(append(claim, sign(key, claim, scene, account)...))
}

func sign(key *keyring.Key, claim []byte, scene, account string) []byte {
	mac := key.MAC(string(claim), "device ", scene, " ", account)
	return mac[:size-signatureAt]
}

func split(tokens string) (decoded [][]byte) {
	for _, text := range strings.SplitN(tokens, separator, maxKept+1) {
		if len(text) != encoding.EncodedLen(size) {
			continue
		}
		if token, err := encoding.DecodeString(text); err == nil && len(token) == size {
			decoded = append(decoded, token)
		}
	}
	return decoded
}

// Find returns the device of the first token that was signed for the scene and the account.
func Find(keys *keyring.Ring, tokens, scene, account string) (Device, bool) {
	for _, token := range split(tokens) {
		if key := keys.Get(string(token[:idAt])); key != nil && hmac.Equal(token[signatureAt:], sign(key, token[:signatureAt], scene, account)) {
			return Device{ID: binary.BigEndian.Uint64(token[idAt:]), Issued: time.UnixMilli(int64(binary.BigEndian.Uint64(token[issuedAt:])))}, true
		}
	}
	return Device{}, false
}

// Keep adds a token to those that a browser holds, in place of the one that it renews.
func Keep(held, token string) string {
	kept, seen := []string{}, map[string]bool{}
	for _, t := range append(split(token), split(held)...) {
		if id := string(t[idAt:issuedAt]); !seen[id] && len(kept) < maxKept {
			kept = append(kept, encoding.EncodeToString(t))
			seen[id] = true
		}
	}
	return strings.Join(kept, separator)
}
