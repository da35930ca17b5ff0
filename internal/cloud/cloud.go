// Package cloud is what clawup needs from a provider: machines, and volumes that outlive them.
package cloud

import "context"

// Owner says whose a resource is. It is stored in the resource's labels, which are the only record of it.
type Owner struct {
	Fleet string // the id in secrets.yaml
	Stack string
	Host  string
}

// Name is what the provider's console calls the host's machine and volume.
func (o Owner) Name() string { return o.Stack + "-" + o.Host }

// Machine is a server of the fleet.
type Machine struct {
	Owner
	ID      string
	Region  string
	Type    string
	Address string // of its SSH server, as host:port
	Running bool
	// BootNonce selects the boot host key in the user data. It is empty once that key has been replaced.
	BootNonce string
}

// Volume holds the state of one host's agents.
type Volume struct {
	Owner
	ID        string
	Region    string
	SizeGB    int
	Device    string   // its path on the machine
	MachineID string   // empty while detached
	Agents    []string // sorted: every agent whose memory it has held
}

// Inventory is all that carries one fleet's labels.
type Inventory struct {
	Machines []Machine
	Volumes  []Volume
}

// VolumeSpec describes a volume to create.
type VolumeSpec struct {
	Owner
	Region string
	SizeGB int
	Agents []string
}

// MachineSpec describes a machine to create beside its volume.
type MachineSpec struct {
	Volume    Volume // also gives the owner and the region
	Type      string
	UserData  []byte
	BootNonce string
	DeployKey string // a public key, in authorized_keys form
}

// Provider is one cloud. Every call waits until its work is done, is safe to repeat after a crash or a lost
// reply, is safe beside calls for other hosts, and leaves alone what lacks the owner's labels.
type Provider interface {
	Observe(ctx context.Context, fleet string) (Inventory, error)
	// CheckStock fails if the region cannot supply the machine type now.
	CheckStock(ctx context.Context, region, machineType string) error

	// CreateVolume makes an unformatted volume that is protected from deletion.
	CreateVolume(ctx context.Context, spec VolumeSpec) (Volume, error)
	// UpdateVolume grows the volume to v.SizeGB and records v.Agents.
	UpdateVolume(ctx context.Context, v Volume) (Volume, error)

	// CreateMachine returns a running machine with the volume attached, behind a firewall that admits only SSH.
	// If the owner has a machine already, that one is brought to this state and keeps its own BootNonce.
	CreateMachine(ctx context.Context, spec MachineSpec) (Machine, error)
	// ForgetBootKey clears the machine's BootNonce.
	ForgetBootKey(ctx context.Context, m Machine) error
	// Resize shuts the machine down, changes its type within one architecture and starts it.
	Resize(ctx context.Context, m Machine, machineType string) (Machine, error)
	// DeleteMachine shuts the machine down and deletes it. Its volume stays.
	DeleteMachine(ctx context.Context, m Machine) error
}
