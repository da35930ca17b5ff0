package local

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/owned"
	"github.com/clawup/clawup/internal/host"
)

const lockWait = 10 * time.Minute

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
