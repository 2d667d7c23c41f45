package engine

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/iplock/iplock/internal/clientip"
	"github.com/iplock/iplock/internal/match"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// Resolve finds the client behind a peer, by the policy's client_ip settings.
func (e *Engine) Resolve(peer string, header http.Header) clientip.Client {
	client := e.Resolver().Resolve(peer, header)
	e.watch.Resolved(client, header)
	if client.Addr == clientip.Unknown && !client.IsProxy {
		e.stats.UnknownClients.Add(1)
	}
	return client
}

// Resolver is for what is not the guarded traffic: it leaves no trace in metrics or warnings.
func (e *Engine) Resolver() *clientip.Resolver { return e.plan.Load().resolver }

// Inspect counts HTTP traffic in every requests scene that matches, and holds
// it to what the responses scenes have counted before.
func (e *Engine) Inspect(req *Request) (Decision, error) {
	c, err := e.newCall(req)
	if err != nil {
		return Decision{}, err
	}
	defer c.release()
	if err := c.checkNamed(); err != nil {
		return Decision{}, err
	}
	c.matching()
	if !c.screen() {
		if err := c.chargeTraffic(); err != nil {
			return Decision{}, err
		}
		err = c.run()
	}
	c.finish()
	return c.decision, err
}

// Screen judges HTTP traffic by the lists and entries alone, and counts nothing.
func (e *Engine) Screen(req *Request) (Decision, error) {
	c, err := e.newCall(req)
	if err != nil {
		return Decision{}, err
	}
	defer c.release()
	c.matching()
	if c.screen() {
		return c.decision, nil
	}
	return Decision{Verdict: Allow}, nil
}

func (c *call) matching() {
	for _, sc := range c.plan.matched {
		if sc.matcher.Fits(&c.target) {
			c.scenes = append(c.scenes, sc)
		}
	}
}

// chargeTraffic leaves the call in its requests scenes.
func (c *call) chargeTraffic() error {
	for _, r := range c.plan.traffic {
		verb := store.Hit
		if r.scene.count == policy.Responses {
			verb = store.Try
		}
		if slices.Contains(c.scenes, r.scene) {
			if err := c.charge(r, verb); err != nil {
				return err
			}
		}
	}
	c.scenes = slices.DeleteFunc(c.scenes, func(sc *scene) bool { return sc.count != policy.Requests })
	return nil
}

// trafficRules returns the rules that Inspect charges, in order. Traps come first,
// so that a client over some limit still springs them. A site-wide responses
// rule is left out: its bans are entries, which cost no round trip.
func trafficRules(matched []*scene) []*rule {
	var traps, gates, counters []*rule
	for _, sc := range matched {
		switch {
		case sc.count == policy.Responses:
			gates = append(gates, slices.DeleteFunc(slices.Clone(sc.rules), func(r *rule) bool { return r.siteWide })...)
		case sc.count == policy.Requests && slices.ContainsFunc(sc.rules, func(r *rule) bool { return r.trap }):
			traps = append(traps, sc.rules...)
		case sc.count == policy.Requests:
			counters = append(counters, sc.rules...)
		}
	}
	return slices.Concat(traps, gates, counters)
}

// Login is a failures scene that reads its attempts from HTTP traffic.
type Login struct {
	*policy.Login
	Scene  string
	Shadow bool
}

// Logins returns those that match the request.
func (e *Engine) Logins(req *Request) (logins []Login) {
	for _, sc := range e.plan.Load().matched {
		if sc.login != nil && sc.matcher.Fits(new(match.NewTarget(req.Method, req.Host, req.Path))) {
			logins = append(logins, Login{Login: sc.login, Scene: sc.name, Shadow: sc.shadow})
		}
	}
	return logins
}

// Attributes reads every attribute that the policy declares.
func (e *Engine) Attributes(source Source) (map[string]string, error) {
	values := map[string]string{}
	for name, declared := range e.plan.Load().source.Attributes {
		value, err := source.Attribute(name, declared)
		if err != nil {
			return nil, err
		}
		if value != "" {
			values[name] = value
		}
	}
	return values, nil
}

type attemptsKey struct{}

// WatchAttempts returns a context that sets begun when an attempt is begun
// under it, so that the response to a failed login is not taken for a scanner's.
func WatchAttempts(ctx context.Context, begun *atomic.Bool) context.Context {
	return context.WithValue(ctx, attemptsKey{}, begun)
}

func noteAttempt(ctx context.Context) {
	if begun, ok := ctx.Value(attemptsKey{}).(*atomic.Bool); ok {
		begun.Store(true)
	}
}
