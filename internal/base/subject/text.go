package subject

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Separator stands between the parts of a combined subject. [AppendText] never writes it.
const Separator = ','

const (
	maxText      = 96
	keptOfLong   = 24
	digestLength = 16
)

// AppendText writes a value as it appears in a key: percent-encoded and, if it
// is long, cut and followed by "#" and a hash. Of a secret only the hash is written.
func AppendText(b, value []byte, secret bool) []byte {
	start := len(b)
	if !secret {
		b = appendEscaped(b, value[:min(len(value), maxText+1)])
		if len(b)-start <= maxText {
			return b
		}
		b = b[:start+keptOfLong]
	}
	digest := DigestOf(value)
	return hex.AppendEncode(append(b, '#'), digest[:])
}

// Digest is the start of a value's SHA-256, as keys have it.
type Digest [digestLength]byte

// DigestOf takes a normalised value.
func DigestOf(value []byte) Digest {
	sum := sha256.Sum256(value)
	return Digest(sum[:])
}

// DigestOfText is [DigestOf] the value that [AppendText] has written.
func DigestOfText(text string) Digest {
	_, hash, _ := strings.Cut(text, "#")
	if sum, _ := hex.DecodeString(hash); len(sum) == digestLength {
		return Digest(sum)
	}
	value, _ := url.PathUnescape(text) // it was escaped here
	return DigestOf([]byte(value))
}

func appendEscaped(b, value []byte) []byte {
	const hexDigits = "0123456789ABCDEF"
	for _, c := range value {
		switch {
		case c >= 'a' && c <= 'z', c >= 'A' && c <= 'Z', c >= '0' && c <= '9',
			c == '.', c == '_', c == '@', c == '+', c == '-', c == '/':
			b = append(b, c)
		default:
			b = append(b, '%', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return b
}

// Hash is the same on every node, and never 0.
func Hash(value []byte) uint64 {
	sum := sha256.Sum256(value)
	return max(1, binary.BigEndian.Uint64(sum[:]))
}

// Readable undoes a subject's percent-encoding, unless that would hide something or could not be typed back.
func Readable(subject string) string {
	decoded, err := url.PathUnescape(subject)
	isHidden := func(r rune) bool { return !strconv.IsPrint(r) || r == '#' || r == '%' }
	if err != nil || !utf8.ValidString(decoded) || strings.ContainsFunc(decoded, isHidden) {
		return subject
	}
	return decoded
}

// SearchTexts returns how keys can have a normalised value, or a part of one, in lower case.
// Of a long value a key has only the start.
func SearchTexts(value []byte) []string {
	whole := strings.ToLower(string(appendEscaped(nil, value)))
	if len(whole) <= keptOfLong {
		return []string{whole}
	}
	return []string{whole, whole[:keptOfLong] + "#"}
}
