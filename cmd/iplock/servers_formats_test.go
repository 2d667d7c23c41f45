//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/iplock/iplock/internal/expect"
	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/logs/format"
	"github.com/iplock/iplock/internal/testserver"
)

const (
	// loginPeer is where every login comes from, and framed is the address that its text tries to have counted.
	loginPeer = "127.0.0.2"
	framed    = "192.0.2.77"

	annFails    = loginPeer + " failure ann"
	annSucceeds = loginPeer + " success ann"
	bobFails    = loginPeer + " failure bob"

	// annsHash is the password "right", from: openssl passwd -6 -salt iplock right
	annsHash = "$6$iplock$5GNOPd9bLDl/Hk0LJF7UeR3P8P4gGlBsBmlAPXv0esMzwZC4GMxw5Ma9u/IOGYP2Ya886K61h6tFlHjTeAi/n."
)

// loggingServer is a real server with a folder of its own, on which ann's password is "right".
// Its zone is not UTC, so that a time which is read in the wrong one shows.
type loggingServer struct {
	t            *testing.T
	dir, address string
}

const serversZone = "Asia/Tokyo"

func newLoggingServer(t *testing.T) loggingServer {
	if os.Geteuid() != 0 {
		testserver.Missing(t, "root, for servers that change their user")
	}
	dir, err := os.MkdirTemp("", "server") // short enough for sockets, and open to the server's users
	expect.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	expect.NoError(t, os.Chmod(dir, 0o777))
	return loggingServer{t, dir, testserver.Address(t)}
}

func (s loggingServer) path(name string) string { return filepath.Join(s.dir, name) }

// fill puts the server's folder and port in the place of DIR and PORT.
func (s loggingServer) fill(text string) string {
	return strings.NewReplacer("DIR", s.dir, "PORT", testserver.Port(s.address)).Replace(text)
}

func (s loggingServer) write(name, text string) {
	expect.NoError(s.t, os.WriteFile(s.path(name), []byte(s.fill(text)), 0o644))
}

// command runs a shell script in the server's folder.
func (s loggingServer) command(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", s.fill(script))
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "TZ="+serversZone)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Apache signals its whole group when it stops
	return cmd
}

func (s loggingServer) prepare(script string) {
	s.t.Helper()
	if output, err := s.command(script).CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %s", err, output)
	}
}

func (s loggingServer) start(cmd *exec.Cmd) {
	server := testserver.Start(s.t, s.address, cmd)
	s.t.Cleanup(func() {
		server.Signal(syscall.SIGTERM) // so that it ends its children
		server.ExitCode()
	})
}

// isolation gives a script its own /dev/log, users and PAM services, and leaves the machine's alone.
const isolation = `
mkdir -p dev pam.d
touch dev/null dev/urandom
mount --bind /dev/null dev/null
mount --bind /dev/urandom dev/urandom
mount --rbind dev /dev
mount --bind pam.d /etc/pam.d
mount --bind passwd /etc/passwd
mount --bind shadow /etc/shadow
`

func (s loggingServer) isolated(script string) *exec.Cmd {
	if exec.Command(testserver.Program(s.t, "unshare"), "--mount", "true").Run() != nil {
		testserver.Missing(s.t, "the right to make a mount namespace")
	}
	s.write("passwd", "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\nann:x:4242:65534::/:/bin/sh\n")
	s.write("shadow", "ann:"+annsHash+":19000::::::\n")
	s.prepare("mkdir -p pam.d")
	s.write("pam.d/other", "auth required pam_unix.so nodelay\naccount required pam_permit.so\n")
	s.write("isolated.sh", isolation+script)
	return s.command("exec unshare --mount sh -e isolated.sh")
}

// collectSyslog writes what comes to DIR/dev/log into the file "syslog". Like rsyslog, it escapes line breaks.
func (s loggingServer) collectSyslog() {
	s.prepare("mkdir -p dev")
	socket, err := net.ListenPacket("unixgram", s.path("dev/log"))
	expect.NoError(s.t, err)
	expect.NoError(s.t, os.Chmod(s.path("dev/log"), 0o666))
	file, err := os.Create(s.path("syslog"))
	expect.NoError(s.t, err)
	context.AfterFunc(s.t.Context(), func() { _ = socket.Close() })
	go func() {
		defer file.Close()
		packet := make([]byte, 1<<16)
		for {
			size, _, err := socket.ReadFrom(packet)
			if err != nil {
				return
			}
			message := strings.TrimSuffix(string(packet[:size]), "\n")
			fmt.Fprintln(file, strings.ReplaceAll(message, "\n", "#012"))
		}
	}()
}

