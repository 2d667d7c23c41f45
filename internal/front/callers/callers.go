// Package callers knows the API's tokens: whose each is, and which scenes it may count in.
package callers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/iplock/iplock/internal/front/rest"
	"github.com/iplock/iplock/internal/plan"
)

const maxCallers = 1000

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][\w.@-]{0,63}$`)

// Caller is an application or a proxy. The zero Caller is anyone, where no token is needed.
type Caller struct {
	Name, Token string
	// Scenes are those that it is held to. Nil stands for all.
	Scenes []string
}

// Permit returns an error unless the caller may use the scene. A second factor needs its login's scene too, since its success counts there.
func (c Caller) Permit(p *plan.Plan, name string) error {
	if scene := p.Scenes[name]; scene != nil && scene.Completes != nil {
		return cmp.Or(c.permit(name), c.permit(scene.Completes.Name))
	}
	return c.permit(name)
}

func (c Caller) permit(scene string) error {
	if c.Scenes == nil || slices.Contains(c.Scenes, scene) {
		return nil
	}
	return &rest.Problem{Status: http.StatusForbidden, Field: "scene", Detail: fmt.Sprintf("the token of %s is held to %s, and not good for %.70q", c.Name, strings.Join(c.Scenes, "+"), scene)}
}

// Parse reads "name:token" and "name:token:scene+scene", separated by commas or lines. A line may be a # comment.
// An error quotes nothing, since a slip may have put the token anywhere.
func Parse(text string) (callers []Caller, err error) {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for item := range strings.SplitSeq(line, ",") {
			if strings.TrimSpace(item) == "" {
				continue
			}
			caller, err := parseOne(item)
			if err != nil {
				return nil, fmt.Errorf("token %d: %w", len(callers)+1, err)
			}
			callers = append(callers, caller)
		}
	}
	return callers, nil
}

var errForm = errors.New("write it as name:token or name:token:scene+scene, with no colon or space in the token")

func parseOne(item string) (Caller, error) {
	parts := strings.Split(item, ":")
	if len(parts) < 2 || len(parts) > 3 {
		return Caller{}, errForm
	}
	caller := Caller{Name: strings.TrimSpace(parts[0]), Token: strings.TrimSpace(parts[1])}
	if !namePattern.MatchString(caller.Name) || len(strings.Fields(caller.Token)) != 1 {
		return Caller{}, errForm
	}
	if len(parts) == 2 {
		return caller, nil
	}
	var err error
	caller.Scenes, err = ParseScenes(parts[2])
	return caller, err
}

// ParseScenes reads "scene+scene".
func ParseScenes(text string) (scenes []string, err error) {
	for scene := range strings.SplitSeq(text, "+") {
		scene = strings.TrimSpace(scene)
		if !namePattern.MatchString(scene) {
			return nil, errors.New("write its scenes as login+sms, or leave the last colon out")
		}
		scenes = append(scenes, scene)
	}
	return scenes, nil
}

// Registry is safe for concurrent use. Until it is given callers, it lets anyone in.
type Registry struct{ known atomic.Pointer[[]known] }

type known struct {
	Caller
	digest [sha256.Size]byte
}

// Set replaces the callers. One name may have several tokens, as during a rotation.
func (r *Registry) Set(callers []Caller) error {
	if len(callers) == 0 || len(callers) > maxCallers {
		return fmt.Errorf("there are %d tokens: give 1 to %d", len(callers), maxCallers)
	}
	var all []known
	for _, caller := range callers {
		if slices.ContainsFunc(all, func(other known) bool { return other.Token == caller.Token }) {
			return fmt.Errorf("token %d is the same as an earlier one", len(all)+1)
		}
		all = append(all, known{caller, sha256.Sum256([]byte(caller.Token))})
	}
	r.known.Store(&all)
	return nil
}

// IsOpen reports whether no token is needed.
func (r *Registry) IsOpen() bool { return r.known.Load() == nil }

// Secret is the same on nodes with the same tokens, and known only to whoever has all of those.
func (r *Registry) Secret() (secret []byte) {
	if all := r.known.Load(); all != nil {
		for _, caller := range *all {
			secret = append(secret, caller.digest[:]...)
		}
	}
	return secret
}

// Find returns the caller who has the token.
func (r *Registry) Find(token string) (caller Caller, found bool) {
	all := r.known.Load()
	if all == nil {
		return Caller{}, true
	}
	digest := sha256.Sum256([]byte(token))
	for i := range *all {
		if candidate := &(*all)[i]; subtle.ConstantTimeCompare(digest[:], candidate.digest[:]) == 1 {
			return candidate.Caller, true
		}
	}
	return Caller{}, false
}

type callerKey struct{}

// With returns a context for the caller's call.
func With(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// Of returns who is calling.
func Of(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}
