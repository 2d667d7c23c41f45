package apps

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/iplock/iplock/internal/testserver"
)

// I_AM_BEING_UNSAFE_RUNNING_AS_ROOT is Gitea's own switch, for tests in a container.
const giteaConfig = `
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// Gitea returns the URL of a new one.
func Gitea(t testing.TB) string {
	t.Helper()
	program, dir, address := testserver.Program(t, "gitea"), t.TempDir(), testserver.Address(t)
	config := filepath.Join(dir, "app.ini")
	write(t, config, fmt.Sprintf(giteaConfig, testserver.Port(address)))
	gitea := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--work-path", dir, "--config", config}, args...)...)
		cmd.Env = append(os.Environ(), "HOME="+dir)
		return cmd
	}
	run(t, gitea("migrate"))
	for _, user := range Users {
		run(t, gitea("admin", "user", "create", "--username", user, "--password", Password(user), "--email", user+"@example.org", "--must-change-password=false"))
	}
	testserver.Start(t, address, gitea("web"))
	return "http://" + address
}
