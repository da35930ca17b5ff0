package ec2

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/fake/hetzner"
)

type volume struct {
	ID         string      `xml:"volumeId"`
	Size       int         `xml:"size"`
	Zone       string      `xml:"availabilityZone"`
	State      string      `xml:"status"`
	Type       string      `xml:"volumeType"`
	Encrypted  bool        `xml:"encrypted"`
	Created    time.Time   `xml:"createTime"`
	Attachment *attachment `xml:"attachmentSet>item"`
	Tags       []tag       `xml:"tagSet>item"`

	number  int64
	change  modification // the last
	changes int
}

type attachment struct {
	Instance string `xml:"instanceId"`
	Device   string `xml:"device"`
	State    string `xml:"status"`
	Doomed   bool   `xml:"deleteOnTermination"`
}

type modification struct {
	State   string    `xml:"modificationState"`
	Size    int       `xml:"targetSize"`
	Started time.Time `xml:"startTime"`
}

func (v *volume) disk() hetzner.Volume { return hetzner.Volume{ID: v.number, SizeGB: v.Size} }

func (v *volume) on(instanceID string) bool {
	return v.Attachment != nil && v.Attachment.Instance == instanceID
}

var noVolume = fail("InvalidVolume.NotFound", "there is no such volume")

func (r *region) volume(id string) *volume {
	return find(r.volumes, func(v volume) bool { return v.ID == id })
}

// changeVolume makes a change soon, if the volume is still there.
func (r *region) changeVolume(id string, change func(*volume)) {
	r.soon(func() {
		if v := r.volume(id); v != nil {
			change(v)
		}
	})
}

func describeVolumes(r *region, req call) (object, *apiError) {
	return object{"volumeSet>item": filtered(req, r.volumes, func(v volume) (map[string]string, []tag) {
		return map[string]string{"volume-id": v.ID}, v.Tags
	})}, nil
}

func (c *Cloud) createVolume(r *region, req call) (object, *apiError) {
	id := c.newID("vol")
	tags, failure := withTags(nil, req.tags("TagSpecification.1.Tag"))
	v := volume{
		ID: id.id, number: id.number, Size: req.number("Size"), Zone: req.Get("AvailabilityZone"), State: "creating",
		Type: req.Get("VolumeType"), Encrypted: req.Get("Encrypted") == "true", Created: time.Now().UTC(), Tags: tags,
	}
	if v.Size < 1 || !slices.Contains(zoneLetters, strings.TrimPrefix(v.Zone, r.name)) {
		failure = fail("InvalidParameterValue", "a volume needs a size, and a zone of its region")
	}
	if failure == nil {
		failure = c.backend(func(ctx context.Context, b hetzner.Backend) error { return b.CreateVolume(ctx, v.disk()) })
	}
	if failure != nil {
		return nil, failure
	}
	r.volumes = append(r.volumes, v)
	r.changeVolume(v.ID, func(v *volume) { v.State = "available" })
	return object{"volumeId": v.ID, "status": v.State}, nil
}

func (c *Cloud) attachVolume(r *region, req call) (object, *apiError) {
	v, i, device := r.volume(req.Get("VolumeId")), r.instance(req.Get("InstanceId")), req.Get("Device")
	switch {
	case v == nil:
		return nil, noVolume
	case i == nil:
		return nil, noInstance
	case v.Attachment != nil:
		return nil, fail("VolumeInUse", "the volume is attached already")
	case v.State != "available" || i.State != "running" && i.State != "stopped":
		return nil, fail("IncorrectState", "the volume is "+v.State+" and the instance "+i.State)
	case v.Zone != i.Zone:
		return nil, fail("InvalidVolume.ZoneMismatch", "the volume is in another zone")
	case slices.ContainsFunc(r.volumes, func(other volume) bool { return other.on(i.ID) && other.Attachment.Device == device }):
		return nil, fail("InvalidParameterValue", "the device is in use")
	}
	v.State, v.Attachment = "in-use", &attachment{Instance: i.ID, Device: device, State: "attaching"}
	if i.State == "running" {
		if failure := c.boot(r, i); failure != nil {
			v.State, v.Attachment = "available", nil
			return nil, failure
		}
	}
	r.changeVolume(v.ID, func(v *volume) {
		if v.Attachment != nil {
			v.Attachment = &attachment{Instance: v.Attachment.Instance, Device: device, State: "attached"}
		}
	})
	return object{}, nil
}

// modifyVolume leaves the change optimizing until Age.
func (c *Cloud) modifyVolume(r *region, req call) (object, *apiError) {
	v, size := r.volume(req.Get("VolumeId")), req.number("Size")
	switch {
	case v == nil:
		return nil, noVolume
	case v.changes > 0 && v.change.State != "completed":
		return nil, fail("IncorrectModificationState", "the last change is "+v.change.State)
	case v.changes == 4:
		return nil, fail("VolumeModificationRateExceeded", "the volume has had four changes today")
	case size < v.Size:
		return nil, fail("InvalidParameterValue", "a volume cannot shrink")
	}
	grown := hetzner.Volume{ID: v.number, SizeGB: size}
	if failure := c.backend(func(ctx context.Context, b hetzner.Backend) error { return b.GrowVolume(ctx, grown) }); failure != nil {
		return nil, failure
	}
	v.change, v.changes = modification{"modifying", size, time.Now().UTC()}, v.changes+1
	r.changeVolume(v.ID, func(v *volume) { v.Size, v.change.State = size, "optimizing" })
	return object{"volumeModification": v.change}, nil
}

func describeModifications(r *region, req call) (object, *apiError) {
	switch v := r.volume(req.Get("VolumeId.1")); {
	case v == nil:
		return nil, noVolume
	case v.changes == 0:
		return nil, fail("InvalidVolumeModification.NotFound", "the volume has had no change")
	default:
		return object{"volumeModificationSet>item": v.change}, nil
	}
}

func deleteVolume(r *region, req call) (object, *apiError) {
	id := req.Get("VolumeId")
	switch v := r.volume(id); {
	case v == nil:
		return nil, noVolume
	case v.Attachment != nil:
		return nil, fail("VolumeInUse", "the volume is attached")
	}
	r.volumes = slices.DeleteFunc(r.volumes, func(v volume) bool { return v.ID == id })
	return object{}, nil
}
