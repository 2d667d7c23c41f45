package plan

import (
	"net/http"
	"slices"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/policy"
)

// SceneOfLog returns the first of some scenes that the policy has, for a login that a log tells of.
// A fallback is skipped if it takes HTTP traffic: guesses at root over ssh must not lock a web account of that name.
func (p *Plan) SceneOfLog(names []string) (string, error) {
	if len(names) == 0 {
		return "", decision.Invalid("scene", "a login needs one")
	}
	for i, name := range names {
		if scene := p.Scenes[name]; scene != nil && (i == 0 || !scene.takesHTTP()) {
			return name, nil
		}
	}
	_, err := p.Scene(names[0])
	return "", err
}

// LoggedLogin returns the scene and the outcome of a login that a line of an access log tells of. The outcome is empty if it tells of none.
func (p *Plan) LoggedLogin(req *decision.Request, status int) (scene string, outcome decision.Outcome) {
	if req.Method == http.MethodGet || req.Method == http.MethodHead || req.Method == http.MethodOptions {
		return "", ""
	}
	for _, login := range p.Logins(req) {
		if showsInLog(login) {
			return login.Scene.Name, outcomeByStatus(&login.Login, status)
		}
	}
	return "", ""
}

// showsInLog reports whether a path, which is all that an access log has, tells the login from other requests.
func showsInLog(login *Login) bool {
	hasPaths, hasFields := false, false
	for _, m := range []*policy.Match{login.Scene.Match, login.Match} {
		hasPaths = hasPaths || m != nil && len(m.Paths) > 0
		hasFields = hasFields || m != nil && len(m.Fields)+len(m.ExceptFields) > 0
	}
	return !login.BasicAuth && !hasFields && (hasPaths || login.PasswordField == "")
}

// outcomeByStatus is empty unless the status can tell. Of several alternatives, the first is taken for the usual one.
func outcomeByStatus(login *policy.Login, status int) decision.Outcome {
	usual := login.Success.Alternatives()
	if len(usual) == 0 || len(usual[0].Status) == 0 || usual[0].ReadsBody() {
		return ""
	}
	byStatusAlone := func(r policy.Response) bool { return !r.ReadsBody() && policy.HasStatus(r.Status, status) }
	switch {
	case policy.HasStatus(usual[0].Status, status):
		return decision.Success
	case slices.ContainsFunc(login.Cancel.Alternatives(), byStatusAlone):
		return decision.Cancel
	case login.Failure == nil && status >= http.StatusInternalServerError:
		return decision.Unanswered
	case login.Failure == nil || slices.ContainsFunc(login.Failure.Alternatives(), byStatusAlone):
		return decision.Failure
	}
	return decision.Cancel
}
