// Package policy describes what iplock counts and what it refuses.
//
// A [Policy] is plain data. Start from [Default], build one in Go, or read one
// with the policyfile package. The json tags are the keys of the policy file;
// an optional field left at zero takes the default that its comment names.
package policy

import "time"

// Policy is everything a guard enforces.
type Policy struct {
	// Version is the version of the format. Only 1 exists.
	Version int `json:"version,omitempty"`
	// Shadow counts and reports what the policy would refuse, and refuses nothing.
	Shadow bool `json:"shadow,omitempty"`
	// ClientIP says how the client's address is found.
	ClientIP ClientIP `json:"client_ip,omitzero"`
	// Outage is what happens while the store is unreachable. The default is local.
	Outage Outage `json:"outage,omitempty"`
	// Lists holds the addresses that are always allowed or always refused.
	Lists Lists `json:"lists,omitzero"`
	// Networks names groups of addresses and CIDR ranges for limit_for, exempt and allow_only.
	Networks map[string][]string `json:"networks,omitempty"`
	// NetworkFiles names networks whose ranges are in list files, or at URLs.
	NetworkFiles map[string][]string `json:"network_files,omitempty"`
	// ListRefresh is how often a list that is named by a URL is fetched again. The default is 1h.
	ListRefresh time.Duration `json:"list_refresh,omitempty"`
	// Geo names the files that say whose an address is, and in which country.
	Geo Geo `json:"geo,omitzero"`
	// Attributes declares the values that rules count by, account included.
	Attributes map[string]Attribute `json:"attributes,omitempty"`
	// SharedExits says which addresses are in the network shared.
	SharedExits SharedExits `json:"shared_exits,omitzero"`
	// History says how long logins are kept for operators to look at.
	History History `json:"history,omitzero"`
	// Scenes holds the things protected, by name. Scenes never share counts.
	Scenes map[string]Scene `json:"scenes"`
}

// Geo names files in MaxMind's format. With them, lists and networks take
// AS64500 and country:ZZ, and rules can count by asn and country.
type Geo struct {
	// ASNFile has the autonomous system of each address.
	ASNFile string `json:"asn_file,omitempty"`
	// CountryFile has the country of each address.
	CountryFile string `json:"country_file,omitempty"`
}

// History is the record of who tried which account.
type History struct {
	// Retention is the longest that an attempt is kept. The default is 7d.
	Retention time.Duration `json:"retention,omitempty"`
	// Disabled keeps none.
	Disabled bool `json:"disabled,omitempty"`
}

// ClientIP says which address a request is counted under.
type ClientIP struct {
	// TrustedProxies lists the addresses and ranges whose header is believed, and
	// "unix" for a proxy on a unix socket. By default the peer is the client.
	TrustedProxies []string `json:"trusted_proxies,omitempty"`
	// TrustedProxyFiles names list files, or URLs, of further trusted proxies.
	TrustedProxyFiles []string `json:"trusted_proxy_files,omitempty"`
	// Header is the only header read. The default is X-Forwarded-For.
	Header string `json:"header,omitempty"`
	// IPv6Prefix is how many leading bits of an IPv6 address make one client. The default is 64.
	IPv6Prefix int `json:"ipv6_prefix,omitempty"`
}

// Lists holds addresses and CIDR ranges that are judged before any rule.
type Lists struct {
	// Allow skips the deny list, bans and address rules. Account rules still hold. A host name stands for the addresses that it has now.
	Allow []string `json:"allow,omitempty"`
	// AllowFiles names list files, or URLs, of further allowed addresses.
	AllowFiles []string `json:"allow_files,omitempty"`
	// Deny is refused everywhere.
	Deny []string `json:"deny,omitempty"`
	// DenyFiles names list files, or URLs, of further refused addresses.
	DenyFiles []string `json:"deny_files,omitempty"`
}

