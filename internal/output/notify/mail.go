package notify

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/iplock/iplock/internal/base/plural"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/policy"
)

const (
	defaultServer = "localhost:25"
	defaultEvery  = 5 * time.Minute
	// maxListed bans are named in one mail.
	maxListed = 200
	// tlsPort is the one on which TLS starts at once.
	tlsPort = 465
)

// Mail is the config's key of that name.
type Mail struct {
	To   []string `json:"to"`
	From string   `json:"from,omitempty"`
	// Server is host:port.
	Server   string `json:"server,omitempty"`
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`
	// Every is the least time between two mails.
	Every  time.Duration `json:"every,omitempty"`
	Scenes []string      `json:"scenes,omitempty"`
}

// Target returns an error for settings with which no mail could be sent.
func (m Mail) Target() (*Target, error) {
	client, err := m.client()
	if err != nil {
		return nil, err
	}
	if _, err := m.message(Digest{}); err != nil {
		return nil, err
	}
	send := func(ctx context.Context, digest Digest) error {
		message, err := m.message(digest)
		if err != nil {
			return err
		}
		return client.DialAndSendWithContext(ctx, message)
	}
	return &Target{Send: send, Scenes: m.Scenes, Pause: cmp.Or(m.Every, defaultEvery), Retries: true}, nil
}

// client insists on TLS, except on this machine, whose mail server seldom has a valid certificate.
func (m Mail) client() (*mail.Client, error) {
	host, portText, _ := net.SplitHostPort(cmp.Or(m.Server, defaultServer)) // after an error there is no port
	port, err := strconv.Atoi(portText)
	if err != nil {
		return nil, fmt.Errorf("the server %.80q is not host:port", m.Server)
	}
	options := []mail.Option{mail.WithPort(port)}
	auth := mail.SMTPAuthAutoDiscover
	switch {
	case port == tlsPort:
		options = append(options, mail.WithSSL())
	case host == "localhost" || net.ParseIP(host).IsLoopback():
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
		auth = mail.SMTPAuthPlainNoEnc
	}
	if m.User != "" {
		options = append(options, mail.WithSMTPAuth(auth), mail.WithUsername(m.User), mail.WithPassword(m.Password))
	}
	return mail.NewClient(host, options...)
}

func (m Mail) message(digest Digest) (*mail.Msg, error) {
	machine, _ := os.Hostname()
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := message.From(cmp.Or(m.From, "iplock@"+cmp.Or(machine, "localhost"))); err != nil {
		return nil, err
	}
	if err := message.To(m.To...); err != nil {
		return nil, err
	}
	message.SetGenHeader("Auto-Submitted", "auto-generated") // so that no absence notice comes back
	message.Subject(headline(digest))
	message.SetBodyString(mail.TypeTextPlain, body(digest))
	return message, nil
}

// headline has an address at most, and never a name that a client has typed.
func headline(digest Digest) string {
	what := plural.Of(digest.Total, "ban")
	if digest.Total == 1 {
		if banned := bannedRange(digest.Bans[0]); banned != "" {
			what = "banned " + banned + " (" + digest.Bans[0].Scene + ")"
		}
	}
	return "iplock on " + digest.Node + ": " + what
}

func body(digest Digest) string {
	var text strings.Builder
	listed := digest.Bans[:min(len(digest.Bans), maxListed)]
	for _, ban := range listed {
		length := policy.FormatDuration(ban.Until.Sub(ban.Time).Round(time.Second))
		// The quotes keep a client's text on its line, and show what cannot be printed.
		fmt.Fprintf(&text, "%s  %.150q  %s/%s  %s\n", ban.Time.Format(time.RFC3339), subject.Readable(ban.Subject), ban.Scene, ban.Rule, length)
		if ban.Reason != "" {
			fmt.Fprintf(&text, "    after %.300q\n", ban.Reason)
		}
	}
	if more := digest.Total - len(listed); more > 0 {
		fmt.Fprintf(&text, "and %d more\n", more)
	}
	text.WriteString("\niplock bans lists them all, iplock status ADDRESS says why, and iplock unban ADDRESS lifts one.\n")
	return text.String()
}

// bannedRange is empty unless the ban is of an address or a subnet.
func bannedRange(ban audit.Record) string {
	client, _ := netip.ParseAddr(ban.IP) // without one, the ban is of no address
	banned, err := subject.ParseRange(ban.Subject)
	if err != nil || !banned.Contains(client) {
		return ""
	}
	return subject.FormatRange(banned)
}
