package reconcile

import (
	"context"
	"errors"
	"net"

	"golang.org/x/net/proxy"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

var errNoNetwork = errors.New("this controller has no access to the tailnet")

// open starts a session by the way that the site's labels name.
func (r *Reconciler) open(ctx context.Context, s *site, intent host.Intent) (*host.Session, error) {
	if opener, ok := s.cloud.(Opener); ok {
		return opener.Open(ctx, *s.machine, intent)
	}
	return r.target(s, s.machine.Private).Open(ctx, intent)
}

func (r *Reconciler) target(s *site, private bool) host.Target {
	t := host.Target{Address: s.machine.Address, Dial: r.Dial, Deploy: r.Keys.DeployKey(), HostKey: r.Keys.HostKey(s.name)}
	switch {
	case private:
		t.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
			if r.Network == nil || s.volume == nil {
				return nil, errNoNetwork
			}
			return r.Network.Dial(ctx, s.volume.Node)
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

// openPort opens public SSH for a host that leaves the tailnet, and for one that was cut short on its way in or out.
func (h *hostApply) openPort(ctx context.Context) error {
	if h.volume.Node == "" && !h.machine.Private || h.volume.Node != "" && h.machine.Private && (h.wantsPrivate() || h.run.repair) {
		return nil
	}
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
		return networkFailure("joining the tailnet", errNoNetwork)
	}
	h.step("joining the tailnet")
	node, err := h.Network.Join(ctx, h.session, h.at.Owner, h.volume.Node)
	if err != nil {
		return networkFailure("joining the tailnet", err)
	}
	if err := h.recordNode(ctx, node); err != nil {
		return err
	}
	if err := h.persist(ctx, func() error {
		proof, err := h.target(h.site, true).Open(ctx, host.Look)
		if err == nil {
			proof.Close()
		}
		return err
	}); err != nil {
		return &failure{"the host joined the tailnet but does not answer there, so public SSH stays open",
			"Let the tailnet's policy admit the controller to port 22 of the hosts, and apply again.", err}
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
		return networkFailure("leaving the tailnet", errNoNetwork)
	}
	h.step("leaving the tailnet")
	err := h.Network.Remove(ctx, h.volume.Node)
	if err == nil && h.session != nil {
		err = h.Network.Uninstall(ctx, h.session)
	}
	if err != nil {
		return networkFailure("leaving the tailnet", err)
	}
	return h.recordNode(ctx, "")
}

func (h *hostApply) recordNode(ctx context.Context, node string) error {
	return h.updateVolume(ctx, "labelling the volume", func(v *cloud.Volume) { v.Node = node })
}

func networkFailure(activity string, err error) error {
	if _, onHost := errors.AsType[*host.StepError](err); onHost || errors.Is(err, host.ErrLost) {
		return hostFailure(activity, err)
	}
	return cloudFailure(activity, err)
}
