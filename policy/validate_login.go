package policy

import (
	"fmt"
	"strings"
)

const (
	maxLogins       = 16
	maxAlternatives = 16
)

func (c *checker) logins(sceneKey string, s Scene) {
	c.reject(s.Login != nil && len(s.Logins) > 0, sceneKey+".logins", "the scene has login too", "move that into the list")
	c.reject(len(s.Logins) > maxLogins, sceneKey+".logins", "there are too many", fmt.Sprintf("use at most %d", maxLogins))
	if s.Login != nil {
		c.login(sceneKey+".login", *s.Login, s)
	}
	for i, login := range s.Logins {
		c.login(item(sceneKey+".logins", i), login, s)
	}
}

func (c *checker) login(key string, login Login, s Scene) {
	c.reject(s.Count != Failures, key, "only failures scenes guard a login", "use count: failures")
	c.reject(s.Match == nil && login.Match == nil, key, "nothing says which requests are logins", "add match: {paths: [/login], methods: [POST]} to the scene")
	c.match(key+".match", login.Match, s.Count)
	oneOf(c, key+".format", login.Format, FormatForm, FormatJSON, FormatXMLRPC)
	c.credentials(key, login)

	c.reject(login.Success.IsZero() && login.Failure == nil, key+".success", "it would fit every response", "set status, location, cookie, json or contains")
	if !login.Success.IsZero() {
		c.response(key+".success", login.Success)
	}
	if login.Failure != nil {
		c.response(key+".failure", *login.Failure)
	}
	if login.Cancel != nil {
		c.response(key+".cancel", *login.Cancel)
	}
}

func (c *checker) credentials(key string, login Login) {
	const fix = "write the field as variables.NAME, or remove it"
	c.reject(login.AccountArgument != "" && !strings.HasPrefix(login.AccountField, "variables."), key+".account_argument", "it is for GraphQL", fix)
	c.reject(login.PasswordArgument != "" && !strings.HasPrefix(login.PasswordField, "variables."), key+".password_argument", "it is for GraphQL", fix)
	namesField := login.AccountField != "" || login.PasswordField != ""
	switch {
	case login.Format == FormatXMLRPC:
		c.reject(namesField || login.BasicAuth, key, "XML-RPC has the account and the password among its parameters", "remove account_field, password_field and basic_auth")
	case login.BasicAuth:
		c.reject(namesField || login.Format != "", key, "Basic authentication has no body", "remove account_field, password_field and format")
	case !namesField:
		c.add(key, "nothing says where the account or the password is", "set account_field and password_field, or basic_auth")
	case login.PasswordField != "":
		c.fieldName(key+".password_field", login.PasswordField)
		c.reject(login.PasswordField == login.AccountField, key+".password_field", "it is the account's field too", "name the field that holds the password")
	}
}

func (c *checker) response(key string, r Response) {
	c.reject(r.IsZero(), key, "it would fit every response", "set status, location, cookie, json or contains")
	c.statuses(key+".status", r.Status)
	c.globs(key+".location", r.Location)
	if r.Cookie != "" {
		c.token(key+".cookie", r.Cookie, "session")
	}
	c.reject(r.NewCookie && r.Cookie == "", key+".new_cookie", "no cookie is named", "add cookie, or remove it")
	beside := r
	beside.Any = nil
	c.reject(len(r.Any) > 0 && !beside.IsZero(), key+".any", "it stands beside other keys", "move those into each alternative")
	c.reject(len(r.Any) > maxAlternatives, key, "there are too many alternatives", fmt.Sprintf("use at most %d", maxAlternatives))
	for i, alternative := range r.Any {
		c.reject(len(alternative.Any) > 0, item(key, i), "an alternative has alternatives of its own", "make them one list")
		c.response(item(key, i), alternative)
	}
}
