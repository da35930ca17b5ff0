package hetzner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

func describeVolume(v *schema.Volume) (string, map[string]string) { return v.Name, v.Labels }

func (c *Cloud) listVolumes(req call) (object, *apiError) {
	return list(req, "volumes", byID(c.volumes), describeVolume)
}

func getVolume(_ call, v *schema.Volume, _ struct{}) (object, *apiError) {
	return object{"volume": v}, nil
}

func (c *Cloud) checkVolume(v *schema.Volume) *apiError {
	switch {
	case len(v.Name) > 64:
		return invalid("name", "Length must be between 1 and 64.")
	case v.Size < 10 || v.Size > 10240:
		return invalid("size", "Must be between 10 and 10240.")
	}
	return checkIdentity(c.volumes, v.ID, v, describeVolume)
}

func (c *Cloud) createVolume(req call, body schema.VolumeCreateRequest) (object, *apiError) {
	disk := Volume{c.newID(), body.Size}
	location, failure := findLocation(cmp.Or(body.Location, &schema.IDOrName{}).Name)
	v := &schema.Volume{
		ID: disk.ID, Name: body.Name, Size: body.Size, Status: "creating", Created: time.Now(), Location: location,
		Format: body.Format, Labels: labelsOr(body.Labels, map[string]string{}), LinuxDevice: disk.Device(),
	}
	if failure = cmp.Or(failure, c.checkVolume(v)); failure != nil {
		return nil, failure
	}
	c.volumes[v.ID] = v
	action := c.newAction("create_volume")
	c.run(action, task{
		locks:   []int64{v.ID},
		backend: func(ctx context.Context) error { return c.opts.Backend.CreateVolume(ctx, disk) },
		done:    func() { v.Status = "available" },
		failed:  func() { delete(c.volumes, v.ID) },
	}, req.fault.ActionCode)
	return object{"volume": v, "action": action, "next_actions": []schema.Action{}}, nil
}

func (c *Cloud) updateVolume(_ call, v *schema.Volume, body schema.VolumeUpdateRequest) (object, *apiError) {
	updated := *v
	updated.Name, updated.Labels = cmp.Or(body.Name, v.Name), labelsOr(body.Labels, v.Labels)
	if failure := c.checkVolume(&updated); failure != nil {
		return nil, failure
	}
	*v = updated
	return object{"volume": v}, nil
}

func (c *Cloud) deleteVolume(_ call, v *schema.Volume, _ struct{}) (object, *apiError) {
	switch {
	case v.Protection.Delete:
		return nil, fail("protected", "volume is protected")
	case v.Server != nil || c.locked[v.ID]:
		return nil, fail("locked", "volume is in use")
	}
	delete(c.volumes, v.ID)
	return nil, nil
}

func checkAttachable(v *schema.Volume, s *server) *apiError {
	switch {
	case v == nil || s == nil:
		return fail("not_found", "volume or server not found")
	case v.Server != nil:
		return fail("volume_already_attached", "volume is already attached to a server")
	case v.Location.Name != s.Location.Name:
		return invalid("volumes", "volume and server must be in the same location")
	}
	return nil
}

func (c *Cloud) attachVolume(req call, v *schema.Volume, body schema.VolumeActionAttachVolumeRequest) (object, *apiError) {
	s := c.servers[body.Server]
	if failure := checkAttachable(v, s); failure != nil {
		return nil, failure
	}
	return c.start(req, task{command: "attach_volume", locks: []int64{v.ID, s.ID}, done: func() {
		v.Server, s.Volumes = new(s.ID), append(s.Volumes, v.ID)
	}})
}

func (c *Cloud) detachVolume(req call, v *schema.Volume, _ struct{}) (object, *apiError) {
	if v.Server == nil {
		return nil, invalid("id", "volume is not attached")
	}
	s := c.servers[*v.Server]
	return c.start(req, task{command: "detach_volume", locks: []int64{v.ID, s.ID}, done: func() {
		v.Server, s.Volumes = nil, slices.DeleteFunc(s.Volumes, func(id int64) bool { return id == v.ID })
	}})
}

func (c *Cloud) resizeVolume(req call, v *schema.Volume, body schema.VolumeActionResizeVolumeRequest) (object, *apiError) {
	if body.Size <= v.Size || body.Size > 10240 {
		return nil, invalid("size", "Must be larger than now, and at most 10240.")
	}
	disk := Volume{v.ID, body.Size}
	return c.start(req, task{
		command: "resize_volume", locks: []int64{v.ID},
		backend: func(ctx context.Context) error { return c.opts.Backend.GrowVolume(ctx, disk) },
		done:    func() { v.Size = body.Size },
	})
}

func (c *Cloud) protectVolume(req call, v *schema.Volume, body schema.VolumeProtection) (object, *apiError) {
	return c.start(req, task{command: "change_protection", locks: []int64{v.ID}, done: func() { v.Protection = body }})
}
