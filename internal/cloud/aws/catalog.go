package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/clawup/clawup/internal/cloud/settle"
)

// canonical is the account that publishes Ubuntu. Anyone can publish an image of the same name.
const canonical = "099720109477"

var ubuntuArchitectures = map[types.ArchitectureType]string{types.ArchitectureTypeX8664: "amd64", types.ArchitectureTypeArm64: "arm64"}

// CheckStock fails if no subnet that clawup may use is in a zone with the type. EC2 tells its capacity only to a launch.
func (p *Provider) CheckStock(ctx context.Context, region, machineType string) error {
	_, err := settle.Call(ctx, p.retry, "aws: checking stock in "+region, func(ctx context.Context) (none placement, err error) {
		if err := checkRegion(region); err != nil {
			return none, err
		}
		return p.in(region).place(ctx, machineType, "")
	})
	return err
}

// architecture also refuses a type that clawup cannot use.
func (r *region) architecture(ctx context.Context, machineType string) (types.ArchitectureType, error) {
	out, err := r.api.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(machineType)}})
	if hasCode(err, "InvalidInstanceType") || err == nil && len(out.InstanceTypes) == 0 {
		return "", fmt.Errorf("%s has no instance type %q: choose another instanceType", r.name, machineType)
	}
	if err != nil {
		return "", err
	}
	// Only on Nitro does a volume's device have a name that says which volume it is.
	if info := out.InstanceTypes[0]; info.Hypervisor != types.InstanceTypeHypervisorXen && info.ProcessorInfo != nil {
		for _, architecture := range info.ProcessorInfo.SupportedArchitectures {
			if ubuntuArchitectures[architecture] != "" {
				return architecture, nil
			}
		}
	}
	return "", fmt.Errorf("%s is not a Nitro type that runs Linux: choose another instanceType, such as t3.medium", machineType)
}

// checkOffered returns the zones that offer the type, and fails unless one of the wanted ones does.
func (r *region) checkOffered(ctx context.Context, machineType string, wanted ...string) (zones []string, err error) {
	offers, err := allPages(ctx, ec2.NewDescribeInstanceTypeOfferingsPaginator(r.api, &ec2.DescribeInstanceTypeOfferingsInput{
		LocationType: types.LocationTypeAvailabilityZone, Filters: []types.Filter{filter("instance-type", machineType)},
	}), func(page *ec2.DescribeInstanceTypeOfferingsOutput) []types.InstanceTypeOffering {
		return page.InstanceTypeOfferings
	})
	if err != nil {
		return nil, err
	}
	for _, offer := range offers {
		zones = append(zones, text(offer.Location))
	}
	if slices.Sort(zones); !slices.ContainsFunc(wanted, func(zone string) bool { return slices.Contains(zones, zone) }) {
		return nil, fmt.Errorf("%s is not offered in %s (only in: %s): choose another instanceType",
			machineType, strings.Join(wanted, ", "), cmp.Or(strings.Join(zones, ", "), "no zone"))
	}
	return zones, nil
}

type placement struct {
	types.Subnet
	architecture types.ArchitectureType
}

// place picks a subnet for the type, in the zone of a volume if there is one. Every controller picks the same.
func (r *region) place(ctx context.Context, machineType, volumeZone string) (placement, error) {
	architecture, err := r.architecture(ctx, machineType)
	if err != nil {
		return placement{}, err
	}
	query := &ec2.DescribeSubnetsInput{Filters: []types.Filter{filter("default-for-az", "true")}}
	if r.subnet != "" {
		query = &ec2.DescribeSubnetsInput{SubnetIds: []string{r.subnet}}
	}
	out, err := r.api.DescribeSubnets(ctx, query)
	if err != nil {
		return placement{}, err
	}
	subnets := map[string]types.Subnet{}
	var wanted []string
	for _, subnet := range out.Subnets {
		if zone := text(subnet.AvailabilityZone); volumeZone == "" || zone == volumeZone {
			subnets[zone], wanted = subnet, append(wanted, zone)
		}
	}
	switch {
	case len(out.Subnets) == 0:
		return placement{}, fmt.Errorf("%s has no default VPC: set subnet in clawup.yaml to a public subnet, or run `aws ec2 create-default-vpc`", r.name)
	case len(wanted) == 0:
		return placement{}, fmt.Errorf("the host's volume is in %s, and an instance must be too: set subnet in clawup.yaml to a public subnet of that zone", volumeZone)
	}
	zones, err := r.checkOffered(ctx, machineType, wanted...)
	if err != nil {
		return placement{}, err
	}
	first := slices.IndexFunc(zones, func(zone string) bool { return slices.Contains(wanted, zone) })
	return placement{subnets[zones[first]], architecture}, nil
}

// image is the newest Ubuntu 24.04.
func (r *region) image(ctx context.Context, architecture types.ArchitectureType) (types.Image, error) {
	name := "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-" + ubuntuArchitectures[architecture] + "-server-*"
	out, err := r.api.DescribeImages(ctx, &ec2.DescribeImagesInput{
		Owners: []string{canonical}, Filters: []types.Filter{filter("name", name), filter("state", "available")},
	})
	if err != nil {
		return types.Image{}, err
	}
	if len(out.Images) == 0 {
		return types.Image{}, fmt.Errorf("the account sees no Ubuntu 24.04 image for %s: if it allows only some images, allow those of the account %s", architecture, canonical)
	}
	// A name ends in the date of its build.
	return slices.MaxFunc(out.Images, func(a, b types.Image) int { return strings.Compare(text(a.Name), text(b.Name)) }), nil
}
