package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/config"
	"github.com/iplock/iplock/internal/daemon"
	"github.com/iplock/iplock/internal/front/rest"
)

const defaultAdmin = "http://127.0.0.1:8471"

// client calls a daemon's API.
type client struct {
	// progress, if set, gets what the daemon says of slow work.
	progress   io.Writer
	url, token string
	// flag names the setting that is wrong if the daemon cannot be reached.
	flag string
	// signInAdvice says what to do if the daemon turns the token down.
	signInAdvice string
}

// adminClient is the flags of a command that calls the admin API.
type adminClient struct {
	client
	asJSON bool
	// dataDir is that of the daemon's config, if one is known.
	dataDir string
}

// adminCommand gives a command its client.
func adminCommand(cmd *cobra.Command, run func(*cobra.Command, *adminClient, []string) error) *cobra.Command {
	c := &adminClient{}
	c.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return run(cmd, c.withToken(), args) }
	if cmd.ValidArgsFunction == nil && !strings.Contains(cmd.Use, "FILE") {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	return cmd
}

func (c *adminClient) register(cmd *cobra.Command) {
	c.flag = "--admin"
	cmd.Flags().StringVar(&c.url, "admin", cmp.Or(os.Getenv("IPLOCK_ADMIN"), defaultAdmin), "`URL` of a daemon's --admin-listen; the token is IPLOCK_TOKEN")
	cmd.Flags().BoolVar(&c.asJSON, "json", false, "print JSON")
}

// withToken falls back on the token in the data folder, but only for a daemon on this machine.
func (c *adminClient) withToken() *adminClient {
	c.readConfig()
	c.token = os.Getenv("IPLOCK_TOKEN")
	c.signInAdvice = "set IPLOCK_TOKEN to an operator's"
	if c.token == "" && isOnThisMachine(c.base()) {
		dir, _ := daemon.DefaultDataDir()
		dir = cmp.Or(os.Getenv("IPLOCK_DATA"), c.dataDir, dir)
		c.token, _ = daemon.KeptToken(dir) // without one, the advice follows
		c.signInAdvice = fmt.Sprintf("%s has no right one; %s, or IPLOCK_DATA to the daemon's --data", dir, c.signInAdvice)
	}
	return c
}

// readConfig finds the daemon that IPLOCK_CONFIG describes, unless another is named.
func (c *adminClient) readConfig() {
	file, _ := config.Read(os.Getenv("IPLOCK_CONFIG")) // its mistakes are the daemon's to tell, and must not keep an operator from it
	if file == nil || c.url != defaultAdmin {
		return
	}
	c.dataDir = file.Anchor(file.Settings["data"])
	if host, port, err := net.SplitHostPort(file.Settings["admin-listen"]); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		c.url = "127.0.0.1:" + port
	} else {
		c.url = cmp.Or(file.Settings["admin-listen"], c.url)
	}
	if file.Settings["admin-tls-cert"] != "" && !strings.Contains(c.url, "://") {
		c.url = "https://" + c.url
	}
}

func (c *client) base() string {
	switch {
	case strings.HasPrefix(c.url, "unix:"):
		return "http://localhost"
	case !strings.Contains(c.url, "://"):
		return "http://" + c.url
	}
	return strings.TrimSuffix(c.url, "/")
}

// get sends the JSON fields of query as parameters.
func get[Out, In any](ctx context.Context, c *client, path string, query In) (Out, error) {
	var fields map[string]json.RawMessage
	text, _ := json.Marshal(query) // plain data always encodes
	_ = json.Unmarshal(text, &fields)
	values := url.Values{}
	for name, raw := range fields {
		value := string(raw)
		_ = json.Unmarshal(raw, &value) // a number or a boolean stays as it is
		values.Set(name, value)
	}
	return send[Out](ctx, c, http.MethodGet, path+"?"+values.Encode(), nil)
}

func post[Out, In any](ctx context.Context, c *client, path string, body In) (Out, error) {
	text, _ := json.Marshal(body)
	return send[Out](ctx, c, http.MethodPost, path, text)
}

func send[Out any](ctx context.Context, c *client, method, path string, body []byte) (out Out, err error) {
	ctx, cancel := whileProgressing(ctx, c.progress)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, c.base()+"/v1/"+path, bytes.NewReader(body))
	if err != nil {
		return out, fmt.Errorf("%s: %w", c.flag, err)
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	req.Header.Set("Prefer", rest.PreferProgress)
	resp, err := c.transport().RoundTrip(req)
	if errors.Is(context.Cause(ctx), errSilent) {
		return out, fmt.Errorf("the daemon at %s %w. It may still finish: see its log", c.url, errSilent)
	}
	if err != nil {
		return out, fmt.Errorf("no daemon answers at %s (%w): start iplock serve, or name one with %s", c.url, err, c.flag)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	var problem rest.Problem
	switch {
	case err != nil:
		return out, err
	case resp.StatusCode == http.StatusOK && json.Unmarshal(text, &out) == nil:
		return out, nil
	case json.Unmarshal(text, &problem) != nil || resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusOK:
		return out, fmt.Errorf("%s answered %d, not as expected: check %s", c.url, resp.StatusCode, c.flag)
	case problem.Status == http.StatusUnauthorized:
		problem.Detail = "the daemon wants a token: " + c.signInAdvice
	}
	return out, &problem
}

var errSilent = errors.New("has not answered for a minute")

// whileProgressing returns a context for a request, which ends once the daemon has been silent for a minute. The progress may be nil.
func whileProgressing(ctx context.Context, progress io.Writer) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	silence := time.AfterFunc(time.Minute, func() { cancel(errSilent) })
	trace := &httptrace.ClientTrace{Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
		silence.Reset(time.Minute)
		if text := header.Get(rest.ProgressHeader); text != "" && progress != nil {
			_, _ = fmt.Fprintln(progress, plain(text))
		}
		return nil
	}}
	return httptrace.WithClientTrace(ctx, trace), func() {
		silence.Stop()
		cancel(nil)
	}
}

// networkTransport shows the certificate that the environment names, to a daemon that asks for one.
var networkTransport = sync.OnceValue(func() http.RoundTripper {
	certificate := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(os.Getenv("IPLOCK_CLIENT_CERT"), os.Getenv("IPLOCK_CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("it wants a client certificate, in IPLOCK_CLIENT_CERT and IPLOCK_CLIENT_KEY: %w", err)
		}
		return &pair, nil
	}
	return &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute, TLSClientConfig: &tls.Config{GetClientCertificate: certificate}}
})

func (c *client) transport() http.RoundTripper {
	path, isSocket := strings.CutPrefix(c.url, "unix:")
	if !isSocket {
		return networkTransport()
	}
	return &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", strings.TrimPrefix(path, "//"))
	}}
}

func isOnThisMachine(address string) bool {
	target, err := url.Parse(address)
	if err != nil {
		return false
	}
	return target.Hostname() == "localhost" || net.ParseIP(target.Hostname()).IsLoopback()
}
