package policy

import "time"

// Count is the kind of event that a scene counts.
type Count string

// The kinds of scene.
const (
	Failures   Count = "failures"   // wrong guesses of a secret, through Begin and settling
	Requests   Count = "requests"   // every call, through Check
	Responses  Count = "responses"  // what the application answered, through Observe
	Concurrent Count = "concurrent" // requests or jobs in flight, through Begin and settling
	Bans       Count = "bans"       // the bans that an address earns in the failures scenes, to find repeat offenders
)

// Charge says which requests spend their cost in a scene's rules.
type Charge string

// The ways to charge.
const (
	ChargeAll     Charge = "all"     // a refused request has spent it in the rules before the one that refused
	ChargeAllowed Charge = "allowed" // a refused request spends nothing
)

// Calendar is a window that opens and closes with the date.
type Calendar string

// The calendars.
const (
	Day   Calendar = "day"
	Month Calendar = "month"
)

// Algorithm is how a rule counts.
type Algorithm string

// The algorithms.
const (
	Fixed   Algorithm = "fixed"   // a window that opens at the first event
	Sliding Algorithm = "sliding" // an exact log of the last window
	Bucket  Algorithm = "bucket"  // a token bucket that refills limit tokens a window
)

// Action is how a rule answers past its limit.
type Action string

// The actions.
const (
	ActionDeny      Action = "deny"
	ActionChallenge Action = "challenge" // let through whoever passes a captcha
	ActionFlag      Action = "flag"      // allow, and name the rule in the decision's flags
)

// Outage is how a scene decides while the store is unreachable.
type Outage string

// The outage modes. Lists, and bans that the node has seen, hold in all of them.
const (
	OutageLocal  Outage = "local"  // count in the node, at twice the limit
	OutageOpen   Outage = "open"   // allow
	OutageClosed Outage = "closed" // refuse
)

// BanScope is where a ban holds.
type BanScope string

// The ban scopes.
const (
	BanScene BanScope = "scene" // in the rule's own scene
	BanWeb   BanScope = "web"   // in every scene but those of other services, such as ssh and mail; for rules by ip or subnet
	BanAll   BanScope = "all"   // everywhere; for rules by ip or subnet
)

// IsSiteWide reports whether a ban holds beyond its rule's own scene.
func (s BanScope) IsSiteWide() bool { return s == BanWeb || s == BanAll }

// Normalize says which spellings of a value share one count.
type Normalize string

// The ways to normalise.
const (
	Exact       Normalize = "exact"        // as given
	Fold        Normalize = "fold"         // trimmed, NFKC, case folded, without invisible characters
	FoldAccents Normalize = "fold_accents" // as Fold, and without accents
	ASCII       Normalize = "ascii"        // as FoldAccents, for an application that cleans typed names down to ASCII; a name with markup or symbols is an error
	Digits      Normalize = "digits"       // the digits alone; those of an international phone number as it is dialled, however it was written
)

// The names in [Rule.By] and [Rule.Distinct] that iplock supplies. Any other is an attribute.
const (
	ByIP         = "ip"
	BySubnet     = "subnet" // IPv4 /24, IPv6 /48
	ByAccount    = "account"
	ByPath       = "path"
	ByScene      = "scene"       // everyone together
	ByGuess      = "guess"       // the password's fingerprint, unless an attribute has this name
	ByASN        = "asn"         // the address's autonomous system, such as AS64500, unless an attribute has this name
	ByCountry    = "country"     // the address's country, such as DE, unless an attribute has this name
	ByPhoneBlock = "phone_block" // the attribute phone without its last five digits, unless an attribute has this name
)

// Shared is the network of addresses that many people use. It needs no declaring.
const Shared = "shared"

// UnixSocket stands among the trusted proxies for a peer on a unix socket.
const UnixSocket = "unix"

// What an optional field left at zero means.
const (
	DefaultHeader         = "X-Forwarded-For"
	DefaultIPv6Prefix     = 64
	DefaultAttemptTimeout = 30 * time.Second
	DefaultBusyWait       = 2 * time.Second
	DefaultRetention      = 7 * day
	DefaultListRefresh    = time.Hour
	DefaultForget         = 24 * time.Hour
)
