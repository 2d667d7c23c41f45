package daemon

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"

	"github.com/iplock/iplock/internal/operator/demo"
)

// RunDemo serves the console of a simulated site until ctx ends.
func RunDemo(ctx context.Context, address string, stdout io.Writer) error {
	if isPublic(address) {
		return fmt.Errorf("--admin-listen %s can be reached from other machines, and the demo's token is no secret: listen on 127.0.0.1", address)
	}
	site, err := demo.Start(ctx)
	if err != nil {
		return err
	}
	defer site.Close()
	const connections = 256
	servers := &servers{
		log: slog.New(slog.DiscardHandler), node: site.Node, limits: Limits{Connections: connections, ClientConnections: connections},
		serving: map[net.Listener]server{}, background: []func(context.Context){site.Run},
	}
	defer servers.close()
	if err := servers.add("admin-listen", address, apiServer(site.Service.Handler()), servers.callerOf); err != nil {
		return err
	}
	for listener := range servers.serving {
		fmt.Fprintf(stdout, "This is a demo: its users and attacks are simulated, and nothing is kept.\nOpen http://%s and sign in with the token: %s\n", listener.Addr(), demo.Token)
	}
	return servers.run(ctx)
}
