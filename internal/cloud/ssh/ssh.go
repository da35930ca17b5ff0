// Package ssh is the provider of machines that the user already has, each known by its address and host key.
package ssh

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/net/proxy"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/owned"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// loginTimeout is short because every apply waits this long for a machine that is off.
const loginTimeout = 10 * time.Second

// Machine is an entry of the manifest's machines, evened out.
type Machine struct {
	Address string // host:port
	HostKey string // in authorized_keys form
	User    string
	Arch    string // as Node names it
}

// Options describe a fleet's machines.
type Options struct {
	Machines map[string]Machine // by host
	Key      ed25519.PrivateKey // the fleet's deploy key
	// Spare keys are tried after it. Former ones are among them, and are taken off a machine that becomes active.
	Spare, Former []ed25519.PrivateKey
	// Dial is optional. The default honours ALL_PROXY and NO_PROXY.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// New returns the provider. It connects to nothing yet.
func New(o Options) *owned.Provider {
	if o.Dial == nil {
		o.Dial = proxy.Dial
	}
	return owned.New(machines(o))
}

type machines Options

func (ms machines) All(string) (places []owned.Place, _ error) {
	for _, name := range slices.Sorted(maps.Keys(ms.Machines)) {
		places = append(places, ms.place(name))
	}
	return places, nil
}

func (ms machines) Of(o cloud.Owner) (owned.Place, error) {
	if _, listed := ms.Machines[o.Host]; !listed {
		return owned.Place{}, fmt.Errorf("the host %s is not under machines in the manifest", o.Host)
	}
	return ms.place(o.Host), nil
}

func (ms machines) place(name string) owned.Place {
	m := ms.Machines[name]
	rekey := func(ctx context.Context) (changed bool, err error) {
		err = ms.logIn(m, func(login host.Login, hostKey gossh.PublicKey) (err error) {
			changed, err = login.Revoke(ctx, hostKey, ms.Former)
			return err
		})
		return changed, err
	}
	return owned.Place{
		Host: name, Name: "the machine at " + m.Address, Address: m.Address, Folder: m.Address + ":/var/lib/clawup",
		Port: release.GatewayPort, Arch: m.Arch, Rekey: rekey,
		Check: func(ctx context.Context, link host.Link) error {
			if _, err := rekey(ctx); err != nil { // it may have been away during a rotation
				return err
			}
			return checkForwarding(ctx, link)
		},
		Connect: func(ctx context.Context, _ bool) (link host.Link, err error) {
			ctx, cancel := context.WithTimeout(ctx, loginTimeout)
			defer cancel()
			err = ms.logIn(m, func(login host.Login, hostKey gossh.PublicKey) (err error) {
				link, err = login.Connect(ctx, hostKey)
				return err
			})
			return link, err
		},
	}
}

// logIn says what to do about a login that fails.
func (ms machines) logIn(m Machine, use func(host.Login, gossh.PublicKey) error) error {
	hostKey, _, _, _, err := gossh.ParseAuthorizedKey([]byte(m.HostKey))
	if err != nil {
		return fmt.Errorf("reading its hostKey: %w", err)
	}
	err = use(host.Login{Address: m.Address, Dial: ms.Dial, User: m.User, Key: ms.Key, Spare: ms.Spare}, hostKey)
	switch {
	case errors.Is(err, host.ErrWrongKey):
		return errors.New("its SSH server does not hold the hostKey in the manifest: check the address, and change hostKey only if you know why the key has changed")
	case errors.Is(err, host.ErrKeyRefused):
		return fmt.Errorf("it refused the deploy key: add what `clawup key --ssh` prints to the authorized_keys of its user %s", m.User)
	}
	return err
}

// checkForwarding finds at once what would otherwise look like a gateway that never starts.
func checkForwarding(ctx context.Context, link host.Link) error {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	conn, err := link.DialGateway(ctx)
	if err == nil {
		conn.Close()
	}
	if refusal, ok := errors.AsType[*gossh.OpenChannelError](err); ok && refusal.Reason == gossh.Prohibited {
		return fmt.Errorf("its SSH server forwards no port, which is how clawup reaches the gateway: "+
			"allow this login to forward to 127.0.0.1:%d (AllowTcpForwarding local)", release.GatewayPort)
	}
	return nil
}
