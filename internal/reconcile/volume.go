package reconcile

import (
	"context"
	"reflect"

	"github.com/clawup/clawup/internal/cloud"
)

func (h *hostApply) ensureVolumeSize(ctx context.Context) error {
	size := h.want.Machine.VolumeGB
	if h.volume.SizeGB >= size || h.volume.Device == "" {
		return nil
	}
	h.step("growing the volume to %d GB", size)
	return h.updateVolume(ctx, "growing the volume", func(v *cloud.Volume) { v.SizeGB = size })
}

// listAgents has the volume's labels name each agent before it can write any memory there.
func (h *hostApply) listAgents(ctx context.Context) error { return h.label(ctx, h.residents()) }

func (h *hostApply) label(ctx context.Context, agents cloud.Holdings) error {
	return h.mark(ctx, func(v *cloud.Volume) { v.Agents = v.Agents.Merge(agents) })
}

// mark changes the labels of the host's volume, if it has one.
func (h *hostApply) mark(ctx context.Context, change func(*cloud.Volume)) error {
	if h.volume == nil {
		return nil
	}
	return h.updateVolume(ctx, "labelling the volume", change)
}

func (h *hostApply) updateVolume(ctx context.Context, activity string, change func(*cloud.Volume)) error {
	v := *h.volume
	if change(&v); reflect.DeepEqual(v, *h.volume) {
		return nil
	}
	v, err := h.cloud.UpdateVolume(ctx, v)
	if err != nil {
		return cloudFailure(activity, err)
	}
	h.changed()
	h.volume = &v
	return nil
}
