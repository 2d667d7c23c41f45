package policy

import "slices"

// Login tells how to read a login from an application's own HTTP traffic.
type Login struct {
	// Match narrows the login to a part of its scene's traffic.
	Match *Match `json:"match,omitempty"`
	// Format is the kind of body that the application reads. By default a form and JSON can both earn a success.
	Format Format `json:"format,omitempty"`
	// AccountField is the form or JSON field that holds the account. Dots reach into JSON objects.
	AccountField string `json:"account_field,omitempty"`
	// PasswordField is the field that holds the password. If it is named, a request without a password is no login.
	PasswordField string `json:"password_field,omitempty"`
	// AccountArgument is the GraphQL argument that the account's variable is given to, if their names differ.
	AccountArgument string `json:"account_argument,omitempty"`
	// PasswordArgument is the same for the password.
	PasswordArgument string `json:"password_argument,omitempty"`
	// BasicAuth reads the account and the password from Basic authentication instead.
	BasicAuth bool `json:"basic_auth,omitempty"`
	// Success describes the response to a right password.
	Success Response `json:"success,omitzero"`
	// Failure describes the response to a wrong one. Without it, all but a success or a cancel is a failure.
	// With it, a response that fits nothing is a cancel.
	Failure *Response `json:"failure,omitempty"`
	// Cancel describes the response given when the password was never checked.
	Cancel *Response `json:"cancel,omitempty"`
}

// Format is a kind of request body.
type Format string

// The formats.
const (
	FormatForm Format = "form" // URL-encoded or multipart
	FormatJSON Format = "json"
	// FormatXMLRPC is the WordPress, MetaWeblog, Blogger and Movable Type APIs, which need no fields named.
	FormatXMLRPC Format = "xmlrpc"
)

// Response describes an HTTP response. Everything that is given must fit.
type Response struct {
	// Status lists response codes, and classes such as 2xx.
	Status []int `json:"status,omitempty"`
	// Location lists globs for the path of the Location header.
	Location []string `json:"location,omitempty"`
	// Cookie is the name of a cookie that the response sets; * stands for any text.
	Cookie string `json:"cookie,omitempty"`
	// NewCookie adds that the request did not carry that cookie, for an application that renews it in any answer.
	NewCookie bool `json:"new_cookie,omitempty"`
	// JSON gives the values that members of a JSON body must have.
	JSON JSONMembers `json:"json,omitempty"`
	// Contains is a text that the body must have.
	Contains string `json:"contains,omitempty"`
	// Lacks is a text that the body must not have.
	Lacks string `json:"lacks,omitempty"`
	// Fault is the code of an XML-RPC fault in the body.
	Fault int `json:"fault,omitempty"`
	// Any lists alternatives, of which one must fit. A policy file may give the list in place of the whole description.
	Any []Response `json:"any,omitempty"`
}

// JSONMembers maps a member's path, such as data.login.ok or errors.0.code, to its value as text.
type JSONMembers map[string]string

// Two values in [JSONMembers] have a meaning of their own.
const (
	AnyValue  = "*"    // anything but null, false, and an empty text, list or object
	NullValue = "null" // null, or no such member
)

// In a list of statuses, these stand for whole classes. A policy file writes them as 2xx.
const (
	Status1xx = iota + 1
	Status2xx
	Status3xx
	Status4xx
	Status5xx
)

// HasStatus reports whether a list of codes and classes holds the status.
func HasStatus(list []int, status int) bool {
	return slices.Contains(list, status) || slices.Contains(list, status/100)
}

// IsZero reports whether nothing is described.
func (r Response) IsZero() bool {
	return len(r.Status) == 0 && len(r.Location) == 0 && r.Cookie == "" && !r.ReadsBody() && len(r.Any) == 0
}

// ReadsBody reports whether the description, or one of its alternatives, is about the body.
func (r Response) ReadsBody() bool {
	return len(r.JSON) > 0 || r.Contains != "" || r.Lacks != "" || r.Fault != 0 || slices.ContainsFunc(r.Any, Response.ReadsBody)
}

// Alternatives returns Any, or else the description alone. It is empty if nothing is described.
func (r *Response) Alternatives() []Response {
	if r == nil || r.IsZero() {
		return nil
	}
	if len(r.Any) > 0 {
		return r.Any
	}
	return []Response{*r}
}

// EveryLogin returns Login and Logins as one list.
func (s Scene) EveryLogin() []Login {
	if s.Login != nil {
		return append([]Login{*s.Login}, s.Logins...)
	}
	return s.Logins
}
