package policy

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	maxScenes       = 256
	maxRules        = 32
	maxMatchedNames = 16
	maxPorts        = 20_000
	maxPortRanges   = 64
)

// Validate returns nil if the policy can take effect, and otherwise [Problems].
func (p Policy) Validate() error {
	c := &checker{policy: p}
	c.reject(p.Version != 0 && p.Version != 1, "version", fmt.Sprintf("version %d is unknown", p.Version), "write version: 1")
	c.outage("outage", p.Outage)
	c.clientIP(p.ClientIP)
	c.optionalDuration("history.retention", p.History.Retention, maxWindow)
	c.sharedExits("shared_exits", p.SharedExits)
	c.allowList(p.Lists)
	c.addresses("lists.deny", p.Lists.Deny)
	c.reject(p.ListRefresh != 0 && (p.ListRefresh < time.Second || p.ListRefresh > 30*day), "list_refresh", FormatDuration(p.ListRefresh)+" is out of range", "use 1s to 30d")
	for _, name := range sortedKeys(p.Networks) {
		c.networkName("networks."+name, name)
		c.addresses("networks."+name, p.Networks[name])
	}
	for _, name := range sortedKeys(p.NetworkFiles) {
		c.networkName("network_files."+name, name)
	}
	for _, name := range sortedKeys(p.Attributes) {
		c.attribute("attributes."+name, name, p.Attributes[name])
	}
	c.reject(len(p.Scenes) == 0, "scenes", "the policy has no scene", "add one; `iplock policy default` prints examples")
	c.reject(len(p.Scenes) > maxScenes, "scenes", "there are too many scenes", fmt.Sprintf("use at most %d", maxScenes))
	for _, name := range sortedKeys(p.Scenes) {
		c.name("scenes."+name, name)
		c.scene("scenes."+name, p.Scenes[name])
	}
	if len(c.problems) > 0 {
		return c.problems
	}
	return nil
}

func (c *checker) outage(key string, mode Outage) {
	oneOf(c, key, mode, OutageLocal, OutageOpen, OutageClosed)
}

func (c *checker) clientIP(client ClientIP) {
	for i, proxy := range client.TrustedProxies {
		if proxy != UnixSocket && proxy != "@" { // Go's name for a peer on a unix socket
			c.address(item("client_ip.trusted_proxies", i), proxy)
		}
	}
	if client.Header != "" {
		c.token("client_ip.header", client.Header, DefaultHeader)
	}
	if client.IPv6Prefix != 0 {
		c.number("client_ip.ipv6_prefix", client.IPv6Prefix, 32, 128)
	}
}

func (c *checker) networkName(key, name string) {
	c.name(key, name)
	c.reject(name == Shared, key, "the name shared is reserved for detected shared exits", "choose another name")
}

// valueName rejects IP for ip: it would name an attribute that nobody sends, and the rule would never fire.
func (c *checker) valueName(key, name string) {
	c.name(key, name)
	lower := strings.ToLower(name)
	builtIn := slices.Contains([]string{ByIP, BySubnet, ByAccount, ByPath, ByScene}, lower)
	if builtIn && name != lower {
		c.add(key, fmt.Sprintf("%q is in the wrong letter case", name), "write "+lower)
		return
	}
	c.typo(key, name)
}

func (c *checker) attribute(key, name string, a Attribute) {
	c.valueName(key, name)
	c.reject(slices.Contains([]string{ByIP, BySubnet, ByPath, ByScene}, name), key, "iplock supplies "+name+" itself", "choose another name")
	oneOf(c, key+".normalize", a.Normalize, Exact, Fold, FoldAccents, ASCII, Digits)
	sources := slices.DeleteFunc([]string{a.Header, a.Cookie, a.Query, a.Field, a.Table}, func(s string) bool { return s == "" })
	c.reject(len(sources) > 1, key, "it has several sources", "keep one of header, cookie, query, field and table")
	c.table(key, name, a)
	if a.Field != "" {
		c.fieldName(key+".field", a.Field)
	}
	if a.Header != "" {
		c.token(key+".header", a.Header, "X-API-Key")
	}
}

