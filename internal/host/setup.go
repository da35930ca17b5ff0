package host

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"sync"
)

// Volume is a host's data volume, as its machine needs to know it.
type Volume struct {
	Device string // empty for a folder on a machine that is the user's
	SizeGB int
}

// system is the archive of what a machine has installed, and a hash that also covers the scripts that install it.
type system struct {
	files []byte
	hash  string
}

var (
	cloudSystem = sync.OnceValue(func() system { return newSystem("firewall.nft") })
	ownSystem   = sync.OnceValue(func() system { return newSystem("own-firewall.nft") })
)

func newSystem(firewall string) system {
	var files archive
	files.add("/etc/clawup-firewall.nft", asset("system/"+firewall))
	for _, unit := range must(fs.Glob(assets, "system/clawup-*")) {
		files.add("/etc/systemd/system/"+path.Base(unit), asset(unit))
	}
	for _, name := range []string{"lib", "mount", "secrets", "gateway", "supervise"} {
		files.add("/usr/local/lib/clawup/"+name+".sh", script(name))
	}
	data := files.bytes()
	return system{data, hash(string(data) + script("setup") + script("volume"))}
}

func (v Volume) system() system {
	if v.Device == "" {
		return ownSystem()
	}
	return cloudSystem()
}

func (v Volume) setupStamp() string { return fmt.Sprint(v.system().hash, " ", v.Device, " ", v.SizeGB) }

// SetUp reports whether Setup would have nothing to do.
func (s State) SetUp(v Volume) bool { return s.Mounted && s.setup == v.setupStamp() }

// Setup gives the machine its users, firewall and units, and mounts the volume at its full size.
func (s *Session) Setup(ctx context.Context, v Volume) error {
	if _, err := s.run(ctx, step{script: "setup", args: []string{v.Device}, input: v.system().files, limit: longStep}); err != nil {
		return err
	}
	_, err := s.run(ctx, step{script: "volume", args: []string{v.Device, strconv.Itoa(v.SizeGB), v.setupStamp()}, limit: longStep})
	return err
}
