package fleet

import (
	"cmp"
	"maps"
	"net/netip"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/yamlfile"
)

// OwnMachine is a machine that the user already has. Once it is loaded, every field is set and in one form.
type OwnMachine struct {
	Address string `yaml:"address" required:"true"` // host:port
	HostKey string `yaml:"hostKey" required:"true"` // in authorized_keys form
	User    string `yaml:"user"`
	Arch    string `yaml:"arch"` // as Node names it
}

var (
	addressShape = regexp.MustCompile(`^(?:\[([^\]]+)\]|([a-z0-9_][a-z0-9_.-]*))(?::(\d+))?$`)
	userShape    = regexp.MustCompile(`^\w[\w.@-]*$`)
	arches       = map[string]string{"x64": "x64", "amd64": "x64", "x86_64": "x64", "arm64": "arm64", "aarch64": "arm64"}
	// hostKeyTypes has the best first.
	hostKeyTypes = []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSA}
)

// checkMachines evens out the manifest's machines, and checks them against the hosts.
// A machine that no host uses is no fault: it must stay listed until its host is retired.
func (l *loading) checkMachines() {
	machines := map[string]OwnMachine{}
	addresses, keys := map[string]string{}, map[string]string{}
	for _, written := range slices.Sorted(maps.Keys(l.Machines)) {
		at := l.At.In("machines", written)
		name, m := l.name(written, "the host", at), l.machine(l.Machines[written], at)
		_, twice := machines[name]
		switch {
		case twice:
			l.errorf(at, "the host %q is under machines twice; keep one", name)
		case m.Address != "" && addresses[m.Address] != "":
			l.errorf(at.In("address"), "this is also the address of %q, and a machine is one host; to share it, give its agents `host: %[1]s`", addresses[m.Address])
		case m.HostKey != "" && keys[m.HostKey] != "":
			l.errorf(at.In("hostKey"), "this is also the key of %q, and a machine is one host; to share it, give its agents `host: %[1]s`, "+
				"and if one is a clone of the other, give it new host keys", keys[m.HostKey])
		}
		machines[name], addresses[m.Address], keys[m.HostKey] = m, name, name
	}
	if len(machines) > 0 {
		l.Machines = machines
	}
	for _, h := range l.Hosts {
		switch m, listed := machines[h.Name]; {
		case h.Local():
			h.Arch, h.Mac = cmp.Or(arches[runtime.GOARCH], h.Arch), runtime.GOOS == "darwin"
		case h.Provider != "ssh":
		case listed:
			h.Arch = cmp.Or(m.Arch, h.Arch)
		default:
			l.errorf(h.Agents[0].At.In("host"), "the host %q is not under machines; add its address and hostKey there", h.Name)
		}
	}
}

func (l *loading) machine(written OwnMachine, at yamlfile.Place) OwnMachine {
	m := OwnMachine{
		Address: sshAddress(lower(written.Address)),
		HostKey: bestHostKey(written.HostKey),
		User:    cmp.Or(strings.TrimSpace(written.User), "root"),
		Arch:    arches[cmp.Or(lower(written.Arch), "x64")],
	}
	if m.Address == "" && written.Address != "" {
		l.errorf(at.In("address"), "address must be a name or an IP address, with a port if that is not 22, such as box.example.com:2222 or "+
			`"[2001:db8::1]:2222"; the login goes in user`)
	}
	if m.HostKey == "" && written.HostKey != "" {
		l.errorf(at.In("hostKey"), "hostKey must be the machine's public Ed25519, ECDSA or RSA key, not a fingerprint or a certificate; "+
			"copy the line in its /etc/ssh/ssh_host_ed25519_key.pub")
	}
	if !userShape.MatchString(m.User) {
		l.errorf(at.In("user"), "%q cannot be the name of a user", m.User)
	}
	if m.Arch == "" {
		l.errorf(at.In("arch"), "unknown arch %q; %s", written.Arch, problem.Suggest(lower(written.Arch), []string{"x64", "arm64"}))
	}
	return m
}

// sshAddress returns host:port, or "" for what is no address.
func sshAddress(text string) string {
	if ip, err := netip.ParseAddr(text); err == nil {
		return netip.AddrPortFrom(ip, 22).String()
	}
	parts := addressShape.FindStringSubmatch(text)
	if parts == nil {
		return ""
	}
	name := parts[1] + parts[2]
	port, err := strconv.ParseUint(cmp.Or(parts[3], "22"), 10, 16)
	if err != nil || port == 0 {
		return ""
	}
	if ip, err := netip.ParseAddr(name); err == nil {
		return netip.AddrPortFrom(ip, uint16(port)).String()
	}
	if parts[1] != "" && (strings.Contains(name, ":") || !addressShape.MatchString(name)) {
		return ""
	}
	return name + ":" + strconv.FormatUint(port, 10)
}

// bestHostKey reads a .pub file, or one or more lines of ssh-keyscan or known_hosts. It returns "" if they hold no key to use.
func bestHostKey(text string) string {
	byType := map[string]ssh.PublicKey{}
	// A leading host name is skipped as if it were a key's options.
	for rest := []byte(text); ; {
		key, _, _, next, err := ssh.ParseAuthorizedKey(rest)
		if err != nil {
			break
		}
		byType[key.Type()], rest = key, next
	}
	for _, keyType := range hostKeyTypes {
		if key := byType[keyType]; key != nil {
			return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
		}
	}
	return ""
}

// Lists reports whether a machine is under machines, perhaps with another name, and with a new address or a new key but not both.
func (f *Fleet) Lists(machine OwnMachine) bool {
	for _, m := range f.Machines {
		if m.Address == machine.Address || m.HostKey == machine.HostKey {
			return true
		}
	}
	return false
}
