package hetzner

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

type server struct {
	schema.Server
	userData string
}

var hostName = regexp.MustCompile(`^(?i)[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*$`)

func describeServer(s *server) (string, map[string]string) { return s.Name, s.Labels }

func (c *Cloud) listServers(req call) (object, *apiError) {
	return list(req, "servers", byID(c.servers), describeServer)
}

func (c *Cloud) getServer(_ call, s *server, _ struct{}) (object, *apiError) {
	return object{"server": s}, nil
}

func (c *Cloud) checkServer(s *server) *apiError {
	if !hostName.MatchString(s.Name) {
		return invalid("name", "must be a valid hostname")
	}
	return checkIdentity(c.servers, s.ID, s, describeServer)
}

// newServer checks a request and returns the server that it asks for, without storing it.
func (c *Cloud) newServer(body schema.ServerCreateRequest) (*server, *apiError) {
	s := &server{userData: body.UserData, Server: schema.Server{
		ID: c.newID(), Name: body.Name, Status: "initializing", Created: time.Now(), Labels: labelsOr(body.Labels, map[string]string{}),
		Volumes: append([]int64{}, body.Volumes...), PrivateNet: []schema.ServerPrivateNet{}, LoadBalancers: []int64{},
		PublicNet: schema.ServerPublicNet{FloatingIPs: []int64{}, Firewalls: []schema.ServerFirewall{}},
	}}
	s.PublicNet.IPv4.IP = fmt.Sprintf("127.%d.%d.%d", 64+s.ID>>16&63, s.ID>>8&255, s.ID&255)
	failure := c.checkServer(s)
	if failure == nil {
		s.Location, failure = findLocation(cmp.Or(body.Location, locations[0]))
	}
	if failure != nil {
		return nil, failure
	}
	serverType, failure := c.stockedType(body.ServerType, s.Location.Name)
	if failure != nil {
		return nil, failure
	}
	s.ServerType, s.PrimaryDiskSize, s.Image = *serverType, serverType.Disk, images(serverType.Architecture)[0]
	switch {
	case body.Image.ID != s.Image.ID && body.Image.Name != *s.Image.Name:
		return nil, invalid("image", "no such image for the server type's architecture")
	case len(body.UserData) > 32<<10:
		return nil, invalid("user_data", "Length must be between 0 and 32768.")
	case slices.ContainsFunc(body.SSHKeys, func(id int64) bool { return c.keys[id] == nil }):
		return nil, fail("not_found", "SSH key not found")
	case c.opts.MaxServers > 0 && len(c.servers) >= c.opts.MaxServers:
		return nil, fail("resource_limit_exceeded", "server limit reached")
	}
	for _, f := range body.Firewalls {
		if c.firewalls[f.Firewall] == nil {
			return nil, fail("not_found", "firewall not found")
		}
		s.PublicNet.Firewalls = append(s.PublicNet.Firewalls, schema.ServerFirewall{ID: f.Firewall, Status: "applied"})
	}
	for _, id := range body.Volumes {
		if failure := cmp.Or(checkAttachable(c.volumes[id], s), c.checkUnlocked(id)); failure != nil {
			return nil, failure
		}
	}
	return s, nil
}

func (c *Cloud) createServer(req call, body schema.ServerCreateRequest) (object, *apiError) {
	s, failure := c.newServer(body)
	if failure != nil {
		return nil, failure
	}
	c.servers[s.ID] = s
	for _, id := range s.Volumes {
		c.volumes[id].Server = new(s.ID)
	}
	// The server is off once its own action is done, and runs only after the next one.
	created, started := c.newAction("create_server"), c.newAction("start_server")
	c.run(created, task{
		locks: append([]int64{s.ID}, s.Volumes...),
		done: func() {
			s.Status = "off"
			c.run(started, c.boot("", s), "")
		},
		failed: func() {
			finish(started, created.Error)
			c.removeServer(s)
		},
	}, req.fault.ActionCode)
	reply := object{"server": s, "action": created, "next_actions": []*schema.Action{started}, "root_password": nil}
	if len(body.SSHKeys) == 0 {
		reply["root_password"] = rand.Text()
	}
	return reply, nil
}

