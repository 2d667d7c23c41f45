package iplock

import (
	"net/netip"

	"github.com/iplock/iplock/internal/engine"
)

// Request is what is known of a client. Only IP is required; a rule that needs
// a value which is empty here is skipped.
type Request struct {
	// IP is the client's address. Behind a proxy, get it from the httpguard package.
	IP netip.Addr
	// Account is the name as typed, whether or not such an account exists.
	Account string
	// Attrs holds other values that rules count by, such as "phone" or "api_key".
	Attrs map[string]string
	// Method, Path and Host are compared with the match of scenes and rules.
	// Path is as it was sent, and may have a query.
	Method, Path, Host string
	// UserAgent is kept only as a digest, in the record of a ban.
	UserAgent string
	// Cost is how much of a limit [Guard.Check] spends. Zero means 1.
	Cost int
	// DeviceToken is what an earlier success gave this client. A bad one is ignored.
	DeviceToken string
	// ChallengePassed says that the application has just checked a captcha. It satisfies challenge rules, and no others.
	ChallengePassed bool
}

func (r *Request) internal() engine.Request {
	return engine.Request{
		IP: r.IP, Account: r.Account, Attrs: r.Attrs, Method: r.Method, Path: r.Path, Host: r.Host,
		UserAgent: r.UserAgent, Cost: r.Cost, DeviceToken: r.DeviceToken, ChallengePassed: r.ChallengePassed,
	}
}

// Response is what the application answered.
type Response struct {
	// Status is the HTTP status code.
	Status int
	// Scene, if set, counts the response in that scene alone. A scene without a match needs it.
	Scene string
}
