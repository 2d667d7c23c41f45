// Package apps starts real applications for tests, each from a temporary folder.
// Every one with accounts has the users admin, bob and eve, whose passwords come from [Password].
package apps

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

// Users are the accounts of every application. The first is its administrator.
var Users = []string{"admin", "bob", "eve"}

// Password returns a user's right password.
func Password(user string) string { return "Right-for-" + user + "-1" }

func requireFolder(t testing.TB, path string) {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		testserver.Missing(t, path)
	}
}

// run returns the output of a command that must succeed.
func run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var errs bytes.Buffer
	cmd.Stderr = &errs
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd.Args, err, output, errs.String())
	}
	return string(output)
}

func write(t testing.TB, path, text string) {
	t.Helper()
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

// replaceIn changes a file, such as one in which Debian has put a path under /etc.
func replaceIn(t testing.TB, path, from, to string) {
	t.Helper()
	text, err := os.ReadFile(path)
	expect.NoError(t, err)
	write(t, path, strings.ReplaceAll(string(text), from, to))
}

// Database is a MariaDB that has the users, and the database "site".
type Database struct {
	t       testing.TB
	address string
	options []string
	process *testserver.Process
}

// Start runs the server again after Stop.
func (d *Database) Start() {
	d.process = testserver.Start(d.t, d.address, exec.Command(testserver.Program(d.t, "mariadbd"), d.options...))
}

// Stop shuts the server down, and keeps its data.
func (d *Database) Stop() {
	d.process.Signal(syscall.SIGTERM)
	d.process.ExitCode()
}

func startMariaDB(t testing.TB) *Database {
	t.Helper()
	dir, address := t.TempDir(), testserver.Address(t)
	options := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--innodb-log-file-size=8M", "--innodb-buffer-pool-size=32M"}
	if os.Geteuid() == 0 {
		options = append(options, "--user=root")
	}
	run(t, exec.Command(testserver.Program(t, "mariadb-install-db"), append(options, "--skip-test-db")...))
	setup := "CREATE DATABASE IF NOT EXISTS site;\n"
	for _, user := range Users {
		setup += fmt.Sprintf("GRANT ALL ON site.* TO %s@'127.0.0.1' IDENTIFIED BY '%s';\n", user, Password(user))
	}
	write(t, filepath.Join(dir, "setup.sql"), setup)
	database := &Database{t: t, address: address, options: append(options,
		"--bind-address=127.0.0.1", "--port="+testserver.Port(address), "--socket="+filepath.Join(dir, "s"), "--skip-name-resolve",
		"--init-file="+filepath.Join(dir, "setup.sql"), "--innodb-flush-log-at-trx-commit=0")}
	database.Start()
	return database
}

// servePHP returns the URL of a folder under PHP's own server. Variables are written as NAME=value.
func servePHP(t testing.TB, dir string, variables ...string) string {
	t.Helper()
	address := testserver.Address(t)
	php := exec.Command(testserver.Program(t, "php"), "-d", "opcache.enable_cli=1", "-d", "session.save_path="+t.TempDir(), "-S", address, "-t", dir)
	php.Env = append(os.Environ(), variables...)
	testserver.Start(t, address, php)
	return "http://" + address
}
