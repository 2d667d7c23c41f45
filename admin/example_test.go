package admin_test

import (
	"context"
	"fmt"
	"time"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/admin"
	"github.com/iplock/iplock/policy"
)

func Example() {
	guard, _ := iplock.New(policy.Default())
	defer guard.Close()
	service, _ := admin.New(guard)
	defer service.Close()

	ctx := admin.As(context.Background(), "fraud-job")
	service.Add(ctx, admin.Change{Effect: admin.EffectBan, Subject: "account:Ann", For: admin.Duration(time.Hour), Reason: "chargebacks"})

	status, _ := service.Status(ctx, "account:ann")
	fmt.Println(status.Refused, status.Events[0].Operator, status.Events[0].Reason)
	// Output: true fraud-job chargebacks
}
