package reconcile

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/release"
)

// ensureMachine leaves the host with a running machine that has its volume. An existing one keeps its type.
func (h *hostApply) ensureMachine(ctx context.Context) error {
	if h.want != nil {
		if err := h.mark(ctx, func(v *cloud.Volume) { v.Destroyed, v.Retired = false, false }); err != nil {
			return err
		}
	}
	if h.machine != nil && h.machine.Running && h.volume != nil && h.volume.MachineID == h.machine.ID {
		return nil
	}
	h.changed()
	want := h.wantedMachine()
	if h.machine != nil {
		want.Type = h.machine.Type
	} else if err := h.checkStock(ctx); err != nil {
		return err
	}
	if h.volume == nil {
		h.step("creating the volume")
		volume, err := h.cloud.CreateVolume(ctx, cloud.VolumeSpec{
			Owner: h.at.Owner, SizeGB: want.VolumeGB, Agents: h.residents(), MachineType: want.Type,
		})
		if err != nil {
			return cloudFailure("creating the volume", err)
		}
		h.volume = &volume
	}

	h.step("starting a machine (%s)", strings.TrimSpace(h.at.where()+" "+want.Type))
	nonce := strings.ToLower(rand.Text())
	machine, err := h.cloud.CreateMachine(ctx, cloud.MachineSpec{
		Volume:    *h.volume,
		Type:      want.Type,
		UserData:  host.UserData(host.Keys{Deploy: h.Keys.DeployKey(), Boot: h.Keys.BootKey(h.name, nonce)}),
		BootNonce: nonce,
		DeployKey: host.AuthorizedKey(h.Keys.DeployKey()),
	})
	if err != nil {
		return cloudFailure("starting the machine", err)
	}
	if h.machine == nil {
		h.running = runsNoRelease
	}
	h.machine, h.booting = &machine, true
	return nil
}

// wantedMachine is the release's, or for a retired host one that is enough to read its volume.
func (h *hostApply) wantedMachine() release.Machine {
	if h.want != nil {
		return h.want.Machine
	}
	return release.Machine{Region: h.at.Region, Type: registry.Providers[h.at.provider].DefaultType(h.at.Region)}
}

// residents are the wanted agents whose memory does not come from elsewhere.
func (h *hostApply) residents() cloud.Holdings {
	held := cloud.Holdings{}
	for _, agent := range agentNames(h.want) {
		if !h.arrives(agent) {
			held[agent] = h.view.latest[agent]
		}
	}
	return held
}

func (h *hostApply) checkStock(ctx context.Context) error {
	want := h.wantedMachine()
	if err := h.cloud.CheckStock(ctx, want.Region, want.Type); err != nil {
		return cloudFailure("looking for a "+want.Type+" machine", err)
	}
	return nil
}

// ensureType resizes the machine, or replaces it on the same volume if the new type has another architecture.
// The host may be out of reach here: a machine that is too small is a common cause of that.
func (h *hostApply) ensureType(ctx context.Context) error {
	want := h.want.Machine
	if h.machine.Type == want.Type {
		return nil
	}
	if err := h.checkStock(ctx); err != nil {
		return err
	}
	if h.session != nil {
		if err := h.awaitRuns(ctx); err != nil {
			return err
		}
	}
	h.changed()
	h.report.Restarted, h.retyped = true, true
	if h.session != nil && h.state.Arch != want.Arch {
		if err := h.deleteMachine(ctx); err != nil {
			return err
		}
		if err := h.ensureMachine(ctx); err != nil {
			return err
		}
		return h.connect(ctx)
	}
	err := h.whileStopped(ctx, func() error {
		h.step("resizing the machine to %s", want.Type)
		machine, err := h.cloud.Resize(ctx, *h.machine, want.Type)
		if err != nil {
			return cloudFailure("resizing the machine", err)
		}
		h.machine, h.booting = &machine, true
		return nil
	})
	if err != nil {
		return err
	}
	return h.connect(ctx)
}

// whileStopped stops the gateway cleanly if it can be reached, and makes a call that shuts the machine down.
// If that call is not made or fails, the gateway is started again.
func (h *hostApply) whileStopped(ctx context.Context, shutDown func() error) error {
	if err := h.confirmTip(ctx); err != nil {
		return err
	}
	defer h.disconnect()
	var err error
	if h.session != nil {
		h.step("stopping the gateway")
		if err := h.session.Stop(ctx); err != nil {
			// The machine's shutdown stops the gateway too.
			h.warn("the gateway did not stop cleanly", err)
		}
		// Its runs may have taken minutes to finish.
		err = h.confirmTip(ctx)
	}
	if err == nil {
		h.running = runsUnknown
		err = shutDown()
	}
	if err != nil && h.session != nil {
		h.running = runsUnknown
		if h.session.Start(context.WithoutCancel(ctx)) == nil {
			h.running = runsRestarted
		}
	}
	return err
}

func (h *hostApply) deleteMachine(ctx context.Context) error {
	return h.whileStopped(ctx, func() error {
		// Without the mark, a repair from a commit that still has the host would rebuild it.
		if h.want == nil && !h.destroyed() {
			if err := h.mark(ctx, func(v *cloud.Volume) { v.Retired = true }); err != nil {
				return err
			}
		}
		h.step("deleting the machine")
		if err := h.cloud.DeleteMachine(ctx, *h.machine); err != nil {
			return cloudFailure("deleting the machine", err)
		}
		h.machine, h.running = nil, runsNoMachine
		return nil
	})
}
