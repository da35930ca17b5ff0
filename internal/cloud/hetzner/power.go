package hetzner

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/settle"
)

// shutdownGrace outlasts the 330 s that a gateway may take to finish its runs.
const shutdownGrace = 6 * time.Minute

var errServerGone = errors.New("the server no longer exists")

// ownServer returns the machine's server, once it is either running or off.
func (p *Provider) ownServer(ctx context.Context, m cloud.Machine) (*hcloud.Server, error) {
	id, err := strconv.ParseInt(m.ID, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%q is not the id of a server", m.ID)
	}
	server, _, err := p.api.Server.GetByID(ctx, id)
	if err != nil {
		return nil, err
	}
	if server == nil {
		return nil, errServerGone
	}
	return server, checkServer(server, m.Owner)
}

func checkServer(server *hcloud.Server, owner cloud.Owner) error {
	if err := labelSet(server.Labels).checkOwner("server", server.Name, owner); err != nil {
		return err
	}
	if server.Status != hcloud.ServerStatusRunning && server.Status != hcloud.ServerStatusOff {
		return settle.Pending("server " + server.Name + " is " + string(server.Status))
	}
	return nil
}

// running returns the server as a machine, or starts it if it is off.
func (p *Provider) running(ctx context.Context, server *hcloud.Server) (cloud.Machine, error) {
	if server.Status == hcloud.ServerStatusOff {
		return cloud.Machine{}, settle.Changed(p.actions.await(ctx)(p.api.Server.Poweron(ctx, server)))
	}
	if server.PublicNet.IPv4.IsUnspecified() {
		return cloud.Machine{}, fmt.Errorf("server %s has no public IPv4 address: assign one in the Hetzner Console", server.Name)
	}
	return toMachine(server)
}

// stopper returns a step that succeeds once the server is off. A shutdown only presses the power button,
// so the power is cut if the server has not stopped in good time.
func (p *Provider) stopper() func(context.Context, *hcloud.Server) error {
	var asked time.Time
	return func(ctx context.Context, server *hcloud.Server) error {
		switch {
		case server.Status == hcloud.ServerStatusOff:
			return nil
		case asked.IsZero():
			err := p.actions.await(ctx)(p.api.Server.Shutdown(ctx, server))
			if err == nil {
				asked = time.Now()
			}
			return settle.Changed(err)
		case time.Since(asked) < shutdownGrace:
			return settle.Pending("server " + server.Name + " is shutting down")
		}
		return settle.Changed(p.actions.await(ctx)(p.api.Server.Poweroff(ctx, server)))
	}
}

// Resize changes the server's type and keeps its disk, so that it can go back to a smaller one.
// If the change is refused, the server is started again as it was.
func (p *Provider) Resize(ctx context.Context, m cloud.Machine, machineType string) (cloud.Machine, error) {
	stop, wentDown := p.stopper(), false
	resized, err := run(ctx, p, "resizing the server of "+m.Host, func(ctx context.Context) (cloud.Machine, error) {
		server, err := p.ownServer(ctx, m)
		if err != nil {
			return cloud.Machine{}, err
		}
		if server.ServerType.Name == machineType {
			return p.running(ctx, server)
		}
		if !wentDown {
			if err := p.checkResize(ctx, server, machineType); err != nil {
				return cloud.Machine{}, err
			}
			wentDown = true
		}
		if err := stop(ctx, server); err != nil {
			return cloud.Machine{}, err
		}
		change := hcloud.ServerChangeTypeOpts{ServerType: &hcloud.ServerType{Name: machineType}, UpgradeDisk: false}
		return cloud.Machine{}, settle.Changed(p.actions.await(ctx)(p.api.Server.ChangeType(ctx, server, change)))
	})
	if err == nil || !wentDown || ctx.Err() != nil {
		return resized, err
	}
	_, startErr := run(ctx, p, "starting it again", func(ctx context.Context) (cloud.Machine, error) {
		server, err := p.ownServer(ctx, m)
		if err != nil {
			return cloud.Machine{}, err
		}
		return p.running(ctx, server)
	})
	return cloud.Machine{}, errors.Join(err, startErr)
}

func (p *Provider) checkResize(ctx context.Context, server *hcloud.Server, machineType string) error {
	to, err := p.stockedType(ctx, server.Location.Name, machineType)
	switch {
	case err != nil:
		return err
	case to.Architecture != server.ServerType.Architecture:
		return fmt.Errorf("%s and %s differ in architecture, so the server must be replaced", server.ServerType.Name, to.Name)
	case to.Disk < server.PrimaryDiskSize:
		return fmt.Errorf("the server's disk has %d GB and cannot shrink to the %d GB of %s: choose an instanceType with a disk as large",
			server.PrimaryDiskSize, to.Disk, to.Name)
	}
	return nil
}

// DeleteMachine shuts the server down first, so that the file system on its volume is left whole.
func (p *Provider) DeleteMachine(ctx context.Context, m cloud.Machine) error {
	stop := p.stopper()
	_, err := run(ctx, p, "deleting the server of "+m.Host, func(ctx context.Context) (none struct{}, err error) {
		server, err := p.ownServer(ctx, m)
		if errors.Is(err, errServerGone) {
			return none, nil
		}
		if err != nil {
			return none, err
		}
		if server.Protection.Delete {
			return none, fmt.Errorf("server %s is protected from deletion: lift that in the Hetzner Console", server.Name)
		}
		if err := stop(ctx, server); err != nil {
			return none, err
		}
		deleted, _, err := p.api.Server.DeleteWithResult(ctx, server)
		if err != nil {
			return none, err
		}
		return none, p.actions.wait(ctx, deleted.Action)
	})
	return err
}
