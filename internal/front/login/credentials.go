// Package login reads an application's own HTTP traffic as logins: whose
// password a request tries, and what the response says of it.
//
// Doubt counts against the client. A loose spelling still makes a request an
// attempt, but only the exact one earns a success.
package login

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/policy"
)

// SiteAccount is the account of a login that has only a password. So the rules by account are
// the whole site's budget, and they spare its known devices and networks as they do any account's.
const SiteAccount = "_site"

// Credentials are what a request tries.
type Credentials struct {
	// Account is empty if the request names none.
	Account string
	// Password is empty if the description names no field for it, or the request has several.
	Password string
	// Exact means that the application surely read this account and password.
	Exact bool
}

// Why a login cannot be read, beside the errors of the payload package.
var (
	ErrTwoAccounts = errors.New("the login names the account more than once")
	ErrManyGuesses = errors.New("the request tries several passwords")
)

// Read returns nil if the request is no login. After an error it may be one, and must not reach the application.
func Read(r *http.Request, body *payload.Payload, description *policy.Login) (*Credentials, error) {
	read := fromFields
	if description.BasicAuth {
		read = fromBasicAuth
	} else if description.Format == policy.FormatXMLRPC {
		read = fromXMLRPC
	}
	credentials, err := read(r, body, description)
	if credentials != nil && strings.Contains(credentials.Account, "\x00") { // some applications drop a NUL, and some all that follows it
		return nil, payload.ErrMalformed
	}
	return credentials, err
}

const tokenMarker = "x-oauth-basic" //nolint:gosec // what git hosts take in place of a password

// IsAPIToken reports whether this password of Basic authentication says that the name is a token, and so a secret.
func IsAPIToken(password string) bool { return password == "" || password == tokenMarker }

func fromBasicAuth(r *http.Request, _ *payload.Payload, _ *policy.Login) (*Credentials, error) {
	lines := r.Header.Values("Authorization")
	if len(lines) > 1 {
		return nil, ErrTwoAccounts
	}
	if !strings.HasPrefix(strings.ToLower(strings.Join(lines, "")), "basic") {
		return nil, nil
	}
	account, password, ok := r.BasicAuth()
	if !ok {
		return nil, payload.ErrMalformed
	}
	if IsAPIToken(password) {
		return &Credentials{Password: account}, nil
	}
	return &Credentials{Account: account, Password: password, Exact: true}, nil
}

func fromFields(r *http.Request, body *payload.Payload, description *policy.Login) (*Credentials, error) {
	credentials := &Credentials{Exact: true}
	if description.PasswordField != "" {
		tries, err := credentials.readPassword(r, body, description)
		if !tries {
			return nil, err
		}
	}
	if description.AccountField == "" {
		if body.IsJSONList() { // a batch may try many passwords
			return nil, payload.ErrMalformed
		}
		credentials.Account = SiteAccount
		return credentials, nil
	}
	accounts, err := valuesOf(body, description.AccountField, description.AccountArgument)
	if err != nil {
		return nil, err
	}
	names := distinctTexts(accounts)
	switch {
	case body.IsJSONList() || slices.ContainsFunc(accounts, isOpaque):
		return nil, payload.ErrMalformed
	case len(names) > 1 || isRepeatedInBody(accounts) && !payload.IsGraphQL(description.AccountField):
		return nil, ErrTwoAccounts
	case len(accounts) == 0 && description.PasswordField == "" && showsPage(r, body):
		return nil, nil
	}
	credentials.Account = strings.Join(names, "")
	credentials.Exact = credentials.Exact && isExact(accounts, r, description)
	return credentials, nil
}

func valuesOf(body *payload.Payload, field, argument string) ([]payload.Value, error) {
	if argument != "" {
		return body.GraphQLValues(field, argument)
	}
	return body.Values(field)
}

// readPassword reports whether the request has a password. A body too large to hold goes on, unless one turns up in it.
func (c *Credentials) readPassword(r *http.Request, body *payload.Payload, description *policy.Login) (tries bool, err error) {
	passwords, err := valuesOf(body, description.PasswordField, description.PasswordArgument)
	if errors.Is(err, payload.ErrTooLarge) && len(passwords) == 0 {
		err = body.Forbid(r.Context(), description.PasswordField)
		if err == nil && description.PasswordArgument != "" {
			err = body.Forbid(r.Context(), "variables."+description.PasswordArgument)
		}
		return false, err
	}
	if err != nil {
		return false, err
	}
	if payload.IsGraphQL(description.PasswordField) && len(passwords) > 1 { // aliases let one request try thousands
		return false, ErrManyGuesses
	}
	if len(passwords) == 1 {
		c.Password = passwords[0].Text
	}
	c.Exact = isExact(passwords, r, description)
	return len(distinctTexts(passwords)) > 0 || slices.ContainsFunc(passwords, isOpaque), nil
}

// showsPage reports whether the request only asks for the login form.
func showsPage(r *http.Request, body *payload.Payload) bool {
	text, _ := body.Bytes()
	return len(text) == 0 && slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, r.Method)
}

// isRepeatedInBody is false for a form whose address repeats its account, as a link that fills it in does.
func isRepeatedInBody(values []payload.Value) bool {
	inBody := slices.DeleteFunc(slices.Clone(values), func(value payload.Value) bool { return value.Text == "" || value.Place == payload.InQuery })
	return len(inBody) > 1
}

func isOpaque(value payload.Value) bool { return value.Opaque }

// distinctTexts returns the different texts that are not empty, up to two.
func distinctTexts(values []payload.Value) (texts []string) {
	for _, value := range values {
		if value.Text != "" && len(texts) < 2 && !slices.Contains(texts, value.Text) {
			texts = append(texts, value.Text)
		}
	}
	return texts
}

// isExact reports whether there is one value, in the place where the application reads it.
func isExact(values []payload.Value, r *http.Request, description *policy.Login) bool {
	if len(values) != 1 || !values[0].Exact || values[0].Opaque {
		return false
	}
	switch values[0].Place {
	case payload.InForm:
		return description.Format != policy.FormatJSON && r.Method == http.MethodPost // PHP and Django read a form only from a POST
	case payload.InJSON:
		return description.Format != policy.FormatForm
	}
	return false
}