// Attribute declares a value that rules count by. Declaring one is optional, unless its name looks like a slip for another.
type Attribute struct {
	// Header is the request header that holds the value in HTTP traffic.
	Header string `json:"header,omitempty"`
	// Cookie is the cookie that holds the value in HTTP traffic.
	Cookie string `json:"cookie,omitempty"`
	// Query is the query parameter that holds the value in HTTP traffic.
	Query string `json:"query,omitempty"`
	// Field is the form or JSON field that holds the value in HTTP traffic. Dots reach into JSON objects.
	Field string `json:"field,omitempty"`
	// From names the attribute by whose value this one is looked up in Table.
	From string `json:"from,omitempty"`
	// Table is a CSV file with a column for From and one for this attribute.
	Table string `json:"table,omitempty"`
	// Normalize says which spellings share a count. The default is fold for account and for a table's values, otherwise exact.
	Normalize Normalize `json:"normalize,omitempty"`
	// Required makes a missing value an error. Otherwise the rules that need it are skipped.
	Required bool `json:"required,omitempty"`
	// Secret keeps only a hash of the value in keys, events and logs. It is implied by
	// a name that contains key, token, secret, session, password or auth.
	Secret bool `json:"secret,omitempty"`
}

// Scene is one thing protected, such as a login or an API.
type Scene struct {
	// Count is what the scene counts.
	Count Count `json:"count"`
	// Match picks the HTTP traffic the scene applies to. Without it the scene is only called by name.
	Match *Match `json:"match,omitempty"`
	// Charge says which requests spend their cost. The default is all.
	Charge Charge `json:"charge,omitempty"`
	// Costs makes some requests spend more than 1. The highest that fits applies.
	Costs []Cost `json:"costs,omitempty"`
	// Login lets the middleware and the proxy guard a login without help from the application.
	Login *Login `json:"login,omitempty"`
	// Logins is Login for an application with several ways in, which share the scene's counts.
	Logins []Login `json:"logins,omitempty"`
	// CreditServed lets each different page that a client was served make up for one counted response.
	CreditServed bool `json:"credit_served,omitempty"`
	// Devices switches on device tokens.
	Devices *Devices `json:"devices,omitempty"`
	// Familiar makes the networks from which an account has logged in known to it, and reports suspected takeovers.
	Familiar *Familiar `json:"familiar,omitempty"`
	// Completes names the scene that this one is the second factor of. A success here is then that scene's login, and its devices are known here.
	Completes string `json:"completes,omitempty"`
	// Firewall makes `iplock firewall` enforce the scene's bans of addresses. For web bans the default is ports 80 and 443.
	Firewall *Firewall `json:"firewall,omitempty"`
	// ChallengeWhenDegraded makes a scene that has a challenge rule ask it of everyone
	// during an outage and for two minutes after. The default is true.
	ChallengeWhenDegraded *bool `json:"challenge_when_degraded,omitempty"`
	// AllowOnly names the only networks that may pass. The rules still apply to them.
	AllowOnly []string `json:"allow_only,omitempty"`
	// Outage replaces the policy's outage mode for this scene.
	Outage Outage `json:"outage,omitempty"`
	// Shadow counts and reports what the scene would refuse, and refuses nothing.
	Shadow bool `json:"shadow,omitempty"`
	// AttemptTimeout is how long an attempt may stay unsettled before it is a failure, or loses its place in a concurrent scene. The default is 30s.
	AttemptTimeout time.Duration `json:"attempt_timeout,omitempty"`
	// BusyWait is how long an attempt waits for others in flight. The default is 2s.
	BusyWait time.Duration `json:"busy_wait,omitempty"`
	// Rules are charged in this order, and the first refusal stops the rest.
	Rules []Rule `json:"rules,omitempty"`
}

// Cost is what some requests spend in each of their scene's rules.
type Cost struct {
	// Match picks the requests.
	Match Match `json:"match"`
	// Cost is how much each of them spends.
	Cost int `json:"cost"`
}

// Firewall says where a scene's banned addresses cannot connect.
type Firewall struct {
	// Ports are the service's, for TCP and UDP. A file may have ranges, such as 40000-40100.
	Ports []Port `json:"ports"`
}

// Port is a number from 1 to 65535.
type Port int

