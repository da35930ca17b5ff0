package local

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/owned"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
)

const lockWait = 10 * time.Minute

// ErrStopped is the answer to a dial of a gateway that has no supervisor.
var ErrStopped = errors.New("the gateway is not running; `clawup start` or an apply starts it")

// Ready returns nil if the gateway of a host in dir answers. It starts no program, so it can be asked often.
func Ready(ctx context.Context, dir, stack, name string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	link, err := folders(dir).place(stack, name).Connect(ctx, false)
	if err != nil {
		return err
	}
	defer link.Close()
	return gateway.Ready(ctx, link.DialGateway)
}

// Stop stops the gateways that a fleet has in dir, and calls stopping before each that runs. It needs neither the
// fleet's key nor its manifest, which may be broken. The next apply starts them again.
func Stop(ctx context.Context, dir, fleetID string, stopping func(host string)) error {
	provider := New(dir)
	inventory, err := provider.Observe(ctx, fleetID)
	for _, m := range inventory.Machines {
		if stopErr := stop(ctx, provider, m, stopping); stopErr != nil {
			err = errors.Join(err, fmt.Errorf("stopping the gateway of %s: %w", m.Host, stopErr))
		}
	}
	return err
}

func stop(ctx context.Context, provider *owned.Provider, m cloud.Machine, stopping func(string)) error {
	session, err := provider.Open(ctx, m, host.Act)
	if err != nil {
		return err
	}
	defer session.Close()
	if locked, holder, err := session.Lock(ctx, "clawup stop", lockWait); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("%s is still working on it", holder)
	}
	// Taking a release back starts the gateway, so that must not come after the stop.
	if _, err := session.Settle(ctx); err != nil {
		return err
	}
	if unit, err := session.Unit(ctx); err != nil {
		return err
	} else if unit.Running {
		stopping(m.Host)
	}
	return session.Stop(ctx)
}
