package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/settle"
)

var volumeSizes = cloud.Sizes{MinGB: 1, MaxGB: 16384}

// volumes lists those that are not being deleted, oldest first.
func (r *region) volumes(ctx context.Context, filters ...types.Filter) ([]types.Volume, error) {
	all, err := allPages(ctx, ec2.NewDescribeVolumesPaginator(r.api, &ec2.DescribeVolumesInput{Filters: filters}),
		func(page *ec2.DescribeVolumesOutput) []types.Volume { return page.Volumes })
	slices.SortFunc(all, func(a, b types.Volume) int { return older(a.CreateTime, b.CreateTime, a.VolumeId, b.VolumeId) })
	return slices.DeleteFunc(all, func(v types.Volume) bool { return deleted(v.State) }), err
}

func deleted(state types.VolumeState) bool {
	return state == types.VolumeStateDeleting || state == types.VolumeStateDeleted
}

// holder is the instance that has the volume, if any.
func holder(v types.Volume) string {
	for _, a := range v.Attachments {
		if a.State != types.VolumeAttachmentStateDetached {
			return text(a.InstanceId)
		}
	}
	return ""
}

func sizeOf(v types.Volume) int { return int(sdk.ToInt32(v.Size)) }

func (r *region) toVolume(v types.Volume) (cloud.Volume, error) {
	id, tags := text(v.VolumeId), tagsOf(v.Tags)
	owner, err := tags.owner(id, r.name)
	return cloud.Volume{
		Owner: owner, ID: id, SizeGB: sizeOf(v), MachineID: holder(v), Agents: tags.agents(), Node: tags[tagNode],
		Destroyed: tags[tagDestroyed] != "", Retired: tags[tagRetired] != "",
		Device: "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_" + strings.Replace(id, "-", "", 1),
	}, err
}

func (r *region) ownVolume(ctx context.Context, v cloud.Volume) (types.Volume, error) {
	found, err := r.volumes(ctx, filter("volume-id", v.ID))
	if err != nil {
		return types.Volume{}, err
	}
	if len(found) == 0 {
		return types.Volume{}, fmt.Errorf("volume %s %w", v.ID, errUnlisted)
	}
	return found[0], tagsOf(found[0].Tags).checkOwner(v.ID, v.Owner)
}

// CreateVolume makes the owner's volume. One that exists is kept, and loses neither size nor agents.
func (p *Provider) CreateVolume(ctx context.Context, spec cloud.VolumeSpec) (cloud.Volume, error) {
	var series tokens
	var growing growth
	return run(ctx, p, spec.Owner, "creating the volume", func(ctx context.Context, r *region) (cloud.Volume, error) {
		found, err := r.volumes(ctx, ownedBy(spec.Owner)...)
		switch {
		case err != nil:
			return cloud.Volume{}, err
		case len(found) == 0:
			return cloud.Volume{}, r.createVolume(ctx, spec, &series)
		case len(found) > 1:
			return cloud.Volume{}, r.yield(ctx, found, series.made)
		}
		volume, tags := found[0], tagsOf(found[0].Tags)
		if err := tags.checkOwner(text(volume.VolumeId), spec.Owner); err != nil {
			return cloud.Volume{}, err
		}
		want := cloud.Volume{
			SizeGB: max(sizeOf(volume), spec.SizeGB), Agents: spec.Agents, Node: tags[tagNode],
			Destroyed: tags[tagDestroyed] != "", Retired: tags[tagRetired] != "",
		}
		return r.shapeVolume(ctx, volume, want, &growing)
	})
}

func (r *region) createVolume(ctx context.Context, spec cloud.VolumeSpec, series *tokens) error {
	tags, err := agentTags(spec.Agents)
	if err := errors.Join(err, volumeSizes.Check(spec.SizeGB)); err != nil {
		return err
	}
	if err := series.await(); err != nil {
		return err
	}
	where, err := r.place(ctx, spec.MachineType, "")
	if err != nil {
		return err
	}
	maps.Copy(tags, ownerTags(spec.Owner))
	made, err := r.api.CreateVolume(ctx, &ec2.CreateVolumeInput{
		ClientToken: series.token(spec.Fleet, spec.Stack, spec.Host), AvailabilityZone: where.AvailabilityZone,
		Size: new(int32(spec.SizeGB)), VolumeType: types.VolumeTypeGp3, Encrypted: new(true), TagSpecifications: tags.on(types.ResourceTypeVolume),
	})
	if err != nil {
		return series.refused(err)
	}
	return series.accepted(made.VolumeId, deleted(made.State))
}

