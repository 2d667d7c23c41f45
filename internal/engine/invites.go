package engine

import (
	"context"
	"maps"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/plan"
	"github.com/iplock/iplock/internal/state/device"
	"github.com/iplock/iplock/policy"
)

const (
	// InvitePath is where the middleware and the proxy take an invitation.
	InvitePath = "/.iplock/invite"
	// InviteLife is how long an invitation is good.
	InviteLife = 24 * time.Hour
	// inviteRealm is no scene's name, so that no device token can stand in for an invitation.
	inviteRealm = "?invite"
	// tokenName is the link's parameter for its token. No attribute can have that name.
	tokenName = "_token"
)

// ErrBadInvite does not say what is wrong, since whoever has the link is not yet known to be the owner.
var ErrBadInvite = decision.Invalid("link", "it has been used, or is too old")

// Invite returns the path and query of a link that makes one browser a known device of an account.
// The values are the account as its owner types it, and its tenant's attributes if there are any.
func (e *Engine) Invite(values url.Values) (link string, err error) {
	c := e.callOfInvite(values, netip.Addr{})
	defer c.release()
	issued := e.Now()
	scenes := scenesWithDevices(c.plan)
	if len(scenes) == 0 {
		return "", decision.Invalid("subject", "no scene knows devices: add devices: {} to the login's")
	}
	for _, scene := range scenes {
		who := c.subjectsIn(scene.Attempts)
		if err := c.checkOwner(scene, &who); err != nil {
			return "", err
		}
		if after := e.afterRevocation(scene, &who); after.After(issued) {
			issued = after
		}
	}
	signed := maps.Clone(values)
	signed.Set(tokenName, device.Device{ID: rand.Uint64(), Issued: issued}.Token(e.Keys.Signing(), inviteRealm, values.Encode()))
	return InvitePath + "?" + signed.Encode(), nil
}

// Redeem uses an invitation up, and does what [Engine.Trust] does in each scene that has devices. A reset since has voided it.
func (e *Engine) Redeem(ctx context.Context, query url.Values, ip netip.Addr) (deviceTokens []string, err error) {
	values := maps.Clone(query)
	values.Del(tokenName)
	invite, isSigned := device.Find(e.Keys, query.Get(tokenName), inviteRealm, values.Encode())
	if !isSigned || e.Now().Sub(invite.Issued) > InviteLife {
		return nil, ErrBadInvite
	}
	c := e.callOfInvite(values, ip)
	defer c.release()
	scenes := scenesWithDevices(c.plan)
	isRevoked := slices.ContainsFunc(scenes, func(scene *plan.Scene) bool {
		return !invite.Issued.After(e.lastRevocation(scene, new(c.subjectsIn(scene.Attempts))))
	})
	if isRevoked {
		return nil, ErrBadInvite
	}
	if e.Counters.Outage() != nil { // it could be used once on each node, and would earn no familiar network
		return nil, e.Counters.Outage()
	}
	if !e.Counters.UseOnce("invite:"+strconv.FormatUint(invite.ID, 36), InviteLife) {
		return nil, ErrBadInvite
	}
	for _, scene := range scenes {
		token, err := e.Trust(ctx, scene.Name, &c.req)
		if err != nil {
			return nil, err
		}
		deviceTokens = append(deviceTokens, token)
	}
	return deviceTokens, nil
}

func (e *Engine) callOfInvite(values url.Values, ip netip.Addr) *call {
	req := decision.Request{IP: ip, Account: values.Get(policy.ByAccount), Attrs: map[string]string{}}
	for name := range values {
		req.Attrs[name] = values.Get(name)
	}
	return e.uncheckedCall(&req, policy.Failures)
}

func scenesWithDevices(p *plan.Plan) (scenes []*plan.Scene) {
	for _, name := range slices.Sorted(maps.Keys(p.Scenes)) {
		if scene := p.Scenes[name]; scene.Attempts != nil && scene.Attempts.DeviceLife > 0 {
			scenes = append(scenes, scene)
		}
	}
	return scenes
}
