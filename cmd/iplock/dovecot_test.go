package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/testserver"
)

const dovecotConfig = `
base_dir = DIR/run
state_dir = DIR/run
log_path = DIR/mail.log
protocols = imap
listen = 127.0.0.1
ssl = no
disable_plaintext_auth = no
auth_failure_delay = 0
auth_verbose = yes
mail_location = maildir:DIR/mail/%u
first_valid_uid = 1
passdb {
  driver = passwd-file
  args = DIR/users
}
userdb {
  driver = static
  args = uid=nobody gid=nogroup
}
service imap-login {
  inet_listener imap {
    port = PORT
  }
}
service anvil {
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
`

// mailServer is a real Dovecot, on which ann's password is "right".
type mailServer struct {
	t            *testing.T
	address, log string
}

func startDovecot(t *testing.T, more string) mailServer {
	program := testserver.Program(t, "dovecot")
	if os.Geteuid() != 0 {
		testserver.Missing(t, "root, for Dovecot")
	}
	dir, err := os.MkdirTemp("", "dovecot") // short enough for sockets, and open to Dovecot's users
	expect.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	m := mailServer{t, testserver.Address(t), filepath.Join(dir, "mail.log")}
	expect.NoError(t, os.Chmod(dir, 0o777))
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "users"), []byte("ann:{PLAIN}right\n"), 0o644))
	config := writeFile(t, filepath.Join(dir, "dovecot.conf"), strings.NewReplacer("DIR", dir, "PORT", testserver.Port(m.address)).Replace(dovecotConfig+more))
	server := testserver.Start(t, m.address, exec.Command(program, "-F", "-c", config))
	t.Cleanup(func() {
		server.Signal(syscall.SIGTERM) // so that it ends its children
		server.ExitCode()
	})
	return m
}

func (m mailServer) logIn(from, password string) string { return m.logInAs("ann", from, password) }

// logInAs returns the server's answer.
func (m mailServer) logInAs(account, from, password string) string {
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}).Dial("tcp", m.address)
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	fmt.Fprintf(conn, "a LOGIN %s %s\r\n", account, password)
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if answer, isIt := strings.CutPrefix(lines.Text(), "a "); isIt {
			return answer
		}
	}
	return "no answer"
}

func (m mailServer) wrongPasswordsChecked() int {
	log, _ := os.ReadFile(m.log)
	return strings.Count(string(log), "Password mismatch")
}

func TestDovecotAsksBeforeItChecksAPassword(t *testing.T) {
	t.Parallel()
	d := serve(t, "IPLOCK_API_TOKEN=s3cret")
	shipped, err := os.ReadFile("../../deploy/dovecot/95-iplock.conf")
	expect.NoError(t, err)
	mail := startDovecot(t, strings.NewReplacer("127.0.0.1:8470", d.address, "#auth_policy_server_api", "auth_policy_server_api", "TOKEN", "s3cret").Replace(string(shipped)))
	const owner, phone, stranger = "127.0.0.2", "127.0.0.3", "127.0.0.4"
	isIn := func(from string) bool { return strings.HasPrefix(mail.logIn(from, "right"), "OK") }

	expect.Equal(t, "parallel right passwords", expect.Together(8, func(int) bool { return isIn(owner) }), 8)
	for range 2 {
		expect.Together(8, func(int) bool { return mail.logIn(phone, "old") == "" })
	}
	expect.Equal(t, "a stranger with the right password, after the phone's repeats", isIn(stranger), true)

	before := mail.wrongPasswordsChecked()
	for i := range 5 {
		expect.Contains(t, mail.logIn(fmt.Sprint("127.0.1.", 1+i), fmt.Sprint("guess", i)), "AUTHENTICATIONFAILED")
	}
	expect.Contains(t, mail.logIn("127.0.1.6", "guess5"), "Too many attempts")
	expect.Equal(t, "guesses checked", mail.wrongPasswordsChecked()-before, 5)
	expect.Equal(t, "the owner, at home", isIn(owner), true)
	expect.Equal(t, "the same name on the web", d.post("/v1/attempts", `{"scene":"login","ip":"`+home+`","account":"ann"}`, "Authorization: Bearer s3cret").Verdict, "allow")
}

func TestDovecotsOwnLogBansAnAddress(t *testing.T) {
	t.Parallel()
	d := serve(t)
	mail := startDovecot(t, "")
	d.watch(mail.log)
	expect.Together(10, func(i int) bool { return mail.logIn("127.0.0.9", fmt.Sprint("guess", i)) == "" })
	d.awaitOutput("127.0.0.9", "bans", "--scene", "mail")
}

func TestDovecotsCallsArePairedThroughARewrittenName(t *testing.T) {
	t.Parallel()
	d := serve(t)
	shipped, err := os.ReadFile("../../deploy/dovecot/95-iplock.conf")
	expect.NoError(t, err)
	mail := startDovecot(t, strings.ReplaceAll(string(shipped), "127.0.0.1:8470", d.address))
	users := filepath.Join(filepath.Dir(mail.log), "users")
	expect.NoError(t, os.WriteFile(users, []byte("ann:{PLAIN}right::::::user=ann@example.org\n"), 0o644))
	for range 8 {
		expect.Contains(t, mail.logIn("127.0.0.2", "right"), "OK")
	}

	for range 8 { // as through Postfix, which has no session
		for _, step := range []string{"allow bob", "allow bob@example.org", "report bob@example.org"} {
			command, login, _ := strings.Cut(step, " ")
			got := d.post("/v1/auth/dovecot?command="+command, fmt.Sprintf(`{"login":%q,"remote":%q,"pwhash":%[1]q,"success":true}`, login, home))
			expect.Contains(t, got.body, `"status":0`)
		}
	}
}
