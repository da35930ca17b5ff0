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
	Device string
	SizeGB int
}

// system is the archive of what every machine has installed, and a hash that also covers the scripts that install it.
var system = sync.OnceValues(func() ([]byte, string) {
	var files archive
	files.add("/etc/clawup-firewall.nft", asset("system/firewall.nft"))
	for _, unit := range must(fs.Glob(assets, "system/clawup-*")) {
		files.add("/etc/systemd/system/"+path.Base(unit), asset(unit))
	}
	for _, name := range []string{"lib", "mount", "secrets", "gateway"} {
		files.add("/usr/local/lib/clawup/"+name+".sh", script(name))
	}
	data := files.bytes()
	return data, hash(string(data) + script("setup") + script("volume"))
})

func (v Volume) setupStamp() string {
	_, systemHash := system()
	return fmt.Sprint(systemHash, " ", v.Device, " ", v.SizeGB)
}

// SetUp reports whether Setup would have nothing to do.
func (s State) SetUp(v Volume) bool { return s.Mounted && s.setup == v.setupStamp() }

// Setup gives the machine its users, firewall and units, and mounts the volume at its full size.
func (s *Session) Setup(ctx context.Context, v Volume) error {
	files, _ := system()
	if _, err := s.run(ctx, step{script: "setup", input: files, limit: longStep}); err != nil {
		return err
	}
	_, err := s.run(ctx, step{script: "volume", args: []string{v.Device, strconv.Itoa(v.SizeGB), v.setupStamp()}, limit: longStep})
	return err
}
