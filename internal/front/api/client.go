package api

import (
	"net/http"

	"github.com/iplock/iplock/internal/base/clientip"
	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/front/callers"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/policy"
)

const maxAttrs = 64

// client is the part of a body that says who is asking.
type client struct {
	IP   string `json:"ip,omitempty"   jsonschema:"the client's address; or send peer and headers"`
	Peer string `json:"peer,omitempty" jsonschema:"the address that connected to the application, or @ for a unix socket"`
	// Servers hand out a header as one string or as a list of lines.
	Headers map[string]any `json:"headers,omitempty" jsonschema:"the request's headers, each a string or a list of strings"`

	Account   string            `json:"account,omitempty"    jsonschema:"as typed, whether or not it exists"`
	Attrs     map[string]string `json:"attrs,omitempty"      jsonschema:"other values that rules count by, such as phone"`
	Method    string            `json:"method,omitempty"`
	Path      string            `json:"path,omitempty"       jsonschema:"as it was sent"`
	Host      string            `json:"host,omitempty"`
	UserAgent string            `json:"user_agent,omitempty" jsonschema:"kept only as a digest"`

	Secure bool `json:"secure,omitempty" jsonschema:"the request came over TLS, so that cookies are marked Secure"`

	DeviceToken     string `json:"device_token,omitempty" jsonschema:"from this client's last success"`
	ChallengePassed bool   `json:"challenge_passed,omitempty" jsonschema:"the application has just checked a captcha"`
}

func (s *server) request(r *http.Request, scene string, c *client) (*decision.Request, error) {
	visit, err := s.visitOf(r, scene, c)
	if err != nil {
		return nil, err
	}
	return &visit.Request, nil
}

// visitOf reads the client of a call about a scene. Without a scene, the call matches only those that its caller may use.
func (s *server) visitOf(r *http.Request, scene string, c *client) (*httpgate.Relayed, error) {
	if err := s.permit(r, scene); err != nil && scene != "" {
		return nil, err
	}
	req := &decision.Request{
		Account: c.Account, Attrs: c.Attrs, Method: c.Method, Path: c.Path, Host: c.Host, UserAgent: c.UserAgent,
		DeviceToken: c.DeviceToken, ChallengePassed: c.ChallengePassed, OnlyScenes: callers.Of(r.Context()).Scenes,
	}
	header, err := c.header()
	if err != nil {
		return nil, err
	}
	httpgate.NoteCause(req, header)
	req.Source = &httpgate.Traffic{Header: header, Target: c.Path}
	if len(c.Attrs) > maxAttrs {
		return nil, decision.Invalid("attrs", "there are over %d", maxAttrs)
	}
	var ok bool
	switch {
	case c.IP != "" && c.Peer != "":
		return nil, decision.Invalid("peer", "send either ip or peer")
	case c.IP != "":
		if req.IP, ok = subject.ParseAddr(c.IP); !ok {
			return nil, decision.Invalid("ip", "%.60q is not an IP address", c.IP)
		}
	case c.Peer != "":
		_, ok = subject.ParseAddr(c.Peer)
		if !ok && !clientip.IsUnix(c.Peer) {
			return nil, decision.Invalid("peer", "%.60q is not an IP address, or %s for a socket", c.Peer, policy.UnixSocket)
		}
		resolved := s.node.Resolve(c.Peer, header)
		req.IP = resolved.Addr
		req.FromProxy = resolved.IsProxy
		req.Claimed = resolved.Claimed
		if resolved.IsProxy && len(header[policy.DefaultHeader]) > 0 {
			s.wrongHeader.Do(func() {
				s.node.Log.Warn("a call has X-Forwarded-For from a trusted proxy but not client_ip.header, so the proxy is taken for the client: "+
					"send that header, or give it to iplock watch --header", "header", s.node.Plan().Resolver.Header())
			})
		}
	}
	return s.gate.Relay(req, header, c.Secure), nil
}

// gives reports whether the call has a value to count by.
func (c *client) gives(name string) bool {
	switch name {
	case policy.ByIP, policy.BySubnet:
		return c.IP != "" || c.Peer != ""
	case policy.ByScene:
		return true
	case policy.ByPath:
		return c.Path != ""
	}
	return c.Attrs[name] != "" || name == policy.ByAccount && c.Account != ""
}

func (c *client) header() (http.Header, error) {
	header := make(http.Header, len(c.Headers))
	for name, value := range c.Headers {
		if len(header.Values(name)) > 0 {
			return nil, decision.Invalid("headers", "%.60q is there twice, so the order of its lines is lost: send them as one list", name)
		}
		lines, isList := value.([]any)
		if !isList {
			lines = []any{value}
		}
		for _, line := range lines {
			text, ok := line.(string)
			if !ok {
				return nil, decision.Invalid("headers", "%.60q is neither a string nor a list of strings", name)
			}
			header.Add(name, text)
		}
	}
	return header, nil
}
