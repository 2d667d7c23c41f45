package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Command returns a target that runs a program, without a shell. A client's text reaches it only inside JSON.
func Command(words []string) (*Target, error) {
	program, err := exec.LookPath(words[0])
	if err != nil {
		return nil, err
	}
	run := func(ctx context.Context, digest Digest) error {
		var lines bytes.Buffer
		var addresses []string
		for _, ban := range digest.Bans {
			_ = json.NewEncoder(&lines).Encode(ban) // plain data, into memory
			if banned := bannedRange(ban); banned != "" && !slices.Contains(addresses, banned) {
				addresses = append(addresses, banned)
			}
		}
		command := exec.CommandContext(ctx, program, words[1:]...) //nolint:gosec // it is the operator's own
		command.Stdin = &lines
		// The daemon's own variables hold its secrets.
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "BAN_ADDRESSES=" + strings.Join(addresses, " "), "BAN_COUNT=" + strconv.Itoa(digest.Total)}
		command.WaitDelay = time.Second
		complaint := new(firstBytes)
		command.Stderr = complaint
		if err := command.Run(); err != nil {
			return fmt.Errorf("%w %q", err, bytes.TrimSpace(*complaint))
		}
		return nil
	}
	return &Target{Send: run, Pause: time.Second}, nil
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(text []byte) (int, error) {
	const kept = 300
	*b = append(*b, text[:min(len(text), kept-len(*b))]...)
	return len(text), nil
}