func (c *Cloud) boot(command string, s *server) task {
	machine := Machine{ID: s.ID, Name: s.Name, UserData: s.userData, Arm: s.ServerType.Architecture == "arm", Address: s.PublicNet.IPv4.IP}
	for _, id := range s.Volumes {
		machine.Volumes = append(machine.Volumes, Volume{id, c.volumes[id].Size})
	}
	var ip string
	return task{
		command: command, locks: []int64{s.ID},
		backend: func(ctx context.Context) (err error) {
			ip, err = c.opts.Backend.Boot(ctx, machine)
			return err
		},
		done: func() { s.Status, s.PublicNet.IPv4.IP = "running", cmp.Or(ip, s.PublicNet.IPv4.IP) },
	}
}

func (c *Cloud) halt(command string, s *server) task {
	t := task{command: command, locks: []int64{s.ID}}
	if s.Status != "off" {
		t.backend = func(ctx context.Context) error { return c.opts.Backend.PowerOff(ctx, s.ID) }
		t.done = func() { s.Status = "off" }
	}
	return t
}

func (c *Cloud) removeServer(s *server) {
	for _, id := range s.Volumes {
		c.volumes[id].Server = nil
	}
	delete(c.servers, s.ID)
}

func (c *Cloud) updateServer(_ call, s *server, body schema.ServerUpdateRequest) (object, *apiError) {
	updated := *s
	updated.Name, updated.Labels = cmp.Or(body.Name, s.Name), labelsOr(body.Labels, s.Labels)
	if failure := c.checkServer(&updated); failure != nil {
		return nil, failure
	}
	s.Name, s.Labels = updated.Name, updated.Labels
	return object{"server": s}, nil
}

func (c *Cloud) deleteServer(req call, s *server, _ struct{}) (object, *apiError) {
	if s.Protection.Delete {
		return nil, fail("protected", "server is protected")
	}
	status := s.Status
	reply, failure := c.start(req, task{
		command: "delete_server", locks: []int64{s.ID},
		backend: func(ctx context.Context) error { return c.opts.Backend.Destroy(ctx, s.ID) },
		done:    func() { c.removeServer(s) },
		failed:  func() { s.Status = status },
	})
	if failure == nil {
		s.Status = "deleting"
	}
	return reply, failure
}

func (c *Cloud) powerOn(req call, s *server, _ struct{}) (object, *apiError) {
	if s.Status == "running" {
		return c.start(req, task{command: "start_server", locks: []int64{s.ID}})
	}
	return c.start(req, c.boot("start_server", s))
}

func (c *Cloud) powerOff(req call, s *server, _ struct{}) (object, *apiError) {
	return c.start(req, c.halt("stop_server", s))
}

// shutDown succeeds once the request is sent. The server stops some time after that, if it listens.
func (c *Cloud) shutDown(req call, s *server, _ struct{}) (object, *apiError) {
	return c.start(req, task{command: "shutdown_server", locks: []int64{s.ID}, done: func() {
		if !c.opts.IgnoreShutdown && s.Status != "off" {
			c.run(&schema.Action{}, c.halt("", s), "")
		}
	}})
}

func (c *Cloud) changeType(req call, s *server, body schema.ServerActionChangeTypeRequest) (object, *apiError) {
	to, failure := c.stockedType(body.ServerType, s.Location.Name)
	switch {
	case failure != nil:
		return nil, failure
	case s.Status != "off":
		return nil, fail("server_not_stopped", "the server must be stopped")
	case to.Architecture != s.ServerType.Architecture || to.Disk < s.PrimaryDiskSize:
		return nil, fail("invalid_server_type", "the server type does not fit the server")
	}
	t := c.boot("change_server_type", s)
	booted := t.done
	t.done = func() {
		if s.ServerType = *to; body.UpgradeDisk {
			s.PrimaryDiskSize = to.Disk
		}
		booted()
	}
	return c.start(req, t)
}

func (c *Cloud) protectServer(req call, s *server, body schema.ServerProtection) (object, *apiError) {
	return c.start(req, task{command: "change_protection", locks: []int64{s.ID}, done: func() { s.Protection = body }})
}
