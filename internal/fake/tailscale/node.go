package tailscale

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"tailscale.com/ipn/store/mem"
	"tailscale.com/tsnet"
	"tailscale.com/types/logger"
)

// Up does for a stand-in host what `tailscale up` does: it starts a real node, which hands serve each connection to
// its port 22. status is the node's `tailscale status --json`. The node lasts until the test ends.
func (n *Tailnet) Up(controlURL, hostname, authKey string, serve func(net.Conn)) (status func() (any, error), err error) {
	if controlURL != n.URL {
		return nil, fmt.Errorf("%s is not the stand-in's control server", controlURL)
	}
	// The key decides whether the device is ephemeral. The flag only lets the state stay in memory.
	node := &tsnet.Server{
		Hostname: hostname, AuthKey: authKey, ControlURL: controlURL, Dir: n.t.TempDir(), Store: new(mem.Store), Ephemeral: true, UserLogf: logger.Discard,
	}
	client, err := node.LocalClient()
	if err != nil {
		return nil, err
	}
	n.t.Cleanup(func() { node.Close() })
	ctx, cancel := context.WithTimeout(n.t.Context(), time.Minute)
	defer cancel()
	listener, listenErr := node.Listen("tcp", ":22")
	if _, err := node.Up(ctx); err != nil || listenErr != nil {
		return nil, errors.Join(listenErr, err)
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(conn)
		}
	}()
	return func() (any, error) { return client.StatusWithoutPeers(n.t.Context()) }, nil
}