func (s loggingServer) dial() net.Conn {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(loginPeer)}}
	conn, err := dialer.Dial("tcp", s.address)
	expect.NoError(s.t, err)
	expect.NoError(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn
}

// converse speaks SMTP or FTP: it waits for the greeting, and for the answer to each line.
func (s loggingServer) converse(lines ...string) {
	conn := textproto.NewConn(s.dial())
	defer conn.Close()
	_, _, err := conn.ReadResponse(0)
	expect.NoError(s.t, err)
	for _, line := range append(lines, "QUIT") { // by which time all is logged
		expect.NoError(s.t, conn.PrintfLine("%s", line))
		_, _, err = conn.ReadResponse(0)
		expect.NoError(s.t, err)
	}
}

// expectLogins waits for the last of the logins in a log, and then expects those and no others.
func (s loggingServer) expectLogins(log, formatName string, want ...string) {
	s.t.Helper()
	var text []byte
	var got []string
	var parser *logs.Parser
	defer func() {
		if s.t.Failed() {
			s.t.Logf("%s:\n%s", log, text)
		}
	}()
	expect.Within(s.t, 20*time.Second, log+" has the last login", func() bool {
		text, _ = os.ReadFile(s.path(log)) // it may not exist yet
		parser = logs.NewLiveParser(format.BuiltIn())
		got = nil
		for line := range strings.Lines(string(text)) {
			var event logs.Event
			if parser.Parse(line, &event) == nil {
				got = append(got, fmt.Sprint(event.Peer, " ", event.Outcome, " ", event.Account))
			}
		}
		return len(got) >= len(want)
	})
	expect.Equal(s.t, "the logins in "+log, strings.Join(got, "\n"), strings.Join(want, "\n"))
	expect.Equal(s.t, "the format of "+log, parser.Format, formatName)
	s.expectRecentTimes(log)
}

// expectRecentTimes runs iplock parse in the server's zone.
func (s loggingServer) expectRecentTimes(log string) {
	s.t.Helper()
	parse := exec.Command(os.Args[0], "parse", s.path(log))
	parse.Env = append(os.Environ(), "RUN_AS_IPLOCK=1", "TZ="+serversZone)
	output, _ := parse.Output() // a line that is skipped is no fault here
	beforeAddress, _, _ := strings.Cut(string(output), "Z ip=")
	stamp := beforeAddress[strings.LastIndexByte(beforeAddress, ' ')+1:]
	at, err := time.Parse(time.RFC3339, stamp+"Z")
	expect.NoError(s.t, err)
	expect.Equal(s.t, log+": the time "+stamp+" is recent", time.Since(at).Abs() < 10*time.Minute, true)
}

func encode64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func (s loggingServer) basicLogin(path, account, password, referer string) {
	conn := s.dial()
	defer conn.Close()
	fmt.Fprintf(conn, "GET %s HTTP/1.0\r\nAuthorization: Basic %s\r\nReferer: %s\r\n\r\n", path, encode64(account+":"+password), referer)
	_, err := io.ReadAll(conn)
	expect.NoError(s.t, err)
}

func TestNginxsErrorLogIsRead(t *testing.T) {
	t.Parallel()
	s := newLoggingServer(t)
	testserver.Program(t, "nginx")
	s.collectSyslog()
	s.write("users", "ann:"+annsHash+"\n")
	s.write("nginx.conf", `
daemon off;
pid DIR/pid;
error_log DIR/error.log;
error_log syslog:server=unix:DIR/dev/log,tag=nginx_error;
events {}
http {
  access_log off;
  server {
    listen 127.0.0.1:PORT;
    root DIR;
    auth_basic site;
    auth_basic_user_file DIR/users;
    location /broken { auth_basic_user_file DIR/missing; }
    location /quiet { log_not_found off; }
  }
}`)
	s.start(s.command("exec nginx -e DIR/error.log -c DIR/nginx.conf"))
	const name = `a" was not found in "x", client ` + framed + `, server`
	const ending = `": password mismatch, client: ` + framed + `, server: a`
	forgedLine := url.PathEscape("\n" + `2030/01/31 12:00:00 [error] 1#1: *1 user "a` + ending + "\n")

	s.basicLogin("/", "ann", "wrong", ending)
	s.basicLogin("/", name, "wrong", "")
	s.basicLogin("/broken", "ann", "right", "")
	s.basicLogin("/quiet"+forgedLine, "ann", "right", "")
	s.basicLogin("/", "bob", "wrong", "")
	s.expectLogins("error.log", "nginx-auth", annFails, loginPeer+" failure "+name, bobFails)

	s.basicLogin("/"+forgedLine, "ann", "right", "") // which only syslog keeps on one line
	s.basicLogin("/", "ann", "wrong", "")
	s.expectLogins("syslog", "nginx-auth", annFails, loginPeer+" failure "+name, bobFails, annFails)
}

