package policy

import "time"

// Default returns the built-in policy, which the caller may change freely.
func Default() Policy {
	return Policy{
		Version: 1,
		Outage:  OutageLocal,
		Attributes: map[string]Attribute{
			"phone": {Normalize: Digits},
		},
		Scenes: map[string]Scene{
			"login":   loginScene(),
			"api":     apiScene(),
			"sms":     smsScene(),
			"scanner": scannerScene(),
			"traps":   trapsScene(),
			"ssh":     sshScene(),
			"mail":    mailScene(),
		},
	}
}

func loginScene() Scene {
	return Scene{Count: Failures, Devices: new(Devices{}.WithDefaults()), Familiar: &Familiar{}, Rules: []Rule{
		{
			Name: "ip", By: []string{ByIP}, Limit: 10, Window: 15 * time.Minute,
			Ban: []time.Duration{10 * time.Minute, time.Hour, day}, Exempt: []string{Shared},
		},
		{
			Name: "account", By: []string{ByAccount}, Limit: 5, Window: 15 * time.Minute,
			Ban: []time.Duration{30 * time.Minute},
		},
		// The daily budgets slide, so that they come back bit by bit and no day has two.
		{Name: "daily", By: []string{ByAccount}, Algorithm: Sliding, Limit: 20, Window: day, KeepOnSuccess: true},
		{Name: "daily_ip", By: []string{ByIP}, Algorithm: Sliding, Limit: 50, Window: day, KeepOnSuccess: true, LimitFor: map[string]int{Shared: 500}},
		{Name: "spray", By: []string{ByGuess}, Distinct: ByAccount, Limit: 10, Window: day},
		{Name: "surge", By: []string{ByScene}, Limit: 30, Window: time.Hour, Share: 0.5, Action: ActionFlag},
	}}
}

// sshScene locks no account: sshd does not ask, and anyone could lock root.
func sshScene() Scene {
	return Scene{Count: Failures, Firewall: &Firewall{Ports: []Port{22}}, Rules: []Rule{
		{
			Name: "ip", By: []string{ByIP}, Limit: 5, Window: 10 * time.Minute,
			Ban: []time.Duration{10 * time.Minute, time.Hour, day}, LimitFor: map[string]int{Shared: 50},
		},
		{Name: "daily_ip", By: []string{ByIP}, Limit: 30, Window: day, Ban: []time.Duration{day}, LimitFor: map[string]int{Shared: 300}},
	}}
}

// mailScene leaves port 25 open, where other servers deliver mail. Its account rules act only where Dovecot asks.
func mailScene() Scene {
	return Scene{Count: Failures, Familiar: &Familiar{}, Firewall: &Firewall{Ports: []Port{110, 143, 465, 587, 993, 995, 4190}}, Rules: []Rule{
		{
			Name: "ip", By: []string{ByIP}, Limit: 10, Window: 15 * time.Minute,
			Ban: []time.Duration{10 * time.Minute, time.Hour, day}, Exempt: []string{Shared},
		},
		{Name: "account", By: []string{ByAccount}, Limit: 5, Window: 15 * time.Minute},
		{Name: "daily", By: []string{ByAccount}, Algorithm: Sliding, Limit: 20, Window: day, KeepOnSuccess: true},
	}}
}

func apiScene() Scene {
	return Scene{Count: Requests, Match: &Match{Paths: []string{"/api/**"}}, Rules: []Rule{
		{
			Name: "reads", By: []string{ByIP}, Limit: 100, Window: time.Minute,
			Match: &Match{Methods: []string{"GET", "HEAD", "OPTIONS"}},
		},
		{
			Name: "writes", By: []string{ByIP}, Limit: 30, Window: time.Minute,
			Match: &Match{ExceptMethods: []string{"GET", "HEAD", "OPTIONS"}},
		},
	}}
}

// smsScene puts the short pause before the daily cap, so that impatient clicks do not use up the day.
func smsScene() Scene {
	return Scene{Count: Requests, Rules: []Rule{
		{Name: "ip", By: []string{ByIP}, Limit: 20, Window: time.Hour},
		{Name: "pause", By: []string{"phone"}, Limit: 1, Window: time.Minute},
		{Name: "daily", By: []string{"phone"}, Limit: 10, Window: day},
	}}
}

// scannerScene holds a client that only guesses at paths to a low limit. Whatever else could
// explain a miss is in the client's hands, so it earns a higher limit and no free pass.
func scannerScene() Scene {
	probes := Rule{
		Name: "probes", By: []string{ByIP}, Distinct: ByPath, Limit: 30, Window: 10 * time.Minute,
		Match: &Match{Status: []int{403, 404}, Methods: []string{"GET", "HEAD", "POST"}, Unprompted: true},
		Ban:   []time.Duration{day}, BanScope: BanAll, Exempt: []string{Shared},
	}
	misses := Rule{
		Name: "misses", By: []string{ByIP}, Distinct: ByPath, Limit: 400, Window: 10 * time.Minute,
		Ban: []time.Duration{10 * time.Minute, time.Hour, day}, BanScope: BanAll, Exempt: []string{Shared},
	}
	return Scene{Count: Responses, Match: &Match{Status: []int{401, 403, 404}}, CreditServed: true, Rules: []Rule{probes, misses}}
}

func trapsScene() Scene {
	return Scene{Count: Requests, Match: &Match{Paths: []string{"/.env", "/.git/config", "/.aws/credentials"}}, Rules: []Rule{{
		Name: "secrets", By: []string{ByIP}, Trap: true,
		Ban: []time.Duration{day}, BanScope: BanAll, Exempt: []string{Shared},
	}}}
}
