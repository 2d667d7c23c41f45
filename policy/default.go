package policy

import "time"

// Default returns the built-in policy, which the caller may change freely.
func Default() Policy {
	return Policy{
		Version: 1,
		Outage:  OutageLocal,
		Attributes: map[string]Attribute{
			// Many databases ignore accents, so each accented spelling would be a fresh budget for the same account.
			ByAccount: {Normalize: FoldAccents},
			"phone":   {Normalize: Digits, Required: true},
		},
		Scenes: map[string]Scene{
			"login":   loginScene(),
			"code":    codeScene(),
			"signup":  signupScene(),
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
			Ban: ladder(), Exempt: []string{Shared},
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

// codeScene is a second factor. Whoever gets here has the password, so the budget is small.
func codeScene() Scene {
	return Scene{Count: Failures, Completes: "login", Rules: []Rule{
		{Name: "account", By: []string{ByAccount}, Limit: 5, Window: 15 * time.Minute},
		{Name: "daily", By: []string{ByAccount}, Algorithm: Sliding, Limit: 10, Window: day, KeepOnSuccess: true},
	}}
}

func signupScene() Scene {
	return Scene{Count: Requests, Rules: []Rule{
		{Name: "ip", By: []string{ByIP}, Limit: 20, Window: time.Hour, LimitFor: map[string]int{Shared: 200}},
		{Name: "daily_ip", By: []string{ByIP}, Limit: 50, Window: day, LimitFor: map[string]int{Shared: 1000}},
		{Name: "subnet", By: []string{BySubnet}, Limit: 200, Window: day, LimitFor: map[string]int{Shared: 2000}},
	}}
}

// sshScene locks no account: sshd does not ask, and anyone could lock root.
func sshScene() Scene {
	return Scene{Count: Failures, Firewall: &Firewall{Ports: []Port{22}}, Rules: []Rule{
		{
			Name: "ip", By: []string{ByIP}, Limit: 5, Window: 10 * time.Minute,
			Ban: ladder(), LimitFor: map[string]int{Shared: 50},
		},
		{Name: "daily_ip", By: []string{ByIP}, Limit: 30, Window: day, Ban: []time.Duration{day}, LimitFor: map[string]int{Shared: 300}},
	}}
}

// mailScene leaves port 25 open, where other servers deliver mail. Its account rules act only where Dovecot asks.
func mailScene() Scene {
	return Scene{Count: Failures, Familiar: &Familiar{}, Firewall: &Firewall{Ports: []Port{110, 143, 465, 587, 993, 995, 4190}}, Rules: []Rule{
		{
			Name: "ip", By: []string{ByIP}, Limit: 10, Window: 15 * time.Minute,
			Ban: ladder(), Exempt: []string{Shared},
		},
		{Name: "account", By: []string{ByAccount}, Limit: 5, Window: 15 * time.Minute},
		{Name: "daily", By: []string{ByAccount}, Algorithm: Sliding, Limit: 20, Window: day, KeepOnSuccess: true},
		{Name: "daily_ip", By: []string{ByIP}, Algorithm: Sliding, Limit: 50, Window: day, KeepOnSuccess: true, LimitFor: map[string]int{Shared: 500}},
	}}
}

// apiScene counts embedded reads apart, so that a page full of image tags cannot spend a visitor's limit.
func apiScene() Scene {
	reading := func() []string { return []string{"GET", "HEAD", "OPTIONS"} }
	return Scene{Count: Requests, Match: &Match{Paths: []string{"/api/**"}}, Rules: []Rule{
		{Name: "reads", By: []string{ByIP}, Limit: 100, Window: time.Minute, Match: &Match{Methods: reading(), Embedded: new(false)}},
		{Name: "writes", By: []string{ByIP}, Limit: 30, Window: time.Minute, Match: &Match{ExceptMethods: reading()}},
		{Name: "embedded", By: []string{ByIP}, Limit: 100, Window: time.Minute, Match: &Match{Methods: reading(), Embedded: new(true)}},
	}}
}

// smsScene puts the short pause before the daily cap, so that impatient clicks do not use up the day.
func smsScene() Scene {
	return Scene{Count: Requests, Rules: []Rule{
		{Name: "ip", By: []string{ByIP}, Limit: 20, Window: time.Hour, LimitFor: map[string]int{Shared: 200}},
		{Name: "pause", By: []string{"phone"}, Limit: 1, Window: time.Minute},
		{Name: "daily", By: []string{"phone"}, Limit: 10, Window: day},
		{Name: "block", By: []string{ByPhoneBlock}, Limit: 300, Window: day},
	}}
}

// scannerScene holds a client that only guesses at paths to a low limit. Whatever else could
// explain a miss is in the client's hands, so it earns a higher limit and no free pass.
func scannerScene() Scene {
	rule := func(name string, limit int, match Match) Rule {
		return Rule{
			Name: name, By: []string{ByIP}, Distinct: ByPath, Limit: limit, Window: 10 * time.Minute, Match: &match,
			Ban: ladder(), BanScope: BanWeb, Exempt: []string{Shared},
		}
	}
	const closedByNginx = 444
	return Scene{Count: Responses, Match: &Match{Status: []int{401, 403, 404, closedByNginx}}, CreditServed: true, Rules: []Rule{
		rule("probes", 30, Match{Status: []int{403, 404, closedByNginx}, Methods: []string{"GET", "HEAD", "POST"}, Unprompted: true}),
		rule("misses", 400, Match{Embedded: new(false)}),
		rule("embedded", 400, Match{Embedded: new(true)}),
	}}
}

func trapsScene() Scene {
	return Scene{Count: Requests, Match: &Match{Paths: []string{"/.env", "/.git/config", "/.aws/credentials"}}, Rules: []Rule{{
		Name: "secrets", By: []string{ByIP}, Trap: true,
		Ban: ladder(), BanScope: BanWeb, Exempt: []string{Shared},
	}}}
}

// ladder starts short, since a first ban may be a mistake.
func ladder() []time.Duration { return []time.Duration{10 * time.Minute, time.Hour, day} }
