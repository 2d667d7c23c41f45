package admin_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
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

func ExampleService_Unban() {
	guard, _ := iplock.New(policy.Default())
	defer guard.Close()
	service, _ := admin.New(guard)
	defer service.Close()

	ctx := context.Background()
	denial := admin.Change{Effect: admin.EffectDeny, Subject: "192.0.2.7"}
	service.Add(ctx, denial)
	service.Add(ctx, admin.Change{Effect: admin.EffectBan, Subject: "192.0.2.7"})
	done, _ := service.Unban(ctx, admin.Unban{Subject: "192.0.2.7"})
	fmt.Println(done.Lifted, done.Refused)

	service.Remove(ctx, denial)
	status, _ := service.Status(ctx, "192.0.2.7")
	fmt.Println(status.Summary)
	// Output:
	// 1 true
	// Nothing refuses 192.0.2.7 now.
}

func ExampleService_Handler() {
	guard, _ := iplock.New(policy.Default())
	defer guard.Close()
	const token = "0123456789abcdef0123456789"
	service, _ := admin.New(guard, admin.WithOperators(admin.Operator{Name: "sam", Token: token, Role: admin.RoleViewer}))
	defer service.Close()

	for _, sent := range []string{token, "a guess"} {
		request := httptest.NewRequest(http.MethodGet, "/v1/bans", nil)
		request.Header.Set("Authorization", "Bearer "+sent)
		answer := httptest.NewRecorder()
		service.Handler().ServeHTTP(answer, request)
		fmt.Println(answer.Code)
	}
	// Output:
	// 200
	// 401
}