func (c *checker) scene(key string, s Scene) {
	c.reject(s.Count == "", key+".count", "it is missing", "use one of failures, requests, responses, concurrent, bans")
	oneOf(c, key+".count", s.Count, Failures, Requests, Responses, Concurrent, Bans)
	c.charges(key, s)
	c.outage(key+".outage", s.Outage)
	c.match(key+".match", s.Match, s.Count)
	c.logins(key, s)
	c.reject(s.CreditServed && s.Count != Responses, key+".credit_served", "only responses can be made up for", "remove it, or use count: responses")
	c.devices(key+".devices", s)
	c.familiar(key+".familiar", s)
	c.completes(key+".completes", s)
	c.firewall(key+".firewall", s)
	challenges := slices.ContainsFunc(s.Rules, func(r Rule) bool { return r.Action == ActionChallenge })
	c.reject(s.ChallengeWhenDegraded != nil && *s.ChallengeWhenDegraded && !challenges, key+".challenge_when_degraded",
		"the scene has no challenge rule", "add one with action: challenge, or remove it")
	for i, name := range s.AllowOnly {
		c.network(item(key+".allow_only", i), name)
	}
	c.optionalDuration(key+".attempt_timeout", s.AttemptTimeout, time.Hour)
	c.optionalDuration(key+".busy_wait", s.BusyWait, 20*time.Second)
	if s.Count != Failures && s.Count != Concurrent {
		c.reject(s.AttemptTimeout != 0, key+".attempt_timeout", "only failures and concurrent scenes have attempts", "remove it")
		c.reject(s.BusyWait != 0, key+".busy_wait", "only failures and concurrent scenes have attempts", "remove it")
	}
	c.reject(len(s.Rules) == 0 && len(s.AllowOnly) == 0, key+".rules", "the scene has no rule", "add one, or remove the scene")
	c.reject(len(s.Rules) > maxRules, key+".rules", "there are too many rules", fmt.Sprintf("use at most %d", maxRules))
	for i, r := range s.Rules {
		ruleKey := item(key+".rules", i)
		taken := slices.ContainsFunc(s.Rules[:i], func(earlier Rule) bool { return earlier.Name == r.Name })
		c.reject(taken, ruleKey+".name", fmt.Sprintf("the scene already has a rule %q", r.Name), "give each rule its own name")
		c.rule(ruleKey, r, s)
	}
}

func (c *checker) completes(key string, s Scene) {
	if s.Completes == "" {
		return
	}
	login := c.policy.Scenes[s.Completes]
	c.reject(s.Count != Failures, key, "only a failures scene can be a second factor", "remove it")
	c.reject(login.Count != Failures || login.Completes != "", key, fmt.Sprintf("the policy has no login called %.70q", s.Completes), "name the failures scene that checks the password")
	c.reject(s.Devices != nil || s.Familiar != nil, key, "a second factor knows the devices of its login", "remove devices and familiar here")
}

func (c *checker) firewall(key string, s Scene) {
	if s.Firewall == nil {
		return
	}
	ports := s.Firewall.Ports
	c.reject(len(ports) == 0 || len(ports) > maxPorts, key+".ports", fmt.Sprintf("it lists %d ports", len(ports)), fmt.Sprintf("list 1 to %d, such as [22]", maxPorts))
	ranges := 0
	for i, port := range ports {
		c.number(item(key+".ports", i), int(port), 1, math.MaxUint16)
		if i == 0 || port != ports[i-1]+1 {
			ranges++
		}
	}
	c.reject(ranges > maxPortRanges, key+".ports", fmt.Sprintf("it lists %d ports and ranges", ranges), fmt.Sprintf("list at most %d", maxPortRanges))
}

func (c *checker) match(key string, m *Match, count Count) {
	if m == nil {
		return
	}
	c.globs(key+".paths", m.Paths)
	c.globs(key+".except", m.Except)
	for i, method := range m.Methods {
		c.token(item(key+".methods", i), method, "POST")
	}
	for i, method := range m.ExceptMethods {
		c.token(item(key+".except_methods", i), method, "GET")
	}
	c.reject(len(m.Methods) > 0 && len(m.ExceptMethods) > 0, key+".except_methods", "methods already says which ones fit", "keep one of the two")
	for i, host := range m.Hosts {
		c.reject(!namesHost(host), item(key+".hosts", i), fmt.Sprintf("%q is not a host name", host),
			"write one such as example.org or *.example.org, without a port")
	}
	c.values(key+".query", m.Query)
	c.values(key+".except_query", m.ExceptQuery)
	c.values(key+".fields", m.Fields)
	c.values(key+".except_fields", m.ExceptFields)
	c.reject(m.Unprompted && count != Responses, key+".unprompted", "any client could leave the scene by sending a Referer", "remove it, or use count: responses")
	c.statuses(key+".status", m.Status)
	c.reject(len(m.Status) > 0 && count != Responses, key+".status", "only responses have a status", "remove it, or use count: responses")
}

func (c *checker) values(key string, byName map[string][]string) {
	c.reject(len(byName) > maxMatchedNames, key, "it has too many names", fmt.Sprintf("use at most %d", maxMatchedNames))
	for _, name := range sortedKeys(byName) {
		c.fieldName(key+"."+name, name)
		c.reject(len(byName[name]) == 0, key+"."+name, "it lists no value", `list some, or write ["*"] for any`)
	}
}

func (c *checker) fieldName(key, name string) {
	hasLetter := strings.ContainsFunc(name, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	c.reject(!hasLetter, key, fmt.Sprintf("%q is not the name of a field", name), "write one such as username or user.email")
}

func namesHost(host string) bool {
	host = strings.TrimPrefix(host, "*.")
	return tokenPattern.MatchString(host) && !strings.Contains(host, "*")
}
