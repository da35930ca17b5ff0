//go:build e2e && linux

package machine

import (
	"context"
	"fmt"
	"sync"

	"github.com/clawup/clawup/internal/fake/hetzner"
)

// Hetzner makes the servers and volumes of a Hetzner stand-in real ones on this network.
// Network.Machine finds a server's machine by its address.
func (n *Network) Hetzner() hetzner.Backend {
	return &backend{network: n, machines: map[int64]*Machine{}, volumes: map[int64]*Volume{}}
}

type backend struct {
	network *Network

	mu       sync.Mutex
	machines map[int64]*Machine
	volumes  map[int64]*Volume
}

func (b *backend) CreateVolume(_ context.Context, spec hetzner.Volume) error {
	v, err := b.network.NewVolume(spec.ID, spec.SizeGB)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.volumes[spec.ID] = v
	return nil
}

func (b *backend) GrowVolume(_ context.Context, spec hetzner.Volume) error {
	v, err := find(b, b.volumes, spec.ID)
	if err != nil {
		return err
	}
	return v.Grow(spec.SizeGB)
}

func (b *backend) Boot(_ context.Context, spec hetzner.Machine) (string, error) {
	var volumes []*Volume
	for _, attached := range spec.Volumes {
		v, err := find(b, b.volumes, attached.ID)
		if err != nil {
			return "", err
		}
		volumes = append(volumes, v)
	}
	if m, err := find(b, b.machines, spec.ID); err == nil {
		if err := m.SetVolumes(volumes...); err != nil {
			return "", err
		}
		return m.Address, m.PowerOn()
	}
	m, err := b.network.Boot(Spec{Name: spec.Name, UserData: []byte(spec.UserData), Volumes: volumes})
	if err != nil {
		return "", err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.machines[spec.ID] = m
	return m.Address, nil
}

func (b *backend) PowerOff(ctx context.Context, serverID int64) error {
	m, err := find(b, b.machines, serverID)
	if err != nil {
		return err
	}
	return m.Shutdown(ctx)
}

func (b *backend) Destroy(_ context.Context, serverID int64) error {
	// A server that never booted has no machine.
	if m, err := find(b, b.machines, serverID); err == nil {
		return m.Destroy()
	}
	return nil
}

func find[T any](b *backend, byID map[int64]*T, id int64) (*T, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if found := byID[id]; found != nil {
		return found, nil
	}
	return nil, fmt.Errorf("no %T has the id %d", byID[id], id)
}
