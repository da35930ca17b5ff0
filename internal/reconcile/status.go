package reconcile

// State sums up a host.
type State string

// The states.
const (
	StateCurrent     State = "current"     // it holds the wanted release, on the wanted machine
	StateOutdated    State = "outdated"    // an apply would change it
	StateMissing     State = "missing"     // it is wanted and has no machine
	StateUnwanted    State = "unwanted"    // an apply would retire it
	StateRetired     State = "retired"     // only its volume is left
	StateUnreachable State = "unreachable" // it has a machine that could not be read
)

// Status is the live fleet, sorted by host.
type Status struct {
	Hosts []HostStatus `json:"hosts"`
}

// HostStatus is one host as it is now. It holds addresses and names that agents chose, so it is not for a public repo.
type HostStatus struct {
	Host    string         `json:"host"`
	State   State          `json:"state"`
	Agents  []string       `json:"agents"` // those that it runs; if that is unknown, those wanted, or else those on its volume
	Machine *MachineStatus `json:"machine,omitempty"`
	Volume  *VolumeStatus  `json:"volume,omitempty"`
	// Commit is the one that last changed the host. Later commits with an equal release leave it.
	Commit      string       `json:"commit,omitempty"`
	WorkingTree bool         `json:"workingTree,omitempty"`
	Healthy     bool         `json:"healthy"` // the gateway answers, from the config that is on the host
	Edited      []EditedFile `json:"editedFiles,omitempty"`
	Saved       []SavedEdit  `json:"savedEdits,omitempty"` // by earlier applies
	Problem     string       `json:"problem,omitempty"`    // why it is unreachable or not healthy
}

// MachineStatus is a host's machine.
type MachineStatus struct {
	ID      string `json:"id"`
	Region  string `json:"region"`
	Type    string `json:"type"`
	Address string `json:"address"`
	Running bool   `json:"running"`
}

// VolumeStatus is a host's volume.
type VolumeStatus struct {
	ID     string   `json:"id"`
	Region string   `json:"region"`
	SizeGB int      `json:"sizeGB"`
	Agents []string `json:"agents"` // whose memory it holds
}

// EditedFile is one of git's files that an agent has changed or deleted.
type EditedFile struct {
	Agent string `json:"agent"`
	Path  string `json:"path"`
}
