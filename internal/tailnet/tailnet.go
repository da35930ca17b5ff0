// Package tailnet puts a fleet's machines on a Tailscale network, and reaches them through it.
package tailnet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"tailscale.com/client/tailscale/v2"
	"tailscale.com/ipn"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/host"
)

// pinned is what hosts install.
var pinned = host.Tailscale{
	Version:     "1.102.4",
	Folder:      "https://pkgs.tailscale.com/stable",
	SHA256AMD64: "50748df1045e60b5b695f19f4c56b0da36c019948b440fb456b6584a50f0d8b9",
	SHA256ARM64: "9dd1e6a592a014bbaea0103167ffe299adeda4ba14e078ce9c2895364f6c4c3f",
}

// Credential is an OAuth client, or else an API key. It never leaves the controller.
type Credential struct {
	ClientID, ClientSecret string
	APIKey                 string
}

// Options say which tailnet to use, and how.
type Options struct {
	Credential
	Tag string // of the hosts and of the controller

	// The rest is empty for Tailscale's own.
	APIURL, ControlURL string
	Mirror, SHA256     string
}

// Network is one tailnet, as one tag sees it. A node is the id of a device. It is safe for concurrent use.
type Network struct {
	options Options
	api     *tailscale.Client
	// turn is held while self is read or replaced, which can take seconds.
	turn   chan struct{}
	self   device // nil until the first Dial
	closed bool
}

// New calls nobody. Close the result.
func New(o Options) (*Network, error) {
	api, err := newClient(o)
	if err != nil {
		return nil, err
	}
	o.ControlURL = cmp.Or(o.ControlURL, ipn.DefaultControlURL)
	return &Network{options: o, api: api, turn: make(chan struct{}, 1)}, nil
}

// deviceName ends in a mark that no other host or fleet has, so that a device is found again even if its id was never recorded.
func deviceName(o cloud.Owner) string {
	const longestName = 63
	mark := fmt.Sprintf("-%.4x", sha256.Sum256([]byte(o.Fleet+"\x00"+o.Host+"\x00"+o.Region)))
	name := o.Stack + "-" + o.Host
	return strings.TrimRight(name[:min(len(name), longestName-len(mark))], "-") + mark
}

// Join makes the session's machine a member unless it is one, and returns its node. former is the host's last node, or empty.
func (n *Network) Join(ctx context.Context, session *host.Session, owner cloud.Owner, former string) (string, error) {
	o := n.options
	member, err := session.StartTailscale(ctx, host.Tailscale{
		Version: pinned.Version, Folder: cmp.Or(o.Mirror, pinned.Folder),
		SHA256AMD64: cmp.Or(o.SHA256, pinned.SHA256AMD64), SHA256ARM64: cmp.Or(o.SHA256, pinned.SHA256ARM64),
	})
	if err != nil {
		return "", err
	}
	devices, err := n.devices(ctx)
	if err != nil {
		return "", err
	}
	name, joined := deviceName(owner), false
	for _, d := range devices {
		switch {
		case d.NodeID == member.Node && member.Running:
			joined, err = true, n.retag(ctx, d)
		case d.NodeID == member.Node, d.NodeID == former, n.madeFor(owner, d):
			err = n.Remove(ctx, d.NodeID)
		}
		if err != nil {
			return "", err
		}
	}
	if joined {
		return member.Node, nil
	}
	key, err := n.newKey(ctx, name, false)
	if err != nil {
		return "", err
	}
	if member, err = session.JoinTailnet(ctx, o.ControlURL, name, key); err != nil {
		return "", err
	}
	if !member.Running || member.Node == "" {
		return "", &Error{What: "the machine logged in to the tailnet, and was not let in", Next: "Look at its device in Tailscale's admin console, and apply again."}
	}
	return member.Node, nil
}

func (n *Network) devices(ctx context.Context) ([]tailscale.Device, error) {
	devices, err := again(ctx, n, func(ctx context.Context) ([]tailscale.Device, error) { return n.api.Devices().List(ctx) })
	return devices, n.apiError("listing the tailnet's devices", err)
}

// madeFor needs the tag too, since any member can choose its name.
func (n *Network) madeFor(owner cloud.Owner, d tailscale.Device) bool {
	return d.Hostname == deviceName(owner) && slices.Contains(d.Tags, n.options.Tag)
}

func (n *Network) retag(ctx context.Context, d tailscale.Device) error {
	if slices.Contains(d.Tags, n.options.Tag) {
		return nil
	}
	err := n.change(ctx, func(ctx context.Context) error {
		return n.api.Devices().SetTags(ctx, d.NodeID, []string{n.options.Tag})
	})
	return n.apiError("tagging the host's device", err)
}

// Tend reports whether a node is still a member, and gives it the tag if that has changed.
// It calls the API only about a node that the controller does not see with the tag.
func (n *Network) Tend(ctx context.Context, node string) (member bool, err error) {
	s, err := n.member(ctx)
	if err != nil {
		return false, err
	}
	if peer, _ := s.peer(ctx, node); peer != nil && slices.Contains(peer.tags, n.options.Tag) {
		return true, nil
	}
	device, err := again(ctx, n, func(ctx context.Context) (*tailscale.Device, error) { return n.api.Devices().Get(ctx, node) })
	if tailscale.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, n.apiError("looking up the host's device", err)
	}
	return true, n.retag(ctx, *device)
}

// Sweep removes every device that was made for a host.
func (n *Network) Sweep(ctx context.Context, owner cloud.Owner) error {
	devices, err := n.devices(ctx)
	for _, d := range devices {
		if err == nil && n.madeFor(owner, d) {
			err = n.Remove(ctx, d.NodeID)
		}
	}
	return err
}

// Remove takes a node off the tailnet, if it is on it.
func (n *Network) Remove(ctx context.Context, node string) error {
	if err := n.change(ctx, func(ctx context.Context) error { return n.api.Devices().Delete(ctx, node) }); !tailscale.IsNotFound(err) {
		return n.apiError("removing a device from the tailnet", err)
	}
	return nil
}

// Uninstall deletes Tailscale from the session's machine.
func (n *Network) Uninstall(ctx context.Context, session *host.Session) error {
	return session.RemoveTailscale(ctx)
}
