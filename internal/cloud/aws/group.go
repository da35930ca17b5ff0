package aws

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/settle"
)

const sshPort = 22

// groupName identifies a security group: the name is unique in its VPC, and cannot be changed.
func groupName(fleet string, private bool) string {
	if private {
		return "clawup-" + fleet + "-private"
	}
	return "clawup-" + fleet
}

func inGroup(instance types.Instance, name string) bool {
	return slices.ContainsFunc(instance.SecurityGroups, func(g types.GroupIdentifier) bool { return text(g.GroupName) == name })
}

func isPrivate(instance types.Instance, fleet string) bool {
	return inGroup(instance, groupName(fleet, true)) && !inGroup(instance, groupName(fleet, false))
}

// SetPrivate moves the instance between the fleet's two security groups.
func (p *Provider) SetPrivate(ctx context.Context, m cloud.Machine, private bool) (cloud.Machine, error) {
	return run(ctx, p, m.Owner, "changing the security group", func(ctx context.Context, r *region) (cloud.Machine, error) {
		instance, err := r.steadyInstance(ctx, m)
		if err == nil {
			err = r.shield(ctx, instance, m.Fleet, private)
		}
		if err != nil {
			return cloud.Machine{}, err
		}
		return r.toMachine(instance)
	})
}

// shield makes the next change that leaves the instance in the right one of the fleet's groups, and in those that a user added.
func (r *region) shield(ctx context.Context, instance types.Instance, fleet string, private bool) error {
	id, err := r.group(ctx, text(instance.VpcId), fleet, private)
	right, wrong := groupName(fleet, private), groupName(fleet, !private)
	if err != nil || inGroup(instance, right) && !inGroup(instance, wrong) {
		return err
	}
	groups := []string{id}
	for _, g := range instance.SecurityGroups {
		if name := text(g.GroupName); name != right && name != wrong {
			groups = append(groups, text(g.GroupId))
		}
	}
	_, err = r.api.ModifyInstanceAttribute(ctx, &ec2.ModifyInstanceAttributeInput{InstanceId: instance.InstanceId, Groups: groups})
	return settle.Changed(err)
}

// group returns the id of one of the fleet's groups, once it admits SSH and nothing else, or if private nothing at all.
// It keeps what a user did to tighten the rules: fewer sources, or outbound limits.
func (r *region) group(ctx context.Context, vpc, fleet string, private bool) (string, error) {
	name := groupName(fleet, private)
	out, err := r.api.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: []types.Filter{filter("vpc-id", vpc), filter("group-name", name)}})
	if err != nil {
		return "", err
	}
	if len(out.SecurityGroups) == 0 {
		_, err := r.api.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
			VpcId: &vpc, GroupName: &name, Description: new("Hosts of a clawup fleet"),
			TagSpecifications: tagSet{tagFormat: format, tagFleet: fleet}.on(types.ResourceTypeSecurityGroup),
		})
		return "", settle.Changed(err)
	}
	group := out.SecurityGroups[0]
	id, tags := text(group.GroupId), tagsOf(group.Tags)
	if tags[tagFleet] != fleet {
		return "", fmt.Errorf("%s already has a security group named %s without this fleet's tags, and it was left as it is: delete %s in the EC2 console", vpc, name, id)
	}
	if err := tags.checkFormat(id); err != nil {
		return "", err
	}
	unwanted := slices.DeleteFunc(slices.Clone(group.IpPermissions), func(rule types.IpPermission) bool {
		return !private && text(rule.IpProtocol) == "tcp" && sdk.ToInt32(rule.FromPort) == sshPort && sdk.ToInt32(rule.ToPort) == sshPort
	})
	switch {
	case len(unwanted) > 0:
		_, err = r.api.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &id, IpPermissions: unwanted})
	case !private && len(group.IpPermissions) == 0:
		_, err = r.api.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &id, IpPermissions: []types.IpPermission{{
			IpProtocol: new("tcp"), FromPort: new(int32(sshPort)), ToPort: new(int32(sshPort)), IpRanges: []types.IpRange{{CidrIp: new("0.0.0.0/0")}},
		}}})
	default:
		return id, nil
	}
	return "", settle.Changed(err)
}
