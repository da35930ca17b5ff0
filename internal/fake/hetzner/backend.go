package hetzner

import (
	"context"
	"strconv"
)

// Backend stands behind the servers and volumes. Calls for different resources may overlap.
// An error fails the action that made the call, with the error's text as the message.
// A volume that is attached to a running server reaches the Backend at the next Boot.
type Backend interface {
	// CreateVolume makes an unformatted disk.
	CreateVolume(ctx context.Context, v Volume) error
	// GrowVolume enlarges the disk to v.SizeGB, whether or not a server has it.
	GrowVolume(ctx context.Context, v Volume) error
	// Boot starts a new server, or again one that was powered off, and returns its IPv4 address.
	// It need not wait for the SSH server, which the real API does not either.
	Boot(ctx context.Context, m Machine) (ipv4 string, err error)
	// PowerOff stops a server and keeps its root disk.
	PowerOff(ctx context.Context, serverID int64) error
	// Destroy removes a server, running or not, and keeps its volumes.
	Destroy(ctx context.Context, serverID int64) error
}

// Machine is a server, as a Backend needs to know it.
type Machine struct {
	ID       int64
	Name     string
	UserData string
	Volumes  []Volume
	Arm      bool
	Address  string // the IPv4 address that it has if Boot returns none
}

// Volume is a disk, as a Backend needs to know it.
type Volume struct {
	ID     int64
	SizeGB int
}

// Device is where the volume appears on its server.
func (v Volume) Device() string {
	return "/dev/disk/by-id/scsi-0HC_Volume_" + strconv.FormatInt(v.ID, 10)
}

// NoBackend leaves servers and volumes as records. Its servers keep the address that they were created with.
func NoBackend() Backend { return noBackend{} }

type noBackend struct{}

func (noBackend) CreateVolume(context.Context, Volume) error    { return nil }
func (noBackend) GrowVolume(context.Context, Volume) error      { return nil }
func (noBackend) Boot(context.Context, Machine) (string, error) { return "", nil }
func (noBackend) PowerOff(context.Context, int64) error         { return nil }
func (noBackend) Destroy(context.Context, int64) error          { return nil }
