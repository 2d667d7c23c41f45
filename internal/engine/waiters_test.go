package engine

import (
	"fmt"
	"testing"

	"github.com/iplock/iplock/internal/expect"
)

func TestWaitersOnAFewAccountsLeaveRoomForOthers(t *testing.T) {
	var w waiters
	for i := range 4400 {
		w.enter(fmt.Sprint("victim", i%20))
	}
	for i := range 120 {
		expect.Equal(t, "room for an honest login", w.enter(fmt.Sprint("user", i%10)), true)
	}
}
