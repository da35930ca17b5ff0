package host

import (
	"crypto/ed25519"
	_ "embed"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"

	gossh "golang.org/x/crypto/ssh"

	"github.com/clawup/clawup/internal/cloud/ssh"
)

//go:embed own.sh
var ownStandIns string

// own reports whether the machine is the user's, which no API knows.
func (m machine) own() bool { return m.id < 0 }

// Own starts Host(name) as a machine that the user already has, on which user may log in with authorizedKey.
// It returns the machine's entry for the provider ssh, which reaches it through Dial or Proxy. Call it once for a name,
// and not beside other calls of it.
func (c *Cloud) Own(name, user, authorizedKey string) (ssh.Machine, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return ssh.Machine{}, err
	}
	block, err := gossh.MarshalPrivateKey(private, "")
	if err == nil && !exists(c.path("own.sh")) {
		err = write(c.path("own.sh"), ownStandIns)
	}
	if err != nil {
		return ssh.Machine{}, err
	}
	h := c.Host(name)
	number := len(c.all())
	m := machine{id: -int64(number), ip: fmt.Sprintf("198.19.%d.%d", byte(number>>8), byte(number)), hostType: "x86_64"}
	key := strings.Join(strings.Fields(authorizedKey)[:2], " ")
	setup := fmt.Sprintf("{users: [{name: %q, ssh_authorized_keys: [%q]}], ssh_keys: {ed25519_private: %q}}", user, key, pem.EncodeToMemory(block))
	if err := errors.Join(h.boot(m, setup), os.MkdirAll(h.Path("/run/systemd/system"), 0o755)); err != nil {
		return ssh.Machine{}, err
	}
	hostKey := gossh.MarshalAuthorizedKey(diskKey{h.Path(hostKeyPath)}.PublicKey())
	return ssh.Machine{Address: m.ip + ":22", HostKey: strings.TrimSpace(string(hostKey)), User: user, Arch: "x64"}, nil
}
