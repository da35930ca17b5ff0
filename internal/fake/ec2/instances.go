package ec2

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/fake/hetzner"
)

type instance struct {
	ID           string       `xml:"instanceId"`
	Type         string       `xml:"instanceType"`
	Image        string       `xml:"imageId"`
	Architecture string       `xml:"architecture"`
	State        string       `xml:"instanceState>name"`
	Zone         string       `xml:"placement>availabilityZone"`
	VPC          string       `xml:"vpcId"`
	Subnet       string       `xml:"subnetId"`
	Address      string       `xml:"ipAddress,omitempty"`
	Token        string       `xml:"clientToken"`
	Launched     time.Time    `xml:"launchTime"`
	RootDevice   string       `xml:"rootDeviceName"`
	Disks        []object     `xml:"blockDeviceMapping>item"`
	Groups       []membership `xml:"groupSet>item"`
	Tags         []tag        `xml:"tagSet>item"`

	number         int64
	name, userData string
	public, booted bool
}

var noInstance = fail("InvalidInstanceID.NotFound", "there is no such instance")

func (r *region) instance(id string) *instance {
	return find(r.instances, func(i instance) bool { return i.ID == id })
}

func describeInstances(r *region, req call) (object, *apiError) {
	var reservations []object
	for _, i := range filtered(req, r.instances, func(i instance) (map[string]string, []tag) {
		return map[string]string{"instance-id": i.ID, "instance-state-name": i.State}, i.Tags
	}) {
		i.Disks = []object{{"deviceName": rootDevice, "ebs>deleteOnTermination": true}}
		for _, v := range r.volumes {
			if v.on(i.ID) {
				i.Disks = append(i.Disks, object{"deviceName": v.Attachment.Device, "ebs": object{"volumeId": v.ID, "deleteOnTermination": v.Attachment.Doomed}})
			}
		}
		reservations = append(reservations, object{"instancesSet>item": i})
	}
	return object{"reservationSet>item": reservations}, nil
}

func (c *Cloud) runInstance(r *region, req call) (object, *apiError) {
	where, failure := c.subnet(r, req.Get("NetworkInterface.1.SubnetId"))
	if failure != nil {
		return nil, failure
	}
	groups, badGroup := r.memberships(req.list("NetworkInterface.1.SecurityGroupId"), where.VPC)
	tags, badTag := withTags(nil, req.tags("TagSpecification.1.Tag"))
	image := find(Images, func(i Image) bool { return i.ID == req.Get("ImageId") })
	userData, err := base64.StdEncoding.DecodeString(req.Get("UserData"))
	if image == nil || err != nil || len(userData) > 16<<10 {
		return nil, fail("InvalidParameterValue", "an instance needs an image, and at most 16 KB of user data in base 64")
	}
	id := c.newID("i")
	i := instance{
		ID: id.id, number: id.number, Image: image.ID, Architecture: image.Architecture, Zone: where.Zone, VPC: where.VPC, Subnet: where.ID,
		Token: req.Get("ClientToken"), RootDevice: rootDevice, Groups: groups, Tags: tags, userData: string(userData),
		public: cmp.Or(req.Get("NetworkInterface.1.AssociatePublicIpAddress"), where.Default) == "true",
	}
	i.name, _ = tagValue(tags, "Name")
	if failure := cmp.Or(badGroup, badTag, i.setType(req.Get("InstanceType"))); failure != nil {
		return nil, failure
	}
	c.powerUp(&i)
	r.instances = append(r.instances, i)
	r.pass(r.instance(i.ID), "pending", "running")
	return object{"instancesSet>item": r.instance(i.ID)}, nil
}

func (i *instance) setType(name string) *apiError {
	if t := findType(name); !t.offeredIn(i.Zone) || t.Architecture != i.Architecture {
		return fail("Unsupported", "the type does not fit the zone or the image")
	}
	i.Type = name
	return nil
}

// powerUp gives the instance a new address, from those that are set aside for benchmarks and routed nowhere.
func (c *Cloud) powerUp(i *instance) {
	if i.Launched = time.Now().UTC(); i.public {
		c.lastID++
		i.Address = fmt.Sprintf("198.19.%d.%d", byte(c.lastID>>8), byte(c.lastID))
	}
}

