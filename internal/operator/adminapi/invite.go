package adminapi

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/engine"
	"github.com/iplock/iplock/internal/state/audit"
	"github.com/iplock/iplock/policy"
)

// Invitation asks for a link that lets a locked-out owner in behind the middleware or the proxy.
type Invitation struct {
	// Subject is account:NAME, as its owner types it. With tenants it is such as tenant:acme,account:NAME.
	Subject string `json:"subject"`
	// Of is optional: the account that Subject must turn out to be, as iplock prints it.
	Of string `json:"of,omitempty"`
	// Site is where visitors reach the application, such as https://example.org. The default is the daemon's proxy, if it has one.
	Site   string `json:"site,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Invited is the outcome of an [Invitation].
type Invited struct {
	// Link works once. Without a site it is only a path.
	Link  string    `json:"link"`
	Until time.Time `json:"until"`
}

// Invite returns a link that makes the browser which opens it a known device of the account. It still needs the password.
func (s *Service) Invite(ctx context.Context, in Invitation) (Invited, error) {
	who, err := s.node.Plan().ParseSubject(in.Subject)
	if err = cmp.Or(err, checkReason(in.Reason), checkSite(in.Site)); err != nil {
		return Invited{}, err
	}
	if _, isAccount := who.Part(policy.ByAccount); !isAccount || who.Addr().IsValid() {
		return Invited{}, decision.Invalid("subject", "only an account can be invited: write account:NAME")
	}
	if in.Of != "" && in.Of != who.String() {
		return Invited{}, decision.Invalid("subject", "that is %s, another account than %s", subject.Readable(who.String()), subject.Readable(in.Of))
	}
	values := url.Values{}
	for _, part := range strings.SplitN(in.Subject, ",", len(who)) {
		name, typed, _ := strings.Cut(strings.TrimSpace(part), ":")
		values.Set(name, typed)
	}
	path, err := s.node.Engine.Invite(values)
	if err != nil {
		return Invited{}, err
	}
	site := strings.TrimSuffix(cmp.Or(in.Site, s.node.Site), "/")
	invited := Invited{Link: site + path, Until: s.node.Now().Add(engine.InviteLife).UTC()}
	return invited, s.record(ctx, audit.Record{Action: "invite", Subject: who.String(), Until: invited.Until, Reason: in.Reason})
}

func checkSite(site string) error {
	parsed, err := url.Parse(site)
	isOrigin := err == nil && strings.TrimSuffix(site, "/") == parsed.Scheme+"://"+parsed.Host
	if site == "" || isOrigin && (parsed.Scheme == "http" || parsed.Scheme == "https") {
		return nil
	}
	return decision.Invalid("site", "%.60q is not such as https://example.org", site)
}
