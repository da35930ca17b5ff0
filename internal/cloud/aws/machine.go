package aws

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/settle"
)

const dataDevice = "/dev/sdf"

// alive leaves out terminated instances, which stay listed for an hour.
var alive = filter("instance-state-name", "pending", "running", "stopping", "stopped")

// instances lists them oldest first.
func (r *region) instances(ctx context.Context, filters ...types.Filter) ([]types.Instance, error) {
	all, err := allPages(ctx, ec2.NewDescribeInstancesPaginator(r.api, &ec2.DescribeInstancesInput{Filters: filters}),
		func(page *ec2.DescribeInstancesOutput) (instances []types.Instance) {
			for _, reservation := range page.Reservations {
				instances = append(instances, reservation.Instances...)
			}
			return instances
		})
	slices.SortFunc(all, func(a, b types.Instance) int { return older(a.LaunchTime, b.LaunchTime, a.InstanceId, b.InstanceId) })
	return all, err
}

func stateOf(instance types.Instance) types.InstanceStateName {
	if instance.State == nil {
		return types.InstanceStateNamePending
	}
	return instance.State.Name
}

func ended(instance types.Instance) bool {
	return stateOf(instance) == types.InstanceStateNameShuttingDown || stateOf(instance) == types.InstanceStateNameTerminated
}

func sshAddress(instance types.Instance) string {
	if text(instance.PublicIpAddress) == "" {
		return ""
	}
	return net.JoinHostPort(*instance.PublicIpAddress, strconv.Itoa(sshPort))
}

func (r *region) toMachine(instance types.Instance) (cloud.Machine, error) {
	id, tags := text(instance.InstanceId), tagsOf(instance.Tags)
	owner, err := tags.owner(id, r.name)
	return cloud.Machine{
		Owner: owner, ID: id, Type: string(instance.InstanceType), Address: sshAddress(instance),
		Running: stateOf(instance) == types.InstanceStateNameRunning, BootNonce: tags[tagBoot], Private: isPrivate(instance, owner.Fleet),
	}, err
}

// ownInstance returns the machine's instance in any state.
func (r *region) ownInstance(ctx context.Context, m cloud.Machine) (types.Instance, error) {
	found, err := r.instances(ctx, filter("instance-id", m.ID))
	if err != nil {
		return types.Instance{}, err
	}
	if len(found) == 0 {
		return types.Instance{}, fmt.Errorf("instance %s %w", m.ID, errUnlisted)
	}
	if ended(found[0]) { // it may have lost its tags, and nothing more is done to it
		return found[0], nil
	}
	return found[0], tagsOf(found[0].Tags).checkOwner(m.ID, m.Owner)
}

// steadyInstance returns the machine's instance, once it is either running or stopped.
func (r *region) steadyInstance(ctx context.Context, m cloud.Machine) (types.Instance, error) {
	instance, err := r.ownInstance(ctx, m)
	if err != nil {
		return instance, err
	}
	return instance, checkSteady(instance)
}

func checkSteady(instance types.Instance) error {
	switch id, state := text(instance.InstanceId), stateOf(instance); {
	case ended(instance):
		return fmt.Errorf("instance %s has been terminated: apply again", id)
	case state != types.InstanceStateNameRunning && state != types.InstanceStateNameStopped:
		return settle.Pending(id + " is " + string(state))
	}
	return nil
}

// CreateMachine launches the owner's instance, or brings the one that it has to the same state.
func (p *Provider) CreateMachine(ctx context.Context, spec cloud.MachineSpec) (cloud.Machine, error) {
	var series tokens
	owner := spec.Volume.Owner
	return run(ctx, p, owner, "creating the instance", func(ctx context.Context, r *region) (cloud.Machine, error) {
		volume, err := r.ownVolume(ctx, spec.Volume)
		if err == nil {
			err = checkReady(volume)
		}
		if err != nil {
			return cloud.Machine{}, err
		}
		all, err := r.instances(ctx, ownedBy(owner)...)
		if err != nil {
			return cloud.Machine{}, err
		}
		live := slices.DeleteFunc(slices.Clone(all), ended)
		if len(live) == 0 {
			return cloud.Machine{}, r.launch(ctx, spec, volume, all, &series)
		}
		instance := live[max(0, slices.IndexFunc(live, func(i types.Instance) bool { return text(i.InstanceId) == holder(volume) }))]
		if err := r.equip(ctx, instance, volume, owner); err != nil {
			return cloud.Machine{}, err
		}
		if err := r.dropTwins(ctx, live, volume, owner); err != nil {
			return cloud.Machine{}, err
		}
		return r.running(ctx, instance)
	})
}