// pass takes the instance through one state to another, unless something else happens to it meanwhile.
func (r *region) pass(i *instance, through, to string) {
	id := i.ID
	i.State = through
	r.soon(func() {
		if i := r.instance(id); i != nil && i.State == through {
			i.State = to
		}
	})
}

func (c *Cloud) boot(r *region, i *instance) *apiError {
	machine := hetzner.Machine{ID: i.number, Name: i.name, UserData: i.userData, Arm: i.Architecture == "arm64", Address: i.Address}
	for _, v := range r.volumes {
		if v.on(i.ID) {
			machine.Volumes = append(machine.Volumes, v.disk())
		}
	}
	if i.booted || len(machine.Volumes) == 0 {
		return nil
	}
	return c.backend(func(ctx context.Context, b hetzner.Backend) error {
		_, err := b.Boot(ctx, machine)
		i.booted = err == nil
		return err
	})
}

// instanceIn returns the instance of a call, if it is in one of the states.
func (r *region) instanceIn(id string, states ...string) (*instance, *apiError) {
	i := r.instance(id)
	if i == nil {
		return nil, noInstance
	}
	if len(states) > 0 && !slices.Contains(states, i.State) {
		return nil, fail("IncorrectInstanceState", "the instance is "+i.State)
	}
	return i, nil
}

func (c *Cloud) startInstance(r *region, req call) (object, *apiError) {
	i, failure := r.instanceIn(req.Get("InstanceId.1"), "stopped", "pending", "running")
	if failure == nil && i.State == "stopped" {
		c.powerUp(i)
		if failure = c.boot(r, i); failure == nil {
			r.pass(i, "pending", "running")
		}
	}
	return object{}, failure
}

func (c *Cloud) stopInstance(r *region, req call) (object, *apiError) {
	i, failure := r.instanceIn(req.Get("InstanceId.1"), "running", "stopping", "stopped")
	if failure == nil && i.State == "running" {
		i.Address, i.booted = "", false
		r.pass(i, "stopping", "stopped")
		failure = c.backend(func(ctx context.Context, b hetzner.Backend) error { return b.PowerOff(ctx, i.number) })
	}
	return object{}, failure
}

func (c *Cloud) terminateInstance(r *region, req call) (object, *apiError) {
	id := req.Get("InstanceId.1")
	i, failure := r.instanceIn(id)
	if failure != nil || i.State == "shutting-down" || i.State == "terminated" {
		return object{}, failure
	}
	i.Address, i.Groups = "", nil
	r.pass(i, "shutting-down", "terminated")
	r.soon(func() {
		r.volumes = slices.DeleteFunc(r.volumes, func(v volume) bool { return v.on(id) && v.Attachment.Doomed })
		for n, v := range r.volumes {
			if v.on(id) {
				r.volumes[n].State, r.volumes[n].Attachment = "available", nil
			}
		}
	})
	return object{}, c.backend(func(ctx context.Context, b hetzner.Backend) error { return b.Destroy(ctx, i.number) })
}

func modifyInstance(r *region, req call) (object, *apiError) {
	states := []string{"running", "stopped"}
	if req.Has("InstanceType.Value") {
		states = states[1:]
	}
	i, failure := r.instanceIn(req.Get("InstanceId"), states...)
	switch {
	case failure != nil:
		return nil, failure
	case req.Has("InstanceType.Value"):
		return object{}, i.setType(req.Get("InstanceType.Value"))
	case req.Has("GroupId.1"):
		groups, failure := r.memberships(req.list("GroupId"), i.VPC)
		if failure == nil {
			i.Groups = groups
		}
		return object{}, failure
	}
	v := find(r.volumes, func(v volume) bool {
		return v.on(i.ID) && v.Attachment.Device == req.Get("BlockDeviceMapping.1.DeviceName")
	})
	if v == nil {
		return nil, fail("InvalidInstanceAttributeValue", "the stand-in changes only the type, the groups or an attached volume")
	}
	changed := *v.Attachment
	changed.Doomed = req.Get("BlockDeviceMapping.1.Ebs.DeleteOnTermination") == "true"
	v.Attachment = &changed
	return object{}, nil
}
