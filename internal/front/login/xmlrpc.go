package login

import (
	"net/http"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/base/payload"
	"github.com/iplock/iplock/policy"
)

// accountAt is the account's place among the parameters, for the methods that do not have it second. The password follows it.
var accountAt = map[string]int{
	"wp.getUsersBlogs":       0,
	"wp.getPage":             2,
	"wp.editPage":            2,
	"blogger.getPost":        2,
	"blogger.getRecentPosts": 2,
	"blogger.newPost":        2,
	"blogger.editPost":       2,
	"blogger.deletePost":     2,
	"metaWeblog.deletePost":  2,
}

var (
	blogAPIs      = []string{"wp", "metaWeblog", "blogger", "mt"}
	publicAPIs    = []string{"system", "pingback", "demo"}
	publicMethods = []string{"mt.supportedMethods", "mt.supportedTextFilters", "mt.getTrackbackPings"}
)

// fromXMLRPC admits a multicall only if all of its calls have the same credentials, so that it is one guess.
func fromXMLRPC(r *http.Request, body *payload.Payload, _ *policy.Login) (found *Credentials, err error) {
	calls, err := body.XMLRPCCalls(r.Context())
	if err != nil {
		return nil, err
	}
	for _, call := range calls {
		credentials, err := credentialsOf(call)
		switch {
		case err != nil:
			return nil, err
		case credentials == nil:
		case found != nil && *found != *credentials:
			return nil, ErrManyGuesses
		default:
			found = credentials
		}
	}
	if len(calls) > 1 && found != nil { // the answer of another call could pass for a success
		found.Exact = false
	}
	return found, nil
}

func credentialsOf(call payload.Call) (*Credentials, error) {
	api, _, _ := strings.Cut(call.Method, ".")
	if slices.Contains(publicAPIs, api) || slices.Contains(publicMethods, call.Method) {
		return nil, nil
	}
	at, unusual := accountAt[call.Method]
	if !unusual {
		at = 1
	}
	if !slices.Contains(blogAPIs, api) || len(call.Params) <= at { // a plugin's method may take a password anywhere
		return &Credentials{}, nil
	}
	leading := call.Params[:min(len(call.Params), at+2)]
	if slices.ContainsFunc(leading, isOpaque) {
		return nil, payload.ErrMalformed
	}
	checksPassword := call.Method != "wp.newComment" // which may let anyone comment
	if len(leading) < at+2 {
		return &Credentials{Account: leading[at].Text}, nil
	}
	return &Credentials{Account: leading[at].Text, Password: leading[at+1].Text, Exact: checksPassword}, nil
}
