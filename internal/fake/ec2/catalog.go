package ec2

import (
	"slices"
	"strings"
)

const (
	vpc        = "vpc-default"
	rootDevice = "/dev/sda1"
)

var zoneLetters = []string{"a", "b", "c"}

type instanceType struct {
	Name         string `xml:"instanceType"`
	Hypervisor   string `xml:"hypervisor"`
	Architecture string `xml:"processorInfo>supportedArchitectures>item"`
	zones        string // by letter
}

var instanceTypes = []instanceType{
	{"t3.small", "nitro", "x86_64", "abc"}, {"t3.medium", "nitro", "x86_64", "abc"}, {"t3.large", "nitro", "x86_64", "abc"},
	{"t3.xlarge", "nitro", "x86_64", "abc"}, {"t3.2xlarge", "nitro", "x86_64", "abc"}, {"m7i.large", "nitro", "x86_64", "bc"},
	{"t4g.medium", "nitro", "arm64", "abc"}, {"t4g.large", "nitro", "arm64", "abc"}, {"t2.medium", "xen", "x86_64", "abc"},
}

func findType(name string) *instanceType {
	return find(instanceTypes, func(t instanceType) bool { return t.Name == name })
}

func (t *instanceType) offeredIn(zone string) bool {
	return t != nil && zone != "" && strings.Contains(t.zones, zone[len(zone)-1:])
}

// Image is a machine image, in the form that moto reads from a file.
type Image struct {
	ID           string `json:"ami_id" xml:"imageId"`
	Name         string `json:"name" xml:"name"`
	Owner        string `json:"owner_id" xml:"imageOwnerId"`
	Architecture string `json:"architecture" xml:"architecture"`
	RootDevice   string `json:"root_device_name" xml:"rootDeviceName"`
	State        string `json:"state" xml:"imageState"`
	Public       bool   `json:"public" xml:"isPublic"`
}

const noble, canonical = "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-", "099720109477"

// Images are in every region. The newest is another account's.
var Images = []Image{
	{"ami-000000a1", noble + "amd64-server-20260101", canonical, "x86_64", rootDevice, "available", true},
	{"ami-000000a3", noble + "amd64-server-20261201", canonical, "x86_64", rootDevice, "available", true},
	{"ami-000000a2", noble + "amd64-server-20260601", canonical, "x86_64", rootDevice, "available", true},
	{"ami-000000b1", noble + "arm64-server-20261201", canonical, "arm64", rootDevice, "available", true},
	{"ami-00000bad", noble + "amd64-server-20990101", "111111111111", "x86_64", rootDevice, "available", true},
}

func describeRegions(*region, call) (object, *apiError) {
	var items []object
	for _, name := range Regions {
		items = append(items, object{"regionName": name})
	}
	return object{"regionInfo>item": items}, nil
}

func describeImages(_ *region, req call) (object, *apiError) {
	found := filtered(req, Images, func(i Image) (map[string]string, []tag) {
		return map[string]string{"name": i.Name, "state": i.State}, nil
	})
	return object{"imagesSet>item": slices.DeleteFunc(found, func(i Image) bool {
		return req.Has("Owner.1") && !slices.Contains(req.list("Owner"), i.Owner)
	})}, nil
}

func describeTypes(_ *region, req call) (object, *apiError) {
	t := findType(req.Get("InstanceType.1"))
	if t == nil {
		return nil, fail("InvalidInstanceType", "there is no such type")
	}
	return object{"instanceTypeSet>item": t}, nil
}

func describeOfferings(r *region, req call) (object, *apiError) {
	var items []object
	for _, t := range filtered(req, instanceTypes, func(t instanceType) (map[string]string, []tag) {
		return map[string]string{"instance-type": t.Name}, nil
	}) {
		for _, letter := range slices.Backward(zoneLetters) { // the real order is not sorted either
			if t.offeredIn(letter) {
				items = append(items, object{"instanceType": t.Name, "location": r.name + letter})
			}
		}
	}
	return object{"instanceTypeOfferingSet>item": items}, nil
}

type subnet struct {
	ID      string `xml:"subnetId"`
	VPC     string `xml:"vpcId"`
	Zone    string `xml:"availabilityZone"`
	Default string `xml:"defaultForAz"`
}

// OwnSubnet is a subnet that each region has in zone c, outside the default VPC.
const OwnSubnet = "subnet-0c0c0c0c"

func (c *Cloud) subnets(r *region) []subnet {
	all := []subnet{{OwnSubnet, "vpc-own", r.name + "c", "false"}}
	for _, letter := range zoneLetters {
		if !c.opts.NoDefaultVPC {
			all = append(all, subnet{"subnet-" + letter, vpc, r.name + letter, "true"})
		}
	}
	return all
}

func (c *Cloud) subnet(r *region, id string) (*subnet, *apiError) {
	if found := find(c.subnets(r), func(s subnet) bool { return s.ID == id }); found != nil {
		return found, nil
	}
	return nil, fail("InvalidSubnetID.NotFound", "there is no subnet "+id)
}

func (c *Cloud) describeSubnets(r *region, req call) (object, *apiError) {
	if req.Has("SubnetId.1") {
		found, failure := c.subnet(r, req.Get("SubnetId.1"))
		return object{"subnetSet>item": found}, failure
	}
	return object{"subnetSet>item": filtered(req, c.subnets(r), func(s subnet) (map[string]string, []tag) {
		return map[string]string{"default-for-az": s.Default}, nil
	})}, nil
}