// yield is for controllers that picked different zones, where one token can make two volumes.
// The one that made the younger volume takes it back, before anything has been stored on it.
func (r *region) yield(ctx context.Context, found []types.Volume, made string) error {
	for _, v := range found[1:] {
		if text(v.VolumeId) == made && holder(v) == "" {
			_, err := r.api.DeleteVolume(ctx, &ec2.DeleteVolumeInput{VolumeId: v.VolumeId})
			return settle.Changed(err)
		}
	}
	return fmt.Errorf("%s and %s both have this host's tags: %w", text(found[0].VolumeId), text(found[1].VolumeId), errTwoVolumes)
}

// UpdateVolume grows the volume and records its agents.
func (p *Provider) UpdateVolume(ctx context.Context, v cloud.Volume) (cloud.Volume, error) {
	var growing growth
	return run(ctx, p, v.Owner, "updating the volume", func(ctx context.Context, r *region) (cloud.Volume, error) {
		volume, err := r.ownVolume(ctx, v)
		if err != nil {
			return cloud.Volume{}, err
		}
		return r.shapeVolume(ctx, volume, v, &growing)
	})
}

// shapeVolume makes the next change that the volume needs, or returns it if there is none.
func (r *region) shapeVolume(ctx context.Context, volume types.Volume, want cloud.Volume, growing *growth) (cloud.Volume, error) {
	if want.SizeGB < sizeOf(volume) {
		return cloud.Volume{}, cloud.CannotShrink(sizeOf(volume), want.SizeGB)
	}
	if err := checkReady(volume); err != nil {
		return cloud.Volume{}, err
	}
	if err := r.record(ctx, volume, want); err != nil {
		return cloud.Volume{}, err
	}
	if err := r.grow(ctx, volume, want.SizeGB, growing); err != nil {
		return cloud.Volume{}, err
	}
	return r.toVolume(volume)
}

func checkReady(v types.Volume) error {
	switch v.State {
	case types.VolumeStateCreating:
		return settle.Pending(text(v.VolumeId) + " is being created")
	case types.VolumeStateError:
		return fmt.Errorf("AWS reports that %s has failed: ask their support, or purge the host and restore a backup", text(v.VolumeId))
	}
	return nil
}

// record makes the next change to the volume's tags. A list of agents goes only once a list that covers it is there.
func (r *region) record(ctx context.Context, volume types.Volume, want cloud.Volume) error {
	has := tagsOf(volume.Tags)
	tags, err := agentTags(has.agents().Merge(want.Agents))
	if err != nil {
		return err
	}
	if want.Node != "" {
		tags[tagNode] = want.Node
	}
	if want.Destroyed {
		tags[tagDestroyed] = "yes"
	}
	if want.Retired {
		tags[tagRetired] = "yes"
	}
	for key, value := range tags {
		if has[key] != value {
			return r.tag(ctx, volume.VolumeId, tags)
		}
	}
	maps.DeleteFunc(has, func(key, _ string) bool {
		return tags[key] != "" || key != tagNode && key != tagDestroyed && key != tagRetired && !strings.HasPrefix(key, tagAgents)
	})
	if len(has) == 0 {
		return nil
	}
	return r.untag(ctx, volume.VolumeId, has)
}

func (r *region) tag(ctx context.Context, id *string, tags tagSet) error {
	_, err := r.api.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{*id}, Tags: tags.list()})
	return settle.Changed(err)
}

func (r *region) untag(ctx context.Context, id *string, tags tagSet) error {
	_, err := r.api.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{*id}, Tags: tags.list()})
	return settle.Changed(err)
}

// DeleteVolume deletes a volume that no instance has.
func (p *Provider) DeleteVolume(ctx context.Context, v cloud.Volume) error {
	var gone absence
	_, err := run(ctx, p, v.Owner, "deleting the volume", func(ctx context.Context, r *region) (none struct{}, err error) {
		volume, err := r.ownVolume(ctx, v)
		switch {
		case errors.Is(err, errUnlisted):
			return none, gone.confirm()
		case err != nil:
			return none, err
		case holder(volume) != "":
			return none, fmt.Errorf("%s is attached to %s: retire its host first", v.ID, holder(volume))
		}
		_, err = r.api.DeleteVolume(ctx, &ec2.DeleteVolumeInput{VolumeId: volume.VolumeId})
		return none, settle.Changed(err)
	})
	return err
}
