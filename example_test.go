package iplock_test

import (
	"context"
	"fmt"
	"log"
	"net/netip"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/policy"
)

func ExampleGuard_Begin() {
	guard, err := iplock.New(policy.Default())
	if err != nil {
		log.Fatal(err)
	}
	defer guard.Close()

	ctx := context.Background()
	client := iplock.Request{IP: netip.MustParseAddr("203.0.113.7"), Account: "ann"}
	for _, password := range []string{"123456", "password", "qwerty", "letmein", "dragon", "monkey"} {
		attempt, err := guard.Begin(ctx, "login", client)
		if err != nil || !attempt.Allowed() {
			fmt.Println("try again in", attempt.RetryAfter.Round(time.Minute))
			return
		}
		if password == "correct horse" {
			attempt.Succeed(ctx)
			return
		}
		next, _ := attempt.Fail(ctx)
		fmt.Println("wrong; tries left:", next.Remaining)
	}
	// Output:
	// wrong; tries left: 4
	// wrong; tries left: 3
	// wrong; tries left: 2
	// wrong; tries left: 1
	// wrong; tries left: 0
	// try again in 30m0s
}

func ExampleGuard_Check() {
	guard, err := iplock.New(policy.Policy{Scenes: map[string]policy.Scene{
		"sms": {Count: policy.Requests, Rules: []policy.Rule{
			{Name: "pause", By: []string{"phone"}, Limit: 1, Window: time.Minute},
		}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer guard.Close()

	client := iplock.Request{IP: netip.MustParseAddr("203.0.113.7"), Attrs: map[string]string{"phone": "+15550100"}}
	for range 2 {
		decision, _ := guard.Check(context.Background(), "sms", client)
		fmt.Println(decision.Verdict)
	}
	// Output:
	// allow
	// deny
}

func ExampleWithHook() {
	guard, err := iplock.New(policy.Default(), iplock.WithHook(func(event iplock.Event) {
		fmt.Println(event.Kind, event.Subject, "by", event.Scene)
	}))
	if err != nil {
		log.Fatal(err)
	}
	defer guard.Close()

	for page := range 30 {
		scanner := iplock.Request{IP: netip.MustParseAddr("203.0.113.7"), Path: fmt.Sprint("/backup-", page, ".zip")}
		guard.Observe(context.Background(), scanner, iplock.Response{Status: 404})
	}
	// Output: ban 203.0.113.7 by scanner
}
