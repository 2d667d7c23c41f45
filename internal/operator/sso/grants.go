package sso

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/iplock/iplock/internal/front/callers"
	"github.com/iplock/iplock/internal/operator/adminapi"
)

// grant gives the members of a group a role, in some scenes or, with nil, in all.
type grant struct {
	group  string
	role   adminapi.Role
	scenes []string
}

type grants []grant

var highestFirst = []adminapi.Role{adminapi.RoleAdmin, adminapi.RoleSupport, adminapi.RoleViewer}

func parseGrants(text string) (all grants, err error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("nobody could sign in: write group=role, with viewer, support or admin")
	}
	for item := range strings.SplitSeq(text, ",") {
		equals := strings.LastIndexByte(item, '=')
		role, scenes, isHeld := strings.Cut(item[equals+1:], ":")
		g := grant{group: strings.TrimSpace(item[:max(0, equals)]), role: adminapi.Role(strings.TrimSpace(role))}
		if g.group == "" || !slices.Contains(highestFirst, g.role) {
			return nil, fmt.Errorf("%q is not group=role, with viewer, support or admin", item)
		}
		if isHeld {
			if g.scenes, err = callers.ParseScenes(scenes); err != nil {
				return nil, fmt.Errorf("%q: %w", item, err)
			}
		}
		all = append(all, g)
	}
	return all, nil
}

// operatorFor gives the highest role of the groups, in all the scenes for which they have that one.
func (all grants) operatorFor(groups []string) (who adminapi.Operator, hasRole bool) {
	for _, role := range highestFirst {
		for _, g := range all {
			if g.role != role || !slices.Contains(groups, g.group) {
				continue
			}
			if g.scenes == nil {
				return adminapi.Operator{Role: role}, true
			}
			who.Role = role
			who.Scenes = append(who.Scenes, g.scenes...)
		}
		if who.Role != "" {
			return who, true
		}
	}
	return who, false
}
