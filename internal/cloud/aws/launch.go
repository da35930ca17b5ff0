package aws

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/clawup/clawup/internal/cloud"
)

const (
	maxUserDataBytes = 16 << 10
	// The image's own 8 GB would not hold the toolchains.
	rootGB = 30
)

// launch takes the next step for a volume that has no instance but the earlier ones, which have ended.
// Its tokens come from the volume's id and a count of launches, which the volume keeps for when those are no longer listed.
func (r *region) launch(ctx context.Context, spec cloud.MachineSpec, volume types.Volume, earlier []types.Instance, series *tokens) error {
	if len(spec.UserData) > maxUserDataBytes {
		return fmt.Errorf("the user data has %d bytes, and at most %d are allowed", len(spec.UserData), maxUserDataBytes)
	}
	recorded := tagsOf(volume.Tags).launch()
	for _, instance := range earlier {
		if text(instance.InstanceId) == series.made {
			return fmt.Errorf("%s was terminated as it started: apply again; %s. AWS said: %s", series.made, badKMS, stateReason(instance))
		}
	}
	for _, instance := range earlier {
		series.skipTo(tagsOf(instance.Tags).launch() + 1)
	}
	series.skipTo(recorded)
	if err := r.checkDetached(ctx, volume, spec.Volume.Owner); err != nil {
		return err
	}
	if err := series.await(); err != nil {
		return err
	}
	if series.n > recorded {
		return r.tag(ctx, volume.VolumeId, tagSet{tagLaunch: strconv.Itoa(series.n)})
	}
	request, err := r.launchRequest(ctx, spec, text(volume.AvailabilityZone), series)
	if err != nil {
		return err
	}
	out, err := r.api.RunInstances(ctx, request)
	switch {
	case err != nil:
		return series.refused(err)
	case len(out.Instances) == 0:
		return errors.New("the answer has no instance: check AWS_ENDPOINT_URL")
	}
	return series.accepted(out.Instances[0].InstanceId, ended(out.Instances[0]))
}

func stateReason(instance types.Instance) string {
	if instance.StateReason == nil {
		return "nothing"
	}
	return text(instance.StateReason.Message)
}

func (r *region) launchRequest(ctx context.Context, spec cloud.MachineSpec, zone string, series *tokens) (*ec2.RunInstancesInput, error) {
	owner := spec.Volume.Owner
	strangers, err := r.strangers(ctx, owner.Name())
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(strangers, func(s cloud.Stranger) bool { return s.Name == owner.Name() }) {
		return nil, fmt.Errorf("the account already has an instance named %s without a fleet's tags, and it was left as it is: "+
			"rename it in the EC2 console", owner.Name())
	}
	where, err := r.place(ctx, spec.Type, zone)
	if err != nil {
		return nil, err
	}
	group, err := r.group(ctx, text(where.VpcId), owner.Fleet, false)
	if err != nil {
		return nil, err
	}
	image, err := r.image(ctx, where.architecture)
	if err != nil {
		return nil, err
	}
	tags := ownerTags(owner)
	tags[tagLaunch], tags[tagBoot] = strconv.Itoa(series.n), spec.BootNonce
	return &ec2.RunInstancesInput{
		ClientToken: series.token(spec.Volume.ID), MinCount: new(int32(1)), MaxCount: new(int32(1)),
		ImageId: image.ImageId, InstanceType: types.InstanceType(spec.Type),
		UserData:          new(base64.StdEncoding.EncodeToString(spec.UserData)),
		TagSpecifications: tags.on(types.ResourceTypeInstance),
		MetadataOptions: &types.InstanceMetadataOptionsRequest{
			HttpEndpoint: types.InstanceMetadataEndpointStateEnabled, HttpTokens: types.HttpTokensStateRequired, HttpPutResponseHopLimit: new(int32(1)),
		},
		BlockDeviceMappings: []types.BlockDeviceMapping{{DeviceName: image.RootDeviceName, Ebs: &types.EbsBlockDevice{
			VolumeSize: new(int32(rootGB)), VolumeType: types.VolumeTypeGp3, Encrypted: new(true), DeleteOnTermination: new(true),
		}}},
		NetworkInterfaces: []types.InstanceNetworkInterfaceSpecification{{
			DeviceIndex: new(int32(0)), SubnetId: where.SubnetId, Groups: []string{group}, AssociatePublicIpAddress: new(true), DeleteOnTermination: new(true),
		}},
	}, nil
}
