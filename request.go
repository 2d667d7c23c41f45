package iplock

import (
	"net/netip"

	"github.com/iplock/iplock/internal/decision"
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
	// Prompted says that a page led to the request, or that it carries credentials. A match with unprompted leaves it out.
	Prompted bool
	// Embedded says that the request is for a picture, or for a part of another site's page. A match can pick those or leave them out.
	Embedded bool
	// Cost is how much of a limit [Guard.Check] spends. Zero means what the scene's costs say, or else 1.
	Cost int
	// DeviceToken is what an earlier success gave this client. A bad one is ignored.
	DeviceToken string
	// PasswordFingerprint is any digest of the password that is the same each time. With it, a wrong password
	// counts once for an account, and one that is tried on many is refused. iplock keys and shortens it.
	PasswordFingerprint string
	// PasswordLeaked says that the password is in a list of breached ones. A stranger's success then has the flag leaked_password.
	PasswordLeaked bool
	// ChallengePassed says that the application has just checked a captcha. It satisfies challenge rules, and no others.
	ChallengePassed bool
}

// into fills in the engine's form field by field: a literal would be built and then copied, at a tenth of a check's cost.
func (r *Request) into(e *decision.Request) *decision.Request {
	e.IP = r.IP
	e.Account = r.Account
	e.Attrs = r.Attrs
	e.Method = r.Method
	e.Path = r.Path
	e.Host = r.Host
	e.UserAgent = r.UserAgent
	e.Prompted = r.Prompted
	e.Embedded = r.Embedded
	e.Cost = r.Cost
	e.PasswordFingerprint = r.PasswordFingerprint
	e.PasswordLeaked = r.PasswordLeaked
	e.DeviceToken = r.DeviceToken
	e.ChallengePassed = r.ChallengePassed
	return e
}

// Response is what the application answered.
type Response struct {
	// Status is the HTTP status code.
	Status int
	// Scene, if set, counts the response in that scene alone. A scene without a match needs it.
	Scene string
}
