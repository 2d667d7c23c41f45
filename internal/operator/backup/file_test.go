package backup

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

func zipped(text string) []byte {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write([]byte(text))
	_ = zip.Close()
	return packed.Bytes()
}

const sound = `{"format":"iplock backup","version":1,"bans":[{"key":"login:ip:192.0.2.1","level":1,"banned_until":5,"expires":9}]}`

func TestABadFileSaysWhy(t *testing.T) {
	flipped := zipped(sound)
	flipped[len(flipped)-6]++
	for why, packed := range map[string][]byte{
		"not an iplock backup": zipped("time,ip\n"),
		"cut off":              zipped(sound)[:60],
		"invalid checksum":     flipped,
		"version 3":            zipped(`{"format":"iplock backup","version":3,"bans":7}`),
		`the ban "x"`:          zipped(`{"format":"iplock backup","version":1,"bans":[{"key":"x","level":999}]}`),
	} {
		_, err := Decode(packed)
		expect.Contains(t, fmt.Sprint(err), why)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sound)
	f.Add(`{"format":"iplock backup","version":1,"entries":[{"key":"a","value":{}}],"networks":[{"key":"n","members":[{"value":1,"at":1}]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Decode(zipped(text))
		if err != nil {
			return
		}
		packed, err := file.Encode()
		expect.NoError(t, err)
		again, err := Decode(packed)
		expect.NoError(t, err)
		expect.Equal(t, "bans and networks", fmt.Sprint(again.Bans, again.Networks), fmt.Sprint(file.Bans, file.Networks))
	})
}
