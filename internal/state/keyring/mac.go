package keyring

import (
	"crypto/hmac"
	"crypto/sha256"
	"hash"
	"sync"
)

// keyedHash is kept between uses, since setting one up costs more than signing a short text.
type keyedHash struct {
	secret string
	hash.Hash
	buffer []byte
}

var keyedHashes = sync.Pool{New: func() any { return new(keyedHash) }}

// MAC returns the HMAC-SHA256 of the parts, joined.
func (k *Key) MAC(parts ...string) [sha256.Size]byte {
	h, _ := keyedHashes.Get().(*keyedHash)
	defer keyedHashes.Put(h)
	if h.Hash == nil || h.secret != k.Secret {
		h.secret = k.Secret
		h.Hash = hmac.New(sha256.New, []byte(k.Secret))
	}
	h.Reset()
	for _, part := range parts {
		h.buffer = append(h.buffer[:0], part...)
		h.Write(h.buffer)
		clear(h.buffer) // a part may be a password's fingerprint
	}
	h.buffer = h.Sum(h.buffer[:0])
	return [sha256.Size]byte(h.buffer)
}
