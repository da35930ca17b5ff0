package fleet

// OwnMachine is a machine that the user already has.
type OwnMachine struct {
	Address string `yaml:"address" required:"true"`
	HostKey string `yaml:"hostKey" required:"true"`
	User    string `yaml:"user"`
	Arch    string `yaml:"arch"`
}

// checkMachines evens out the manifest's machines, and checks them against the hosts.
func (l *loading) checkMachines() {
	for _, h := range l.Hosts {
		if _, listed := l.Machines[h.Name]; h.Provider == "ssh" && !listed {
			l.errorf(h.Agents[0].At.In("host"), "the host %q is not under machines; add its address and hostKey there", h.Name)
		}
	}
}
