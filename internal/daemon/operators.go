package daemon

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/iplock/iplock/internal/front/callers"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

const tokenFile = "admin-token"

// DefaultDataDir is in the user's state folder.
func DefaultDataDir() (string, error) {
	state := os.Getenv("XDG_STATE_HOME")
	var err error
	if state == "" && (runtime.GOOS == "darwin" || runtime.GOOS == "windows") {
		state, err = os.UserConfigDir()
	} else if state == "" {
		state, err = os.UserHomeDir()
		state = filepath.Join(state, ".local", "state")
	}
	if err != nil {
		return "", fmt.Errorf("there is no default data folder (%w): give one with --data", err)
	}
	return filepath.Join(state, "iplock"), nil
}

// KeptToken returns the token that a daemon made in its data folder.
func KeptToken(dir string) (string, error) {
	text, err := os.ReadFile(filepath.Join(dir, tokenFile))
	return strings.TrimSpace(string(text)), err
}

// operators reads "name:token", "name:token:role" and "name:token:role:scene+scene", separated by commas. Without any, one is made.
func (c Config) operators() (operators []adminapi.Operator, err error) {
	if c.AdminTokens == "" {
		token, err := c.ownToken()
		return []adminapi.Operator{{Name: "admin", Token: token, Role: adminapi.RoleAdmin}}, err
	}
	for item := range strings.SplitSeq(strings.Trim(c.AdminTokens, ", \r\n"), ",") {
		name, rest, _ := strings.Cut(strings.TrimSpace(item), ":")
		token, role, hasRole := strings.Cut(rest, ":")
		if !hasRole {
			role = string(adminapi.RoleAdmin)
		}
		role, scenes, isHeld := strings.Cut(role, ":")
		operator := adminapi.Operator{Name: name, Token: token, Role: adminapi.Role(role)}
		if isHeld {
			if operator.Scenes, err = callers.ParseScenes(scenes); err != nil {
				return nil, fmt.Errorf("IPLOCK_ADMIN_TOKENS: operator %d: %w", len(operators)+1, err)
			}
		}
		operators = append(operators, operator)
	}
	return operators, nil
}

func (c Config) ownToken() (string, error) {
	token, err := KeptToken(c.DataDir)
	if !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	// It is linked into place whole, since daemons on Redis may share the folder and start together.
	token = rand.Text()
	path := filepath.Join(c.DataDir, tokenFile)
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	defer os.Remove(draft)
	if err = os.MkdirAll(c.DataDir, 0o700); err == nil {
		err = os.WriteFile(draft, []byte(token+"\n"), 0o600)
	}
	if err == nil {
		err = os.Link(draft, path)
	}
	if errors.Is(err, fs.ErrExist) {
		return KeptToken(c.DataDir)
	} else if err != nil {
		return "", fmt.Errorf("an admin token cannot be kept (%w): give a writable --data, or set IPLOCK_ADMIN_TOKENS", err)
	}
	fmt.Fprintf(c.Stdout, "Admin token, shown once and kept in %s:\n\n    %s\n\n", path, token)
	return token, nil
}
