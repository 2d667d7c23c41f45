package testserver

import (
	"io"
	"net"
	"sync"
	"testing"
	"time"
)

// Delayed returns an address that leads to the target, as a network with that round trip would.
func Delayed(t testing.TB, target string, roundTrip time.Duration) string {
	t.Helper()
	listener, err := net.Listen("tcp", Address(t))
	if err != nil {
		t.Fatal(err)
	}
	var relays sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		relays.Wait()
	})
	relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() { relay(client, target, roundTrip) })
		}
	})
	return listener.Addr().String()
}

func relay(client net.Conn, target string, delay time.Duration) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server) }() // it ends with the connections
	buffer := make([]byte, 1<<20)
	for {
		n, err := client.Read(buffer)
		time.Sleep(delay)
		if _, writeErr := server.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}
