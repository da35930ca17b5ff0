package reconcile

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"strings"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/host"
)

// ensureMachine leaves the host with a running machine that has its volume. An existing one keeps its type.
func (h *hostApply) ensureMachine(ctx context.Context) error {
	if h.machine != nil && h.machine.Running && h.volume != nil && h.volume.MachineID == h.machine.ID {
		return nil
	}
	h.changed()
	want := h.want.Machine
	if h.machine != nil {
		want.Type = h.machine.Type
	} else if err := h.checkStock(ctx); err != nil {
		return err
	}
	if h.volume == nil {
		h.step("creating a volume of %d GB", want.VolumeGB)
		volume, err := h.Cloud.CreateVolume(ctx, cloud.VolumeSpec{
			Owner:  cloud.Owner{Fleet: h.set.FleetID, Stack: h.set.Stack, Host: h.name, Region: want.Region},
			SizeGB: want.VolumeGB, Agents: holdings(h.want), MachineType: want.Type,
		})
		if err != nil {
			return cloudFailure("creating the volume", err)
		}
		h.volume = &volume
	}

	h.step("starting a %s machine in %s", want.Type, want.Region)
	nonce := strings.ToLower(rand.Text())
	machine, err := h.Cloud.CreateMachine(ctx, cloud.MachineSpec{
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

func (h *hostApply) checkStock(ctx context.Context) error {
	want := h.want.Machine
	if err := h.Cloud.CheckStock(ctx, want.Region, want.Type); err != nil {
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
		machine, err := h.Cloud.Resize(ctx, *h.machine, want.Type)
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
			h.log.Warn("the gateway did not stop cleanly", "host", h.name, "detail", h.redactor.Redact(err.Error()))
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
			h.running = "What ran before. Its gateway was stopped, and is starting again."
		}
	}
	return err
}

func (h *hostApply) deleteMachine(ctx context.Context) error {
	return h.whileStopped(ctx, func() error {
		h.step("deleting the machine")
		if err := h.Cloud.DeleteMachine(ctx, *h.machine); err != nil {
			return cloudFailure("deleting the machine", err)
		}
		h.machine, h.running = nil, runsNoMachine
		return nil
	})
}

// retire deletes the machine and keeps the volume.
func (h *hostApply) retire(ctx context.Context) error {
	for _, m := range h.moves {
		if m.from == h.name {
			return m.failure("this host was not retired")
		}
	}
	// A machine that is off, out of reach or still on its boot key has no gateway to stop.
	if h.machine.Running && h.machine.BootNonce == "" {
		if err := h.enter(ctx); outOfReach(ctx, err) {
			h.disconnect()
			h.log.Warn("retiring a host that cannot be reached", "host", h.name, "detail", errors.Unwrap(err))
		} else if err != nil {
			return err
		} else if state, err := h.session.Probe(ctx); err == nil && state.Record != nil {
			h.report.Agents = agentNames(state.Record.Release)
		}
	}
	h.report.Outcome = Retired
	return h.deleteMachine(ctx)
}

func (h *hostApply) ensureVolumeSize(ctx context.Context) error {
	grown := *h.volume
	if grown.SizeGB >= h.want.Machine.VolumeGB {
		return nil
	}
	grown.SizeGB = h.want.Machine.VolumeGB
	h.step("growing the volume to %d GB", grown.SizeGB)
	return h.updateVolume(ctx, "growing the volume", grown)
}

// listAgents has the volume's labels name each agent before it can write any memory there.
func (h *hostApply) listAgents(ctx context.Context) error {
	listed := *h.volume
	listed.Agents = listed.Agents.Merge(holdings(h.want))
	if maps.Equal(listed.Agents, h.volume.Agents) {
		return nil
	}
	return h.updateVolume(ctx, "labelling the volume", listed)
}

func (h *hostApply) updateVolume(ctx context.Context, activity string, v cloud.Volume) error {
	v, err := h.Cloud.UpdateVolume(ctx, v)
	if err != nil {
		return cloudFailure(activity, err)
	}
	h.changed()
	h.volume = &v
	return nil
}
