package learn

import (
	"hash/maphash"
	"net/http"
	"slices"

	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/internal/front/login"
	"github.com/iplock/iplock/policy"
)

// exchange is a login and its answer. Its request has a stand-in for the password, of which only a keyed hash is kept.
type exchange struct {
	request request
	// fields are those of the body that have a value.
	fields        []payload.Named
	format        policy.Format
	passwordField string
	passwordHash  uint64

	answer login.Answer
	// answerAsSent is the body before it was uncompressed.
	answerAsSent []byte
}

const standIn = "(hidden)"

var (
	hashSeed = maphash.MakeSeed()
)

// readLogin returns nil unless the request has a password. The fields are those of its body.
func readLogin(req *http.Request, body []byte, fields []payload.Named, page inputs) *exchange {
	fields = slices.DeleteFunc(slices.Clone(fields), func(field payload.Named) bool { return field.Text == "" })
	at := slices.IndexFunc(fields, func(field payload.Named) bool { return page.isPassword(field.Name) })
	if at < 0 {
		return readBasicAuth(req)
	}
	password := fields[at]
	hide := func(field, value string) string {
		if value == password.Text || value != "" && page.isPassword(field) {
			return standIn
		}
		return value
	}
	sent := request{method: req.Method, host: req.Host, url: *req.URL, contentType: req.Header.Get("Content-Type"), body: body}
	hidden, err := sent.edited(hide)
	if err != nil { // iplock could not guard such a login
		return nil
	}
	found := &exchange{request: hidden, format: policy.FormatForm, passwordField: password.Name, passwordHash: maphash.String(hashSeed, password.Text)}
	if password.Place == payload.InJSON {
		found.format = policy.FormatJSON
	}
	for _, field := range fields {
		field.Text = hide(field.Name, field.Text)
		found.fields = append(found.fields, field)
	}
	return found
}

func readBasicAuth(req *http.Request) *exchange {
	account, password, isBasic := req.BasicAuth()
	if !isBasic {
		return nil
	}
	hash := maphash.String(hashSeed, account+":"+password)
	if account == password || login.IsAPIToken(password) {
		account = standIn
	}
	return &exchange{request: request{method: req.Method, host: req.Host, url: *req.URL, basicAuth: true, basicAccount: account}, passwordHash: hash}
}

func (e *exchange) repeats(earlier *exchange, page inputs) bool {
	isOtherName := func(field payload.Named) bool {
		return page.mayBeAccount(field.Name) && page.looksLikeAccount(field.Name) && field.Text != earlier.value(field.Name)
	}
	return e.passwordHash == earlier.passwordHash && !slices.ContainsFunc(e.fields, isOtherName)
}

func (e *exchange) fieldNames() (names []string) {
	for _, field := range e.fields {
		if !slices.Contains(names, field.Name) {
			names = append(names, field.Name)
		}
	}
	return names
}

func (e *exchange) value(name string) string {
	for _, field := range e.fields {
		if field.Name == name {
			return field.Text
		}
	}
	return ""
}