// Rule says who is counted, how, up to what, and what follows.
type Rule struct {
	// Name is part of the rule's keys: renaming a rule starts its counts afresh.
	Name string `json:"name"`
	// By lists what makes one subject: ip, subnet, account, path, scene, guess, asn, country, phone_block or any attribute.
	By []string `json:"by"`
	// Match narrows the rule to a part of its scene's traffic.
	Match *Match `json:"match,omitempty"`
	// Distinct counts the different values of this name instead of events.
	Distinct string `json:"distinct,omitempty"`
	// Algorithm is how events are counted. The default is fixed.
	Algorithm Algorithm `json:"algorithm,omitempty"`
	// Trap refuses and bans at the first matching request. It takes no limit or window.
	Trap bool `json:"trap,omitempty"`
	// Limit is how many events one window admits.
	Limit int `json:"limit,omitempty"`
	// Window is the time over which events are counted.
	Window time.Duration `json:"window,omitempty"`
	// Calendar replaces Window: the count starts afresh with each day or month.
	Calendar Calendar `json:"calendar,omitempty"`
	// TimeZone is the calendar's, such as Europe/Berlin. The default is UTC.
	TimeZone string `json:"time_zone,omitempty"`
	// KeepOnSuccess makes the rule a budget for strangers: no success clears it, and no known client spends it. By address, a login still takes back its own typos.
	KeepOnSuccess bool `json:"keep_on_success,omitempty"`
	// Share makes a rule by scene act only during an attack: when at least this share of the accounts that fail, such as 0.5, is above the usual level.
	Share float64 `json:"share,omitempty"`
	// Burst is the size of a token bucket. The default is the limit.
	Burst int `json:"burst,omitempty"`
	// Action is the answer past the limit. The default is deny.
	Action Action `json:"action,omitempty"`
	// Ban is the ladder of ban lengths; its last step repeats, and may be forever. Without it a
	// subject is refused only until the window has room.
	Ban []time.Duration `json:"ban,omitempty"`
	// BanScope is where a ban holds. The default is scene.
	BanScope BanScope `json:"ban_scope,omitempty"`
	// Rolling restarts a ban at every try made during it.
	Rolling bool `json:"rolling,omitempty"`
	// Review lists the rule's bans of at least this length for an operator to look at before they end.
	Review time.Duration `json:"review,omitempty"`
	// Forget is how long after a ban ends its ladder level is kept. The default is 24h.
	Forget time.Duration `json:"forget,omitempty"`
	// LimitFor gives named networks another limit. The highest that fits applies.
	LimitFor map[string]int `json:"limit_for,omitempty"`
	// LimitBy gives another limit to some values of an attribute, such as a plan. The highest that fits applies.
	LimitBy map[string]map[string]int `json:"limit_by,omitempty"`
	// Exempt names the networks that skip this rule.
	Exempt []string `json:"exempt,omitempty"`
	// Shadow counts and reports what the rule would refuse, and refuses nothing.
	Shadow bool `json:"shadow,omitempty"`
}

// Match picks HTTP traffic. Every list that is given must fit.
type Match struct {
	// Paths are globs: * stays within a segment and ** crosses segments.
	Paths []string `json:"paths,omitempty"`
	// Except lists globs that are left out, only when spelled exactly so.
	Except []string `json:"except,omitempty"`
	// Methods are HTTP methods.
	Methods []string `json:"methods,omitempty"`
	// ExceptMethods are left out, so that a method nobody thought of is still counted.
	ExceptMethods []string `json:"except_methods,omitempty"`
	// Hosts are host names without a port; *.example.org covers subdomains.
	Hosts []string `json:"hosts,omitempty"`
	// Query lists, for each query parameter, the values that fit; * stands for any text.
	Query map[string][]string `json:"query,omitempty"`
	// ExceptQuery leaves out the requests with one of these values, only when spelled exactly so.
	ExceptQuery map[string][]string `json:"except_query,omitempty"`
	// Fields is Query for the fields of a form or JSON body.
	Fields map[string][]string `json:"fields,omitempty"`
	// ExceptFields is ExceptQuery for the fields of a form or JSON body.
	ExceptFields map[string][]string `json:"except_fields,omitempty"`
	// Status lists response codes, and classes such as 4xx, for scenes that count responses.
	Status []int `json:"status,omitempty"`
	// Unprompted leaves out the responses to requests that a page led to, or that carry credentials. Clients can forge both.
	Unprompted bool `json:"unprompted,omitempty"`
	// Embedded keeps only, or with false leaves out, what anyone's page can make a browser fetch: pictures, and parts of other sites' pages.
	// Clients can forge it, so give those requests a rule of their own.
	Embedded *bool `json:"embedded,omitempty"`
}
