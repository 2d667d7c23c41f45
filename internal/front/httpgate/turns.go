package httpgate

import (
	"context"
	"net/netip"
	"sync"
)

// bodiesPerClient are read into memory at once. Further ones wait, unread, so that stalled uploads hold little memory.
const bodiesPerClient = 32

// smallBody needs no turn, so that a client who stalls holds up no ordinary login from its address.
const smallBody = 8 << 10

// bodyTurns is the clients whose bodies are being read.
type bodyTurns struct {
	mu       sync.Mutex
	byClient map[netip.Prefix]*clientTurns
}

type clientTurns struct {
	reading chan struct{}
	users   int // reading or waiting
}

// take waits for a turn, or until the request has ended and its body no longer blocks.
func (b *bodyTurns) take(ctx context.Context, client netip.Prefix) (release func()) {
	turns := b.join(client)
	select {
	case turns.reading <- struct{}{}:
		return func() {
			<-turns.reading
			b.leave(client, turns)
		}
	case <-ctx.Done():
		return func() { b.leave(client, turns) }
	}
}

func (b *bodyTurns) join(client netip.Prefix) *clientTurns {
	b.mu.Lock()
	defer b.mu.Unlock()
	turns := b.byClient[client]
	if turns == nil {
		turns = &clientTurns{reading: make(chan struct{}, bodiesPerClient)}
		b.byClient[client] = turns
	}
	turns.users++
	return turns
}

func (b *bodyTurns) leave(client netip.Prefix, turns *clientTurns) {
	b.mu.Lock()
	defer b.mu.Unlock()
	turns.users--
	if turns.users == 0 {
		delete(b.byClient, client)
	}
}