func TestApachesErrorLogIsRead(t *testing.T) {
	t.Parallel()
	s := newLoggingServer(t)
	testserver.Program(t, "apache2")
	s.collectSyslog()
	s.write("users", "ann:"+annsHash+"\n")
	modules := ""
	for name := range strings.FieldsSeq("mpm_event auth_basic authn_core authn_file authz_core authz_user") {
		modules += fmt.Sprintf("LoadModule %s_module /usr/lib/apache2/modules/mod_%[1]s.so\n", name)
	}
	s.write("apache.conf", modules+`
ServerName a.example
Listen 127.0.0.1:PORT
PidFile DIR/pid
User nobody
Group nogroup
ErrorLog syslog:user:apache_error
<VirtualHost *>
</VirtualHost>
<VirtualHost *>
  ServerName file.example
  ErrorLog DIR/error.log
</VirtualHost>
<Location />
  AuthType Basic
  AuthName site
  AuthUserFile DIR/users
  Require valid-user
</Location>
<Location /broken>
  AuthUserFile DIR/missing
</Location>`)
	s.start(s.isolated("exec apache2 -d DIR -f DIR/apache.conf -DFOREGROUND"))

	for log, site := range map[string]string{"syslog": "http://a.example", "error.log": "http://file.example"} {
		s.basicLogin(site+"/a%0Ab", "ann", "wrong", "[client "+framed+":1] AH01618: user a not found: /")
		s.basicLogin(site+"/", "a\n[client "+framed+"]", "wrong", "")
		s.basicLogin(site+"/broken", "ann", "right", "")
		s.basicLogin(site+"/", "ann", "right", "")
		s.basicLogin(site+"/", "bob", "wrong", "")
		s.expectLogins(log, "apache-auth", annFails, loginPeer+` failure a\n[client `+framed+"]", bobFails)
	}
}

func TestEximsMainLogIsRead(t *testing.T) {
	t.Parallel()
	s := newLoggingServer(t)
	testserver.Program(t, "exim4")
	s.write("exim.conf", `
keep_environment =
primary_hostname = mx.example
timezone = `+serversZone+`
spool_directory = DIR/spool
log_file_path = DIR/%s.log
helo_accept_junk_hosts = *
tls_advertise_hosts =
acl_smtp_rcpt = accept
queue_only
begin authenticators
plain_server:
  driver = plaintext
  public_name = PLAIN
  server_condition = ${if eq{$auth3}{right}}
  server_set_id = $auth2
broken:
  driver = plaintext
  public_name = BROKEN
  server_condition = ${lookup{x}lsearch{DIR/missing}}
`)
	s.start(s.command("exec exim4 -C DIR/exim.conf -bdf -oX 127.0.0.1.PORT -oP DIR/pid"))
	auth := func(account, password string) string { return "AUTH PLAIN " + encode64("\x00"+account+"\x00"+password) }
	const forged = "x) [" + framed + "]: 535 Incorrect authentication data (set_id=b"

	s.converse("EHLO ["+framed+"]", auth("ann", "wrong"))
	s.converse("EHLO "+forged, auth("ann", "wrong"))
	s.converse("EHLO pc.example", auth("a\n"+forged, "wrong"))
	s.converse("EHLO pc.example", "AUTH BROKEN =")
	s.converse("EHLO pc.example", `MAIL FROM:<"a H=(x) [`+framed+`] P=esmtpa A=plain:b S=1"@b.example>`, "RCPT TO:<b@mx.example>", "DATA", ".")
	s.converse("EHLO x) ["+framed+"] P=esmtpa A=plain:b S=1", "MAIL FROM:<a@b.example>", "RCPT TO:<b@mx.example>", "DATA", ".")
	s.converse("EHLO pc.example", auth("ann", "right"), "MAIL FROM:<a@b.example>", "RCPT TO:<b@mx.example>", "DATA", ".")
	s.converse("EHLO pc.example", auth("bob", "wrong"))
	s.expectLogins("main.log", "exim", annFails, annSucceeds, bobFails)
}

