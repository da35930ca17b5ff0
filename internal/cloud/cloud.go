// Package cloud is what clawup needs from a provider: machines, and volumes that outlive them.
package cloud

import "context"

// Owner says whose a resource is. It is stored in the resource's labels, which are the only record of it.
// A host that moves has a machine and a volume in each of two regions for a while.
type Owner struct {
	Fleet  string // the id in secrets.yaml
	Stack  string
	Host   string
	Region string // empty where the provider has none
}

// Name is what the provider's console calls the host's machine and volume.
func (o Owner) Name() string {
	if o.Region == "" {
		return o.Stack + "-" + o.Host
	}
	return o.Stack + "-" + o.Host + "-" + o.Region
}

// Machine is a server of the fleet.
type Machine struct {
	Owner
	ID      string
	Type    string
	Address string // of its SSH server, as host:port
	Running bool
	// BootNonce selects the boot host key in the user data. It is empty once that key has been replaced.
	BootNonce string
	// Private says that nothing from the internet comes in, so that only the tailnet reaches it.
	// While a SetPrivate is unfinished it is false, and the port may be either way.
	Private bool
}

// Volume holds the state of one host's agents.
type Volume struct {
	Owner
	ID        string
	SizeGB    int
	Device    string // its path on the machine; empty if the volume is a folder of the machine's own disk
	MachineID string // empty while detached
	Agents    Holdings
	// Node is the tailnet device of the host's last machine. It is kept here because a machine can be deleted by hand.
	Node string
	// Destroyed says that the host's machine was deleted on purpose, although the manifest still has it.
	Destroyed bool
	// Retired says that an apply has deleted the host's machine. Another copy of the manifest may still have the host.
	Retired bool
}

// Inventory is all that carries one fleet's labels.
type Inventory struct {
	Machines []Machine
	Volumes  []Volume
	// Unread has the hosts that hold their own labels and could not be asked for them.
	Unread map[string]error
}

// VolumeSpec describes a volume to create.
type VolumeSpec struct {
	Owner
	SizeGB      int
	Agents      Holdings
	MachineType string // for a provider that must pick a zone that has it
}

// MachineSpec describes a machine to create beside its volume.
type MachineSpec struct {
	Volume    Volume // also gives the owner
	Type      string
	UserData  []byte
	BootNonce string
	DeployKey string // a public key, in authorized_keys form
}

// Stranger is a server that no clawup fleet has labelled, such as one that the original tool made.
type Stranger struct {
	Name    string // for one of the original's, <stack>-<agent> from its labels, as on the tailnet; its own name lacks the stack
	Address string // its public one, as host:port; may be empty
}

// OriginalComponent is the value of the label by which the original tool marked an agent's server.
const OriginalComponent = "openclaw-agent"

// Provider is one cloud. Every call waits until its work is done, is safe to repeat after a crash or a lost
// reply, is safe beside calls for other hosts and beside another controller's, and leaves alone what lacks the owner's labels.
type Provider interface {
	// Observe covers all regions.
	Observe(ctx context.Context, fleet string) (Inventory, error)
	// Strangers lists, from all regions, those whose name starts with the prefix.
	Strangers(ctx context.Context, prefix string) ([]Stranger, error)
	// CheckStock fails if the region cannot supply the machine type now.
	CheckStock(ctx context.Context, region, machineType string) error

	// CreateVolume makes an unformatted volume that is protected from deletion. One that exists loses nothing.
	CreateVolume(ctx context.Context, spec VolumeSpec) (Volume, error)
	// UpdateVolume grows the volume to v.SizeGB, merges v.Agents into its own and records v.Node, v.Destroyed and v.Retired.
	UpdateVolume(ctx context.Context, v Volume) (Volume, error)
	// DeleteVolume deletes a volume and all memory on it. It refuses one that has a machine.
	DeleteVolume(ctx context.Context, v Volume) error

	// CreateMachine returns a running machine with the volume attached, behind a firewall that admits only SSH.
	// If the owner has a machine already, that one is brought to this state and keeps its own BootNonce and Private.
	CreateMachine(ctx context.Context, spec MachineSpec) (Machine, error)
	// ForgetBootKey clears the machine's BootNonce.
	ForgetBootKey(ctx context.Context, m Machine) error
	// SetPrivate closes SSH to the internet, or opens it again.
	SetPrivate(ctx context.Context, m Machine, private bool) (Machine, error)
	// Resize shuts the machine down, changes its type within one architecture and starts it.
	Resize(ctx context.Context, m Machine, machineType string) (Machine, error)
	// DeleteMachine shuts the machine down and deletes it. Its volume stays.
	DeleteMachine(ctx context.Context, m Machine) error
}
