// Package ec2 is a stand-in for the part of the Amazon EC2 API that clawup uses.
// An instance or a volume stays in a passing state, such as "pending", until the second call after.
package ec2

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/clawup/clawup/internal/fake/hetzner"
)

// Options configures a Cloud. The zero value takes any key and keeps instances as records only.
type Options struct {
	KeyID string // the access key id; empty for any
	// Backend stands behind the instances and volumes, and must not call the Cloud. It boots an instance only
	// once that has a volume. Boot's result is not used: the address is in the Machine, and is new at each start.
	Backend hetzner.Backend
	// Lag is how many calls in a region must pass before a read shows a change.
	Lag          int
	NoDefaultVPC bool
}

// Regions are those that the account has enabled.
var Regions = []string{"eu-central-1", "eu-west-1", "us-east-1"}

// Cloud is one account. It is an http.Handler, and safe for concurrent use.
type Cloud struct {
	*Front
	opts     Options
	handlers map[string]handler

	mu      sync.Mutex
	lastID  int64
	regions map[string]*region
}

// state is what a region holds. Its items are replaced and never changed below the top level, so a shallow copy is whole.
type state struct {
	instances []instance
	volumes   []volume
	groups    []group
}

type region struct {
	state
	name    string
	history []state     // as it was at the latest calls, oldest first
	later   [2][]func() // what the next two calls finish first
}

// A handler runs with the Cloud locked.
type handler func(*region, call) (object, *apiError)

// New returns an empty account.
func New(opts Options) *Cloud {
	// The ids start far from the Hetzner stand-in's, so that the two can share a Backend.
	c := &Cloud{opts: opts, lastID: 1 << 32, regions: map[string]*region{}}
	if opts.Backend == nil {
		c.opts.Backend = hetzner.NoBackend()
	}
	for _, name := range Regions {
		c.regions[name] = &region{name: name}
	}
	c.Front = NewFront(http.HandlerFunc(c.serve))
	c.handlers = map[string]handler{
		"DescribeRegions": describeRegions, "DescribeSubnets": c.describeSubnets, "DescribeImages": describeImages,
		"DescribeInstanceTypes": describeTypes, "DescribeInstanceTypeOfferings": describeOfferings,
		"CreateTags": retag, "DeleteTags": retag,

		"DescribeInstances": describeInstances, "RunInstances": c.runInstance, "ModifyInstanceAttribute": modifyInstance,
		"StartInstances": c.startInstance, "StopInstances": c.stopInstance, "TerminateInstances": c.terminateInstance,

		"DescribeVolumes": describeVolumes, "DescribeVolumesModifications": describeModifications,
		"CreateVolume": c.createVolume, "AttachVolume": c.attachVolume, "ModifyVolume": c.modifyVolume, "DeleteVolume": deleteVolume,

		"DescribeSecurityGroups": describeGroups, "CreateSecurityGroup": c.createGroup,
		"AuthorizeSecurityGroupIngress": changeRules, "RevokeSecurityGroupIngress": changeRules,
	}
	return c
}

// Age is an hour's passing: terminated instances are no longer listed, and each volume's last change is complete.
func (c *Cloud) Age() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.regions {
		r.tick()
		r.tick()
		r.instances, r.history = slices.DeleteFunc(r.instances, func(i instance) bool { return i.State == "terminated" }), nil
		for i := range r.volumes {
			r.volumes[i].change.State = "completed"
		}
	}
}

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request) {
	req, err := readCall(r)
	if err != nil {
		return // the Front has read it once already
	}
	if reply, failure := c.handle(req); failure != nil {
		failure.send(w)
	} else {
		reply.send(w, req.action()+"Response")
	}
}

func (c *Cloud) handle(req call) (object, *apiError) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, handle := c.regions[req.region], c.handlers[req.action()]
	switch {
	case r == nil || cmp.Or(c.opts.KeyID, req.keyID) != req.keyID:
		return nil, fail("AuthFailure", "the credentials are not valid here")
	case handle == nil:
		return nil, fail("InvalidAction", "the stand-in has no "+req.action())
	}
	r.tick()
	if c.opts.Lag > 0 {
		r.history = append(r.history[max(0, len(r.history)-c.opts.Lag):], state{slices.Clone(r.instances), slices.Clone(r.volumes), slices.Clone(r.groups)})
		if !req.writes() {
			r = &region{name: r.name, state: r.history[0]}
		}
	}
	return handle(r, req)
}

func (r *region) tick() {
	due := r.later[0]
	r.later = [2][]func(){r.later[1]}
	for _, finish := range due {
		finish()
	}
}

func (r *region) soon(finish func()) { r.later[1] = append(r.later[1], finish) }

// identity is a resource's id for the API, and its number for the Backend.
type identity struct {
	id     string
	number int64
}

func (c *Cloud) newID(kind string) identity {
	c.lastID++
	return identity{fmt.Sprintf("%s-%017x", kind, c.lastID), c.lastID}
}

// Device is where the volume that a Backend knows by this id appears on its instance.
func Device(volumeID int64) string {
	return fmt.Sprintf("/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_vol%017x", volumeID)
}

// backend makes a call to the Backend, whose error is a refusal that no retry mends.
func (c *Cloud) backend(do func(context.Context, hetzner.Backend) error) *apiError {
	if err := do(context.Background(), c.opts.Backend); err != nil {
		return fail("BackendFailed", err.Error())
	}
	return nil
}

// find returns a pointer into all, or nil.
func find[T any](all []T, matches func(T) bool) *T {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return &all[i]
	}
	return nil
}

func retag(r *region, req call) (object, *apiError) {
	var tags *[]tag
	id := req.Get("ResourceId.1")
	if i := r.instance(id); i != nil {
		tags = &i.Tags
	} else if v := r.volume(id); v != nil {
		tags = &v.Tags
	} else {
		return nil, fail("InvalidID", "the stand-in tags only one instance or volume that exists")
	}
	if req.action() == "DeleteTags" {
		*tags = slices.DeleteFunc(slices.Clone(*tags), func(t tag) bool { return slices.Contains(req.tags("Tag"), t) })
		return object{}, nil
	}
	merged, failure := withTags(*tags, req.tags("Tag"))
	if failure == nil {
		*tags = merged
	}
	return object{}, failure
}