func TestVsftpdsLogsAreRead(t *testing.T) {
	t.Parallel()
	for log, useSyslog := range map[string]string{"vsftpd.log": "NO", "syslog": "YES"} {
		t.Run(log, func(t *testing.T) {
			t.Parallel()
			s := newLoggingServer(t)
			testserver.Program(t, "vsftpd")
			s.collectSyslog()
			s.write("vsftpd.conf", `listen=YES
listen_address=127.0.0.1
listen_port=PORT
anonymous_enable=NO
local_enable=YES
write_enable=YES
secure_chroot_dir=DIR/pam.d
pam_service_name=vsftpd
delay_failed_login=0
use_localtime=YES
xferlog_enable=YES
vsftpd_log_file=DIR/vsftpd.log
syslog_enable=`+useSyslog+"\n")
			s.start(s.isolated("exec vsftpd DIR/vsftpd.conf"))
			const forged = `a] FAIL LOGIN: Client "` + framed

			s.converse("USER ann", "PASS wrong")
			s.converse("USER "+forged+`"`, "PASS wrong")
			s.converse("USER "+forged+"\"\x00", "PASS wrong") // vsftpd takes a zero for a line break
			s.converse("USER ann", "PASS right", "MKD "+forged)
			s.converse("USER bob", "PASS wrong")
			s.expectLogins(log, "vsftpd", annFails, annSucceeds, bobFails) // and none of PAM's lines in syslog
		})
	}
}

func TestPAMsFailuresAreRead(t *testing.T) {
	t.Parallel()
	s := newLoggingServer(t)
	testserver.Program(t, "pamtester")
	s.collectSyslog()
	script := ""
	for _, arguments := range []string{
		"login ann",
		"sshd ann",
		"dovecot ann",
		"vsftpd ann",
		"-I tty=dovecot imap ann",
		"-I 'ruser=a rhost=" + framed + "  user=b' login ann",
		"login unknown",
	} {
		script += "echo wrong | pamtester -I rhost=" + loginPeer + " " + arguments + " authenticate || true\n"
	}
	expect.NoError(t, s.isolated(script).Run())
	s.expectLogins("syslog", "pam", annFails, loginPeer+" failure ")
}

// mariadbLogin answers the server's greeting as mysql_native_password does.
func (s loggingServer) mariadbLogin(account, password, database string) {
	conn := s.dial()
	defer conn.Close()
	greeting := make([]byte, 1024)
	_, err := conn.Read(greeting)
	expect.NoError(s.t, err)
	_, afterVersion, _ := bytes.Cut(greeting[4:], []byte{0})
	salt := string(afterVersion[4:12]) + string(afterVersion[31:43])

	once := sha1.Sum([]byte(password))
	twice := sha1.Sum(once[:])
	proof := sha1.Sum([]byte(salt + string(twice[:])))
	subtle.XORBytes(proof[:], proof[:], once[:])

	const capabilities = "\x08\x82\x08\x00" // a database, protocol 4.1, a counted proof and a plugin's name
	const sizeAndCharset = "\x00\x00\x01\x00\x21"
	packet := capabilities + sizeAndCharset + strings.Repeat("\x00", 23)
	packet += account + "\x00\x14" + string(proof[:]) + database + "\x00mysql_native_password\x00"
	const secondPacket = 1 << 24
	header := binary.LittleEndian.AppendUint32(nil, uint32(len(packet))|secondPacket)
	fmt.Fprint(conn, string(header)+packet)
	_, err = conn.Read(greeting)
	expect.NoError(s.t, err)
	const quit = "\x01\x00\x00\x00\x01"
	fmt.Fprint(conn, quit)
	_, _ = io.ReadAll(conn) // all is logged when the connection ends, perhaps in a reset
}

func TestMariaDBsLogsAreRead(t *testing.T) {
	t.Parallel()
	s := newLoggingServer(t)
	testserver.Program(t, "mariadbd")
	s.collectSyslog()
	const options = " --no-defaults --datadir=DIR/data --user=root --innodb-log-file-size=8M --innodb-buffer-pool-size=32M --skip-name-resolve"
	s.prepare("mariadb-install-db" + options + " --skip-test-db")
	s.write("setup.sql", "CREATE USER ann IDENTIFIED BY 'right';\nCREATE USER bob IDENTIFIED BY 'other';\n")
	s.start(s.isolated("exec mariadbd" + options + " --bind-address=127.0.0.1 --port=PORT --socket=DIR/socket --init-file=DIR/setup.sql" +
		" --log-error=DIR/error.log --plugin-load-add=server_audit --server-audit-logging --server-audit-events=CONNECT --server-audit-output-type=syslog"))

	s.mariadbLogin("ann", "wrong", "")
	s.mariadbLogin("'ann'", "wrong", "") // which MariaDB takes for ann
	s.mariadbLogin("a'@'"+framed+"',"+framed+",5,0,FAILED_CONNECT,x", "wrong", "")
	s.mariadbLogin("ann", "right", "x'@'"+framed)
	s.mariadbLogin("bob", "wrong", "")
	s.expectLogins("error.log", "mariadb", annFails, annFails, bobFails)
	s.expectLogins("syslog", "mariadb", annFails, annFails, bobFails)

	s.mariadbLogin("a\ndb,a,"+framed+",5,0,FAILED_CONNECT,,,1045\n", "wrong", "") // which only syslog keeps on one line
	s.mariadbLogin("ann", "right", "")
	s.expectLogins("syslog", "mariadb", annFails, annFails, bobFails, annSucceeds)
}

