package apps

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/iplock/iplock/internal/testserver"
)

const jupyterConfig = `
from notebook.auth import passwd
c.NotebookApp.password = passwd(%q, 'sha256')
c.NotebookApp.ip = '127.0.0.1'
c.NotebookApp.port = %s
c.NotebookApp.port_retries = 0
c.NotebookApp.open_browser = False
c.NotebookApp.allow_root = True
`

// Jupyter returns the URL of a notebook server. It has no accounts, and its one password is bob's.
func Jupyter(t testing.TB) string {
	t.Helper()
	requireFolder(t, "/usr/lib/python3/dist-packages/notebook")
	dir, address := t.TempDir(), testserver.Address(t)
	config := filepath.Join(dir, "config.py")
	write(t, config, fmt.Sprintf(jupyterConfig, Password("bob"), testserver.Port(address)))
	jupyter := exec.Command(debianPython, "-m", "notebook", "--config", config)
	jupyter.Dir = dir
	jupyter.Env = append(os.Environ(), "HOME="+dir)
	testserver.Start(t, address, jupyter)
	return "http://" + address
}
