package aws

import (
	"context"
	"errors"
	"net/http"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

type call[In, Out any] func(context.Context, *In, ...func(*ec2.Options)) (*Out, error)

// client is the calls that clawup makes. With a field of the SDK's own client, the linker would keep each of its
// hundreds of calls, in case a template asks for it by name.
type client struct {
	AttachVolume                  call[ec2.AttachVolumeInput, ec2.AttachVolumeOutput]
	AuthorizeSecurityGroupIngress call[ec2.AuthorizeSecurityGroupIngressInput, ec2.AuthorizeSecurityGroupIngressOutput]
	CreateSecurityGroup           call[ec2.CreateSecurityGroupInput, ec2.CreateSecurityGroupOutput]
	CreateTags                    call[ec2.CreateTagsInput, ec2.CreateTagsOutput]
	CreateVolume                  call[ec2.CreateVolumeInput, ec2.CreateVolumeOutput]
	DeleteTags                    call[ec2.DeleteTagsInput, ec2.DeleteTagsOutput]
	DeleteVolume                  call[ec2.DeleteVolumeInput, ec2.DeleteVolumeOutput]
	DescribeImages                call[ec2.DescribeImagesInput, ec2.DescribeImagesOutput]
	DescribeInstanceTypes         call[ec2.DescribeInstanceTypesInput, ec2.DescribeInstanceTypesOutput]
	DescribeRegions               call[ec2.DescribeRegionsInput, ec2.DescribeRegionsOutput]
	DescribeSecurityGroups        call[ec2.DescribeSecurityGroupsInput, ec2.DescribeSecurityGroupsOutput]
	DescribeSubnets               call[ec2.DescribeSubnetsInput, ec2.DescribeSubnetsOutput]
	DescribeVolumesModifications  call[ec2.DescribeVolumesModificationsInput, ec2.DescribeVolumesModificationsOutput]
	ModifyInstanceAttribute       call[ec2.ModifyInstanceAttributeInput, ec2.ModifyInstanceAttributeOutput]
	ModifyVolume                  call[ec2.ModifyVolumeInput, ec2.ModifyVolumeOutput]
	RevokeSecurityGroupIngress    call[ec2.RevokeSecurityGroupIngressInput, ec2.RevokeSecurityGroupIngressOutput]
	RunInstances                  call[ec2.RunInstancesInput, ec2.RunInstancesOutput]
	StartInstances                call[ec2.StartInstancesInput, ec2.StartInstancesOutput]
	StopInstances                 call[ec2.StopInstancesInput, ec2.StopInstancesOutput]
	TerminateInstances            call[ec2.TerminateInstancesInput, ec2.TerminateInstancesOutput]

	// The paginators want these as methods.
	instances             call[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput]
	instanceTypeOfferings call[ec2.DescribeInstanceTypeOfferingsInput, ec2.DescribeInstanceTypeOfferingsOutput]
	volumes               call[ec2.DescribeVolumesInput, ec2.DescribeVolumesOutput]
}

func callsOf(c *ec2.Client) *client {
	return &client{
		AttachVolume:                  c.AttachVolume,
		AuthorizeSecurityGroupIngress: c.AuthorizeSecurityGroupIngress,
		CreateSecurityGroup:           c.CreateSecurityGroup,
		CreateTags:                    c.CreateTags,
		CreateVolume:                  c.CreateVolume,
		DeleteTags:                    c.DeleteTags,
		DeleteVolume:                  c.DeleteVolume,
		DescribeImages:                c.DescribeImages,
		DescribeInstanceTypes:         c.DescribeInstanceTypes,
		DescribeRegions:               c.DescribeRegions,
		DescribeSecurityGroups:        c.DescribeSecurityGroups,
		DescribeSubnets:               c.DescribeSubnets,
		DescribeVolumesModifications:  c.DescribeVolumesModifications,
		ModifyInstanceAttribute:       c.ModifyInstanceAttribute,
		ModifyVolume:                  c.ModifyVolume,
		RevokeSecurityGroupIngress:    c.RevokeSecurityGroupIngress,
		RunInstances:                  c.RunInstances,
		StartInstances:                c.StartInstances,
		StopInstances:                 c.StopInstances,
		TerminateInstances:            c.TerminateInstances,

		instances:             c.DescribeInstances,
		instanceTypeOfferings: c.DescribeInstanceTypeOfferings,
		volumes:               c.DescribeVolumes,
	}
}

func (c *client) DescribeInstances(ctx context.Context, in *ec2.DescribeInstancesInput, options ...func(*ec2.Options)) (*ec2.DescribeInstancesOutput, error) {
	return c.instances(ctx, in, options...)
}

func (c *client) DescribeInstanceTypeOfferings(ctx context.Context, in *ec2.DescribeInstanceTypeOfferingsInput, options ...func(*ec2.Options)) (*ec2.DescribeInstanceTypeOfferingsOutput, error) {
	return c.instanceTypeOfferings(ctx, in, options...)
}

func (c *client) DescribeVolumes(ctx context.Context, in *ec2.DescribeVolumesInput, options ...func(*ec2.Options)) (*ec2.DescribeVolumesOutput, error) {
	return c.volumes(ctx, in, options...)
}

var errEmptyAnswer = errors.New("the answer is empty")

// wholeAnswers refuses a success with no body, which the SDK would take for a list of nothing.
type wholeAnswers struct{ sdk.HTTPClient }

func (w wholeAnswers) Do(req *http.Request) (*http.Response, error) {
	resp, err := w.HTTPClient.Do(req)
	if err == nil && resp.StatusCode == http.StatusOK && resp.ContentLength == 0 {
		resp.Body.Close()
		return nil, errEmptyAnswer
	}
	return resp, err
}