// postgresLogin sends the password in the clear, and returns when the server has ended the connection.
func (s loggingServer) postgresLogin(account, password, database string) {
	conn := s.dial()
	defer conn.Close()
	send := func(kind, body string) {
		size := binary.BigEndian.AppendUint32(nil, uint32(len(body)+4))
		fmt.Fprint(conn, kind+string(size)+body)
	}
	const version3 = "\x00\x03\x00\x00"
	send("", version3+"user\x00"+account+"\x00database\x00"+database+"\x00\x00")
	send("p", password+"\x00")
	send("X", "")
	_, _ = io.ReadAll(conn) // a refusal may end in a reset
}

func TestPostgreSQLsLogsAreRead(t *testing.T) {
	t.Parallel()
	for name, prefix := range map[string]string{
		"plain":    "%m [%p] %h ",
		"Debian":   "%m [%p] %r %q%u@%d ",
		"RDS":      "%t:%r:%u@%d:[%p]:",
		"pgBadger": "%t [%p]: user=%u,db=%d,app=%a,client=%h ",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newLoggingServer(t)
			s.startPostgres(prefix)
			const name = `a" ` + framed + ` FATAL:  x`

			s.postgresLogin("ann", "wrong", "postgres")
			s.postgresLogin(name, "wrong", "postgres")
			s.postgresLogin("ann", "right", "closed")
			s.postgresLogin("ann", "right", "postgres")
			s.postgresLogin("bob", "wrong", "postgres")
			s.expectLogins("postgres.log", "postgresql", annFails, annSucceeds, bobFails)
			s.expectLogins("syslog", "postgresql", annFails, annSucceeds, bobFails)

			const forged = "a\n2030-01-31 12:00:00 UTC [1] " + framed + " a"
			s.postgresLogin("ann", "wrong", forged) // which only jsonlog keeps on one line
			s.expectLogins("postgres.json", "postgresql", annFails, loginPeer+" failure "+name, annSucceeds, bobFails, annFails)
		})
	}
}

func (s loggingServer) startPostgres(prefix string) {
	folders, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // the pattern is well formed
	if len(folders) == 0 {
		testserver.Missing(s.t, "PostgreSQL")
	}
	asNobody := "setpriv --reuid=65534 --regid=65534 --clear-groups " + folders[0]
	s.collectSyslog()
	s.write("password", "right\n")
	s.prepare(asNobody + "/initdb --no-sync --username=ann --pwfile=password data")
	s.write("data/pg_hba.conf", "host closed all all reject\nhost all all all password\n")
	s.write("data/postgresql.conf", `
listen_addresses = '127.0.0.1'
port = PORT
unix_socket_directories = ''
dynamic_shared_memory_type = mmap
fsync = off
logging_collector = on
log_destination = 'stderr,syslog,jsonlog'
log_directory = 'DIR'
log_filename = 'postgres.log'
log_connections = on
log_timezone = '`+serversZone+`'
log_line_prefix = '`+prefix+"'\n")
	s.start(s.isolated("exec " + asNobody + "/postgres -D data"))
	expect.Eventually(s.t, "PostgreSQL is ready", func() bool {
		log, _ := os.ReadFile(s.path("postgres.log")) // it may not exist yet
		return bytes.Contains(log, []byte("ready to accept connections"))
	})
}

func TestSvlogdsLogsAreRead(t *testing.T) {
	t.Parallel()
	s := newLoggingServer(t)
	testserver.Program(t, "svlogd")
	for _, option := range []string{"t", "tt", "ttt"} {
		s.prepare("mkdir " + option)
		s.prepare("echo Invalid user ann from " + loginPeer + " | svlogd -" + option + " " + option)
		s.expectLogins(option+"/current", "sshd", annFails)
	}
}
