package testserver

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// Address returns a free loopback address, reserved for the rest of the test.
//
// The port is below the range that outgoing connections use, so a server can
// be restarted on it. Holding its UDP twin keeps other test processes off it.
func Address(t testing.TB) string {
	t.Helper()
	for range 1000 {
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(11000+rand.IntN(9000)))
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		// A listener would not do as the probe: a process forked meanwhile keeps it open, and it passes for the server.
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return address
		}
		_ = conn.Close()
	}
	t.Fatal("no free port")
	return ""
}

// Port returns the port of an address.
func Port(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}
