package reconcile

import (
	"context"
	"net"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/host"
)

// Opener is a provider whose machines are entered in a way of its own. They have no boot key, and join no Network.
type Opener interface {
	Open(ctx context.Context, m cloud.Machine, intent host.Intent) (*host.Session, error)
}

// Rekeyer is a provider whose machines the user has given the deploy key.
type Rekeyer interface {
	// Rekey takes the former keys off each, and tells how that went, one call at a time.
	Rekey(ctx context.Context, fleet string, done func(host string, changed bool, err error))
}

// Network is a private network. A node is one machine's membership in it.
type Network interface {
	// Join makes the session's machine a member unless it is one, and returns its node.
	// former, which may be empty, is the host's last node. If that is another machine's, it is removed first.
	Join(ctx context.Context, session *host.Session, owner cloud.Owner, former string) (node string, err error)
	// Dial reaches the SSH server of a node.
	Dial(ctx context.Context, node string) (net.Conn, error)
	// Remove takes a node off the network, if it is on it. Its machine may be gone.
	Remove(ctx context.Context, node string) error
	// Tend reports whether a node is still a member, and gives it the fleet's settings.
	Tend(ctx context.Context, node string) (member bool, err error)
	// Sweep removes every node that Join made for a host, recorded or not.
	Sweep(ctx context.Context, owner cloud.Owner) error
	// Uninstall stops the network's software on a machine whose node was removed.
	Uninstall(ctx context.Context, session *host.Session) error
}
