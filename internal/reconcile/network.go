package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"golang.org/x/net/proxy"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// joining stands for a volume's node from before the first Join, so that one that was cut short is still cleaned up after.
const joining = "joining"

// advised is an error of a Network, in words that are fit to publish.
type advised interface {
	error
	Advice() (what, next string)
}

type noNetwork struct{}

func (noNetwork) Error() string { return "this controller has no credential for the tailnet" }

func (e noNetwork) Advice() (what, next string) {
	return e.Error(), "Set TAILSCALE_OAUTH_CLIENT_ID and TAILSCALE_OAUTH_CLIENT_SECRET, and apply again."
}

// open starts a session by the way that the site's labels name.
func (r *Reconciler) open(ctx context.Context, s *site, intent host.Intent) (*host.Session, error) {
	if opener, ok := s.cloud.(Opener); ok {
		return opener.Open(ctx, *s.machine, intent)
	}
	return r.target(s, s.machine.Private).Open(ctx, intent)
}

func (r *Reconciler) target(s *site, private bool) host.Target {
	t := host.Target{Address: s.machine.Address, Dial: r.Dial, Deploy: r.Keys.DeployKey(), HostKey: r.Keys.HostKey(s.name), SpareDeploy: r.Keys.SpareDeployKeys()}
	for _, keys := range r.Keys.Trusted()[1:] {
		t.SpareHostKeys = append(t.SpareHostKeys, keys.HostKey(s.name))
	}
	switch {
	case private:
		t.Address = "its device on the tailnet"
		t.Dial = func(ctx context.Context, _, _ string) (conn net.Conn, err error) {
			if err = (noNetwork{}); r.Network != nil && s.volume != nil {
				conn, err = r.Network.Dial(ctx, s.volume.Node)
			}
			if err != nil {
				return nil, networkFailure("reaching the host through the tailnet", fmt.Errorf("%w: %w", errOutOfReach, err))
			}
			return conn, nil
		}
	case t.Dial == nil:
		t.Dial = proxy.Dial
	}
	return t
}

func (h *hostApply) wantsPrivate() bool {
	_, ownWay := h.cloud.(Opener)
	return h.set.Network == release.Tailnet && !ownWay
}

// openPort opens public SSH for a host that leaves the tailnet, one that was cut short on its way in or out, and one
// whose node was removed. A repair leaves a closed port closed.
func (h *hostApply) openPort(ctx context.Context) error {
	switch {
	case h.machine.Private && h.run.repair, !h.machine.Private && h.volume.Node == "":
		return nil
	case h.machine.Private && h.volume.Node != "" && h.wantsPrivate():
		if h.Network == nil {
			return nil
		}
		if member, err := h.Network.Tend(ctx, h.volume.Node); err != nil {
			return networkFailure("reaching the host through the tailnet", err)
		} else if member {
			return nil
		}
	}
	h.step("opening public SSH")
	return h.setPrivate(ctx, false)
}

func (h *hostApply) setPrivate(ctx context.Context, private bool) error {
	h.changed()
	machine, err := h.cloud.SetPrivate(ctx, *h.machine, private)
	if err != nil {
		return cloudFailure("changing the machine's firewall", err)
	}
	h.machine = &machine
	return nil
}

// joinNetwork closes public SSH only once a login through the tailnet has worked.
func (h *hostApply) joinNetwork(ctx context.Context) error {
	if !h.wantsPrivate() || h.machine.Private {
		return nil
	}
	if h.Network == nil {
		return networkFailure("joining the tailnet", noNetwork{})
	}
	h.step("joining the tailnet")
	former := h.volume.Node
	if err := h.recordNode(ctx, cmp.Or(former, joining)); err != nil {
		return err
	}
	node, err := h.Network.Join(ctx, h.session, h.at.Owner, former)
	if err != nil {
		return networkFailure("joining the tailnet", err)
	}
	if err := h.recordNode(ctx, node); err != nil {
		return err
	}
	h.booting = false // or a policy that shuts the controller out would be waited for like a boot
	if err := h.persist(ctx, func() error {
		proof, err := h.target(h.site, true).Open(ctx, host.Look)
		if err == nil {
			proof.Close()
		}
		return err
	}); err != nil {
		f := hostFailure("logging in through the tailnet", err)
		f.what += ". Public SSH stays open"
		return f
	}
	// Closing the port may cut the session that came through it.
	h.disconnect()
	if err := h.setPrivate(ctx, true); err != nil {
		return err
	}
	return h.connect(ctx)
}

// leaveNetwork follows the deploy or the retirement, which a missing credential then does not hold up.
func (h *hostApply) leaveNetwork(ctx context.Context) error {
	if h.volume == nil || h.volume.Node == "" || h.machine != nil && (h.wantsPrivate() || h.machine.Private) {
		return nil
	}
	if h.Network == nil {
		return networkFailure("leaving the tailnet", noNetwork{})
	}
	h.step("leaving the tailnet")
	var err error
	if h.volume.Node != joining {
		err = h.Network.Remove(ctx, h.volume.Node)
	}
	if err == nil {
		err = h.Network.Sweep(ctx, h.at.Owner)
	}
	if err == nil && h.session != nil {
		err = h.Network.Uninstall(ctx, h.session)
	}
	if err != nil {
		return networkFailure("leaving the tailnet", err)
	}
	return h.recordNode(ctx, "")
}

func (h *hostApply) recordNode(ctx context.Context, node string) error {
	return h.mark(ctx, func(v *cloud.Volume) { v.Node = node })
}

func networkFailure(activity string, err error) error {
	if a, ok := errors.AsType[advised](err); ok && !errors.Is(err, context.Canceled) {
		what, next := a.Advice()
		return &failure{activity + " failed: " + what, next, err}
	}
	return hostFailure(activity, err)
}
