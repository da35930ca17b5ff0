package hetzner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/settle"
)

var errVolumeGone = errors.New("no longer exists")

var volumeSizes = cloud.Sizes{MinGB: 10, MaxGB: 10240}

func (p *Provider) listVolumes(ctx context.Context, opts hcloud.ListOpts) ([]*hcloud.Volume, *hcloud.Response, error) {
	return p.api.Volume.List(ctx, hcloud.VolumeListOpts{ListOpts: opts, Sort: []string{"id"}})
}

func toVolume(v *hcloud.Volume) (cloud.Volume, error) {
	labels := labelSet(v.Labels)
	owner, err := labels.owner("volume", v.Name)
	volume := cloud.Volume{
		Owner: owner, ID: strconv.FormatInt(v.ID, 10),
		SizeGB: v.Size, Device: v.LinuxDevice, Agents: labels.agents(), Node: labels.get(labelNode),
		Destroyed: labels.get(labelDestroyed) != "", Retired: labels.get(labelRetired) != "",
	}
	if v.Server != nil {
		volume.MachineID = strconv.FormatInt(v.Server.ID, 10)
	}
	return volume, err
}

// CreateVolume makes the owner's volume. One that exists is kept, and loses neither size nor agents.
func (p *Provider) CreateVolume(ctx context.Context, spec cloud.VolumeSpec) (cloud.Volume, error) {
	return run(ctx, p, "creating the volume of "+spec.Host, func(ctx context.Context) (cloud.Volume, error) {
		labels, err := ownerLabels(spec.Owner)
		if err != nil {
			return cloud.Volume{}, err
		}
		volume, err := findOne(ctx, labels, p.listVolumes)
		if err != nil {
			return cloud.Volume{}, err
		}
		if volume == nil {
			return cloud.Volume{}, settle.Changed(p.createVolume(ctx, spec, labels))
		}
		if err := labelSet(volume.Labels).checkOwner("volume", volume.Name, spec.Owner); err != nil {
			return cloud.Volume{}, err
		}
		return p.shapeVolume(ctx, volume, max(volume.Size, spec.SizeGB), spec.Agents, volume.Labels)
	})
}

func (p *Provider) createVolume(ctx context.Context, spec cloud.VolumeSpec, owner labelSet) error {
	labels, err := owner.with(labelFormat, format).withAgents(spec.Agents)
	if err != nil {
		return err
	}
	if err := volumeSizes.Check(spec.SizeGB); err != nil {
		return err
	}
	name := resourceName(spec.Name())
	created, _, err := p.api.Volume.Create(ctx, hcloud.VolumeCreateOpts{
		Name: name, Size: spec.SizeGB, Location: &hcloud.Location{Name: spec.Region}, Labels: labels,
	})
	if hcloud.IsError(err, hcloud.ErrorCodeUniquenessError) {
		if namesake, _, _ := p.api.Volume.GetByName(ctx, name); namesake != nil {
			return nameTaken("volume", name, namesake.Labels, owner)
		}
	}
	if err != nil {
		return err
	}
	return p.actions.wait(ctx, append(created.NextActions, created.Action)...)
}

// UpdateVolume grows the volume and records its agents.
func (p *Provider) UpdateVolume(ctx context.Context, v cloud.Volume) (cloud.Volume, error) {
	return run(ctx, p, "updating the volume of "+v.Host, func(ctx context.Context) (cloud.Volume, error) {
		volume, err := p.ownVolume(ctx, v)
		if err != nil {
			return cloud.Volume{}, err
		}
		flag := map[bool]string{true: "yes"}
		labels := labelSet(volume.Labels).with(labelNode, v.Node).with(labelDestroyed, flag[v.Destroyed]).with(labelRetired, flag[v.Retired])
		return p.shapeVolume(ctx, volume, v.SizeGB, v.Agents, labels)
	})
}

func (p *Provider) ownVolume(ctx context.Context, v cloud.Volume) (*hcloud.Volume, error) {
	id, err := strconv.ParseInt(v.ID, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%q is not the id of a volume", v.ID)
	}
	volume, _, err := p.api.Volume.GetByID(ctx, id)
	if err != nil {
		return nil, err
	}
	if volume == nil {
		return nil, fmt.Errorf("volume %s %w", v.ID, errVolumeGone)
	}
	return volume, labelSet(volume.Labels).checkOwner("volume", volume.Name, v.Owner)
}

// shapeVolume makes the next change that the volume needs, or returns it if there is none.
func (p *Provider) shapeVolume(ctx context.Context, volume *hcloud.Volume, sizeGB int, agents cloud.Holdings, labels labelSet) (cloud.Volume, error) {
	labels, err := labels.withAgents(agents)
	switch {
	case err != nil:
	case sizeGB < volume.Size:
		err = cloud.CannotShrink(volume.Size, sizeGB)
	case volume.Status != hcloud.VolumeStatusAvailable:
		err = settle.Pending("volume " + volume.Name + " is " + string(volume.Status))
	case !volume.Protection.Delete:
		err = settle.Changed(p.protect(ctx, volume))
	case sizeGB > volume.Size:
		if err = volumeSizes.Check(sizeGB); err == nil {
			err = settle.Changed(p.actions.await(ctx)(p.api.Volume.Resize(ctx, volume, sizeGB)))
		}
	case !maps.Equal(labels, volume.Labels):
		_, _, err = p.api.Volume.Update(ctx, volume, hcloud.VolumeUpdateOpts{Labels: labels})
		err = settle.Changed(err)
	default:
		return toVolume(volume)
	}
	return cloud.Volume{}, err
}

func (p *Provider) protect(ctx context.Context, volume *hcloud.Volume) error {
	return p.actions.await(ctx)(p.api.Volume.ChangeProtection(ctx, volume, hcloud.VolumeChangeProtectionOpts{Delete: new(true)}))
}

// DeleteVolume lifts the volume's protection and deletes it.
func (p *Provider) DeleteVolume(ctx context.Context, v cloud.Volume) error {
	_, err := run(ctx, p, "deleting the volume of "+v.Host, func(ctx context.Context) (*hcloud.Response, error) {
		volume, err := p.ownVolume(ctx, v)
		switch {
		case errors.Is(err, errVolumeGone):
			return nil, nil
		case err != nil:
			return nil, err
		case volume.Server != nil:
			return nil, fmt.Errorf("volume %s is attached to a server: retire its host first", volume.Name)
		case volume.Protection.Delete:
			return nil, settle.Changed(p.actions.await(ctx)(p.api.Volume.ChangeProtection(ctx, volume, hcloud.VolumeChangeProtectionOpts{Delete: new(false)})))
		}
		return p.api.Volume.Delete(ctx, volume)
	})
	return err
}
