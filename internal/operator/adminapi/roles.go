package adminapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/front/rest"
)

// Role is what an operator may do through [Service.Handler].
type Role string

// The roles. Each may do all that the ones before it may.
const (
	RoleViewer  Role = "viewer"  // read
	RoleSupport Role = "support" // unban too
	RoleAdmin   Role = "admin"   // everything
)

var roles = []Role{RoleViewer, RoleSupport, RoleAdmin}

func (r Role) includes(other Role) bool { return slices.Index(roles, r) >= slices.Index(roles, other) }

type callerKey struct{}

// hasRole reports whether the caller has the role in every scene. That is true of a program, which calls the service itself.
func hasRole(ctx context.Context, least Role) bool {
	who, isOperator := ctx.Value(callerKey{}).(caller)
	return !isOperator || who.permit(least, "") == nil
}

// permit returns an error unless the operator has the role in the scene or, with an empty one, in all.
func (c *caller) permit(least Role, scene string) error {
	var detail string
	switch {
	case !c.Role.includes(least):
		detail = fmt.Sprintf("this needs the role %s, and %s has %s", least, c.Name, c.Role)
	case least != RoleViewer && len(c.Scenes) > 0 && !slices.Contains(c.Scenes, scene):
		detail = fmt.Sprintf("%s has the role %s only in %s, and can only ban, unban and raise limits with that as the scene", c.Name, c.Role, strings.Join(c.Scenes, " or "))
	default:
		return nil
	}
	return &rest.Problem{Status: http.StatusForbidden, Detail: detail}
}

// scoped is the input of a route that can be held to one scene.
type scoped interface{ scene() string }

func (u Unban) scene() string { return u.Scene }

func (c Change) scene() string {
	if c.Effect != EffectBan && c.Effect != EffectLimit {
		return ""
	}
	return c.Scene
}

// permitInput follows [authenticator.requires], once the input has been read.
func permitInput(ctx context.Context, least Role, input any) error {
	who, _ := ctx.Value(callerKey{}).(caller)
	if in, ok := input.(scoped); ok {
		return who.permit(least, in.scene())
	}
	return who.permit(least, "")
}
