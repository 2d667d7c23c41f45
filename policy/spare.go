package policy

import (
	"cmp"
	"slices"
	"time"
)

// Devices gives a device that has logged in before a budget of its own, so that
// an attack on the account does not lock its owner out.
type Devices struct {
	// Limit is how many failures in a row one device may have in a window. The default is 5.
	Limit int `json:"limit,omitempty"`
	// AccountLimit is how many failures all of an account's devices may have in a window. The default is 15.
	AccountLimit int `json:"account_limit,omitempty"`
	// Window is the time over which both are counted. The default is 24h.
	Window time.Duration `json:"window,omitempty"`
	// Lifetime is how long a token is good after the login that gave it out. The default is 90d.
	Lifetime time.Duration `json:"lifetime,omitempty"`
}

// WithDefaults fills in the fields that are zero.
func (d Devices) WithDefaults() Devices {
	return Devices{Limit: cmp.Or(d.Limit, 5), AccountLimit: cmp.Or(d.AccountLimit, 15), Window: cmp.Or(d.Window, day), Lifetime: cmp.Or(d.Lifetime, 90*day)}
}

// Familiar gives a client on a network from which the account has logged in a budget
// of its own, as [Devices] does for one that keeps a token.
type Familiar struct {
	// Lifetime is how long a network stays familiar after a login from it. The default is 30d.
	Lifetime time.Duration `json:"lifetime,omitempty"`
	// Networks is how many an account has; the one unused for longest gives way. The default is 10.
	Networks int `json:"networks,omitempty"`
	// Limit is how many failures in a row an account may have from one of them in 30 minutes; in a window it may have twice as many.
	// The default is 5, or the scene's lowest limit by account if that is lower.
	Limit int `json:"limit,omitempty"`
	// AccountLimit is how many failures an account may have from all of them in a window. The default is 15.
	AccountLimit int `json:"account_limit,omitempty"`
	// AddressLimit is how many failures one network may have in a window, on all the accounts that it is familiar to. The default is 50.
	AddressLimit int `json:"address_limit,omitempty"`
	// Window is the time over which all three are counted. The default is 24h.
	Window time.Duration `json:"window,omitempty"`
}

// WithDefaults fills in the fields that are zero, for a scene with the given rules.
func (f Familiar) WithDefaults(rules []Rule) Familiar {
	limit := 5
	for _, r := range rules {
		denies := r.Action == "" || r.Action == ActionDeny
		if denies && !r.Shadow && r.Limit > 0 && r.Distinct == "" && slices.Contains(r.By, ByAccount) {
			limit = min(limit, r.Limit)
		}
	}
	return Familiar{
		Lifetime: cmp.Or(f.Lifetime, 30*day), Networks: cmp.Or(f.Networks, 10), Window: cmp.Or(f.Window, day),
		Limit: cmp.Or(f.Limit, limit), AccountLimit: cmp.Or(f.AccountLimit, 15), AddressLimit: cmp.Or(f.AddressLimit, 50),
	}
}

// MaxRepeats is how often in a day a wrong password may be tried again on an account, at no cost to any rule.
const MaxRepeats = 100

// SharedExits says when an address is in the network [Shared], and when it loses that again.
type SharedExits struct {
	// Accounts: an address from which more accounts than this logged in within a day is shared. The default is 20.
	Accounts int `json:"accounts,omitempty"`
	// Keep is how long it stays so. The default is 7d.
	Keep time.Duration `json:"keep,omitempty"`
	// StuffingAccounts: failures on this many accounts within StuffingWindow are stuffing. The default is 30.
	StuffingAccounts int `json:"stuffing_accounts,omitempty"`
	// StuffingWindow is the time over which those accounts are counted. The default is 15m.
	StuffingWindow time.Duration `json:"stuffing_window,omitempty"`
	// StuffingDailyAccounts: so are failures on this many accounts within a day. The default is 100.
	StuffingDailyAccounts int `json:"stuffing_daily_accounts,omitempty"`
	// StuffingRatio is how many times the accounts that failed must outnumber those that logged in meanwhile. The default is 2.
	StuffingRatio int `json:"stuffing_ratio,omitempty"`
	// TargetedFailures: this many failures within a day, on few accounts, are targeted. The default is 100.
	TargetedFailures int `json:"targeted_failures,omitempty"`
	// TargetedAccounts is how many accounts are few. The default is 2.
	TargetedAccounts int `json:"targeted_accounts,omitempty"`
	// Suspend is how long stuffing or targeted sets shared aside. The default is 24h.
	Suspend time.Duration `json:"suspend,omitempty"`
}

// WithDefaults fills in the fields that are zero.
func (s SharedExits) WithDefaults() SharedExits {
	return SharedExits{
		Accounts: cmp.Or(s.Accounts, 20), Keep: cmp.Or(s.Keep, 7*day),
		StuffingAccounts: cmp.Or(s.StuffingAccounts, 30), StuffingWindow: cmp.Or(s.StuffingWindow, 15*time.Minute),
		StuffingDailyAccounts: cmp.Or(s.StuffingDailyAccounts, 100), StuffingRatio: cmp.Or(s.StuffingRatio, 2),
		TargetedFailures: cmp.Or(s.TargetedFailures, 100), TargetedAccounts: cmp.Or(s.TargetedAccounts, 2), Suspend: cmp.Or(s.Suspend, day),
	}
}

func (c *checker) devices(key string, s Scene) {
	if s.Devices == nil {
		return
	}
	d := s.Devices.WithDefaults()
	c.reject(s.Count != Failures, key, "only failures scenes have logins", "remove it")
	c.number(key+".limit", d.Limit, 1, maxLimit)
	c.number(key+".account_limit", d.AccountLimit, 1, maxLimit)
	c.duration(key+".window", d.Window, maxWindow)
	c.duration(key+".lifetime", d.Lifetime, maxWindow)
}

func (c *checker) familiar(key string, s Scene) {
	if s.Familiar == nil {
		return
	}
	f := s.Familiar.WithDefaults(s.Rules)
	c.reject(s.Count != Failures, key, "only failures scenes have logins", "remove it")
	c.duration(key+".lifetime", f.Lifetime, maxWindow)
	c.number(key+".networks", f.Networks, 1, 100)
	c.number(key+".limit", f.Limit, 1, maxSlidingLimit)
	c.number(key+".account_limit", f.AccountLimit, 1, maxSlidingLimit)
	c.number(key+".address_limit", f.AddressLimit, 1, maxSlidingLimit)
	c.duration(key+".window", f.Window, maxWindow)
}

func (c *checker) sharedExits(key string, s SharedExits) {
	s = s.WithDefaults()
	c.number(key+".accounts", s.Accounts, 1, maxDistinctLimit-1)
	c.number(key+".stuffing_accounts", s.StuffingAccounts, 1, maxDistinctLimit)
	c.number(key+".stuffing_daily_accounts", s.StuffingDailyAccounts, 1, maxDistinctLimit)
	c.number(key+".stuffing_ratio", s.StuffingRatio, 1, maxDistinctLimit)
	c.number(key+".targeted_failures", s.TargetedFailures, 1, maxLimit)
	c.number(key+".targeted_accounts", s.TargetedAccounts, 1, maxDistinctLimit-1)
	c.duration(key+".keep", s.Keep, maxWindow)
	c.duration(key+".stuffing_window", s.StuffingWindow, day)
	c.duration(key+".suspend", s.Suspend, maxWindow)
}