// equip gives the instance its security group and its volume.
func (r *region) equip(ctx context.Context, instance types.Instance, volume types.Volume, owner cloud.Owner) error {
	id := text(instance.InstanceId)
	if err := tagsOf(instance.Tags).checkOwner(id, owner); err != nil {
		return err
	}
	if err := checkSteady(instance); err != nil {
		return err
	}
	if err := r.shield(ctx, instance, owner.Fleet, isPrivate(instance, owner.Fleet)); err != nil {
		return err
	}
	if holder(volume) == id {
		if !slices.ContainsFunc(volume.Attachments, func(a types.VolumeAttachment) bool { return a.State == types.VolumeAttachmentStateAttached }) {
			return settle.Pending(text(volume.VolumeId) + " is not attached yet")
		}
		return nil
	}
	if err := r.checkDetached(ctx, volume, owner); err != nil {
		return err
	}
	_, err := r.api.AttachVolume(ctx, &ec2.AttachVolumeInput{InstanceId: &id, VolumeId: volume.VolumeId, Device: new(dataDevice)})
	if hasCode(err, "InvalidParameterValue") { // as when another controller has just filled the device
		return fmt.Errorf("%s: %w", explain(err), errDeviceTaken)
	}
	return settle.Changed(err)
}

// checkDetached never takes a volume from another instance, where it may be mounted.
func (r *region) checkDetached(ctx context.Context, volume types.Volume, owner cloud.Owner) error {
	if holder(volume) == "" {
		return nil
	}
	found, err := r.instances(ctx, filter("instance-id", holder(volume)), alive)
	switch {
	case err != nil:
		return err
	case len(found) == 0 || tagsOf(found[0].Tags).isOf(owner):
		return settle.Pending(text(volume.VolumeId) + " is still attached")
	}
	return fmt.Errorf("%s is attached to %s, which lacks this host's tags: detach it in the EC2 console", text(volume.VolumeId), holder(volume))
}

// dropTwins terminates an instance that was launched while the host's own was missing from lists for longer than patience.
// Only one instance can have the volume, so all controllers agree on which to keep.
func (r *region) dropTwins(ctx context.Context, live []types.Instance, volume types.Volume, owner cloud.Owner) error {
	for _, twin := range live {
		id, tags := text(twin.InstanceId), tagsOf(twin.Tags)
		if id == holder(volume) {
			continue
		}
		// One that has been set up, or that a user copied from the host's own, may have something on its disk.
		if tags[tagBoot] == "" || text(twin.ClientToken) != *(&tokens{n: tags.launch()}).token(text(volume.VolumeId)) {
			return fmt.Errorf("%s has the tags of the host %s, whose instance is %s: take the clawup tags off it", id, owner.Host, holder(volume))
		}
		return r.terminate(ctx, twin)
	}
	return nil
}

// ForgetBootKey removes the boot tag.
func (p *Provider) ForgetBootKey(ctx context.Context, m cloud.Machine) error {
	_, err := run(ctx, p, m.Owner, "tagging the instance", func(ctx context.Context, r *region) (none struct{}, err error) {
		instance, err := r.steadyInstance(ctx, m)
		if nonce, ok := tagsOf(instance.Tags)[tagBoot]; ok && err == nil {
			err = r.untag(ctx, instance.InstanceId, tagSet{tagBoot: nonce})
		}
		return none, err
	})
	return err
}
