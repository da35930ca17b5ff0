package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/settle"
)

// stopGrace outlasts the 330 s that a gateway may take to finish its runs.
const stopGrace = 10 * time.Minute

// running returns a steady instance as a machine, or starts it if it is stopped.
func (r *region) running(ctx context.Context, instance types.Instance) (cloud.Machine, error) {
	id := text(instance.InstanceId)
	if stateOf(instance) == types.InstanceStateNameStopped {
		_, err := r.api.StartInstances(ctx, &ec2.StartInstancesInput{InstanceIds: []string{id}})
		return cloud.Machine{}, settle.Changed(err)
	}
	if sshAddress(instance) == "" {
		return cloud.Machine{}, fmt.Errorf("%s %w", id, errNoAddress)
	}
	return r.toMachine(instance)
}

// Resize stops the instance, changes its type and starts it, at a new address.
// If that fails, as when the zone is out of the type, the instance is started again as it was.
func (p *Provider) Resize(ctx context.Context, m cloud.Machine, machineType string) (cloud.Machine, error) {
	change := &typeChange{machine: m, to: machineType}
	resized, err := run(ctx, p, m.Owner, "resizing the instance", change.step)
	if err == nil || change.from == "" || ctx.Err() != nil {
		return resized, err
	}
	back := &typeChange{machine: m, from: machineType, to: change.from, stopped: change.stopped}
	_, backErr := run(ctx, p, m.Owner, "restoring the instance", back.step)
	return cloud.Machine{}, errors.Join(err, backErr)
}

type typeChange struct {
	machine  cloud.Machine
	from, to string    // from is set once the change has been checked
	stopped  time.Time // when the stop was first asked for
	written  bool
}

func (c *typeChange) step(ctx context.Context, r *region) (none cloud.Machine, err error) {
	instance, err := r.ownInstance(ctx, c.machine)
	if err != nil {
		return none, err
	}
	ids, state := []string{c.machine.ID}, stateOf(instance)
	if state == types.InstanceStateNameStopping && !c.stopped.IsZero() && time.Since(c.stopped) > stopGrace {
		c.stopped = time.Now()
		_, err := r.api.StopInstances(ctx, &ec2.StopInstancesInput{InstanceIds: ids, Force: new(true)})
		return none, settle.Changed(err)
	}
	if err := checkSteady(instance); err != nil {
		return none, err
	}
	if string(instance.InstanceType) == c.to {
		return r.running(ctx, instance)
	}
	if c.from == "" {
		if err := r.checkResize(ctx, instance, c.to); err != nil {
			return none, err
		}
		c.from = string(instance.InstanceType)
	}
	switch {
	case c.written: // this read is from before, and a second stop could hit the instance once it has started again
	case state == types.InstanceStateNameRunning:
		c.stopped = time.Now()
		_, err = r.api.StopInstances(ctx, &ec2.StopInstancesInput{InstanceIds: ids})
	default:
		_, err = r.api.ModifyInstanceAttribute(ctx, &ec2.ModifyInstanceAttributeInput{InstanceId: instance.InstanceId, InstanceType: &types.AttributeValue{Value: &c.to}})
		c.written = err == nil
	}
	return none, settle.Changed(err)
}

func (r *region) checkResize(ctx context.Context, instance types.Instance, machineType string) error {
	architecture, err := r.architecture(ctx, machineType)
	if err != nil {
		return err
	}
	if string(architecture) != string(instance.Architecture) {
		return fmt.Errorf("%s and %s differ in architecture, so the instance must be replaced", instance.InstanceType, machineType)
	}
	_, err = r.checkOffered(ctx, machineType, text(instance.Placement.AvailabilityZone))
	return err
}

// DeleteMachine terminates the instance, which shuts it down in good order, and waits until its volume is free.
func (p *Provider) DeleteMachine(ctx context.Context, m cloud.Machine) error {
	var gone absence
	_, err := run(ctx, p, m.Owner, "terminating the instance", func(ctx context.Context, r *region) (none struct{}, err error) {
		instance, err := r.ownInstance(ctx, m)
		switch {
		case errors.Is(err, errUnlisted):
			return none, gone.confirm()
		case err != nil:
			return none, err
		case !ended(instance):
			return none, r.terminate(ctx, instance)
		}
		volumes, err := r.volumes(ctx, ownedBy(m.Owner)...)
		if stateOf(instance) != types.InstanceStateNameTerminated || slices.ContainsFunc(volumes, func(v types.Volume) bool { return holder(v) == m.ID }) {
			return none, settle.Pending(m.ID + " is shutting down")
		}
		return none, err
	})
	return err
}

// terminate first sees to it that only the root volume goes with the instance, whatever was set in the console.
func (r *region) terminate(ctx context.Context, instance types.Instance) error {
	for _, disk := range instance.BlockDeviceMappings {
		if text(disk.DeviceName) != text(instance.RootDeviceName) && disk.Ebs != nil && sdk.ToBool(disk.Ebs.DeleteOnTermination) {
			_, err := r.api.ModifyInstanceAttribute(ctx, &ec2.ModifyInstanceAttributeInput{
				InstanceId: instance.InstanceId,
				BlockDeviceMappings: []types.InstanceBlockDeviceMappingSpecification{{
					DeviceName: disk.DeviceName, Ebs: &types.EbsInstanceBlockDeviceSpecification{VolumeId: disk.Ebs.VolumeId, DeleteOnTermination: new(false)},
				}},
			})
			return settle.Changed(err)
		}
	}
	_, err := r.api.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{text(instance.InstanceId)}})
	return settle.Changed(err)
}
