package hetzner

import (
	"context"
	"fmt"
	"net"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/settle"
)

const (
	imageName        = "ubuntu-24.04"
	maxUserDataBytes = 32 << 10
)

func (p *Provider) listServers(ctx context.Context, opts hcloud.ListOpts) ([]*hcloud.Server, *hcloud.Response, error) {
	return p.api.Server.List(ctx, hcloud.ServerListOpts{ListOpts: opts, Sort: []string{"id"}})
}

func toMachine(s *hcloud.Server) (cloud.Machine, error) {
	labels := labelSet(s.Labels)
	owner, err := labels.owner("server", s.Name)
	machine := cloud.Machine{
		Owner: owner, ID: strconv.FormatInt(s.ID, 10), Address: sshAddress(s), Type: s.ServerType.Name,
		Running: s.Status == hcloud.ServerStatusRunning, BootNonce: labels.get(labelBoot), Private: labels[labelPrivate] != "",
	}
	return machine, err
}

func sshAddress(s *hcloud.Server) string {
	if s.PublicNet.IPv4.IsUnspecified() {
		return ""
	}
	return net.JoinHostPort(s.PublicNet.IPv4.IP.String(), sshPort)
}

// CreateMachine makes the owner's server, or brings the one that it has to the same state.
func (p *Provider) CreateMachine(ctx context.Context, spec cloud.MachineSpec) (cloud.Machine, error) {
	return run(ctx, p, "creating the server of "+spec.Volume.Host, func(ctx context.Context) (cloud.Machine, error) {
		labels, err := ownerLabels(spec.Volume.Owner)
		if err != nil {
			return cloud.Machine{}, err
		}
		server, err := findOne(ctx, labels, p.listServers)
		if err != nil {
			return cloud.Machine{}, err
		}
		if server == nil {
			return cloud.Machine{}, settle.Changed(p.createServer(ctx, spec, labels))
		}
		if err := checkServer(server, spec.Volume.Owner); err != nil {
			return cloud.Machine{}, err
		}
		if err := p.equip(ctx, server, spec.Volume); err != nil {
			return cloud.Machine{}, err
		}
		return p.running(ctx, server)
	})
}

func (p *Provider) createServer(ctx context.Context, spec cloud.MachineSpec, owner labelSet) error {
	if len(spec.UserData) > maxUserDataBytes {
		return fmt.Errorf("the user data has %d bytes, and at most %d are allowed", len(spec.UserData), maxUserDataBytes)
	}
	volume, err := p.usableVolume(ctx, spec.Volume)
	if err != nil {
		return err
	}
	if err := p.checkDetached(ctx, volume, owner); err != nil {
		return err
	}
	serverType, err := p.stockedType(ctx, volume.Location.Name, spec.Type)
	if err != nil {
		return err
	}
	image, _, err := p.api.Image.GetByNameAndArchitecture(ctx, imageName, serverType.Architecture)
	if err != nil {
		return err
	}
	if image == nil {
		return fmt.Errorf("there is no %s image for %s any more: upgrade clawup", imageName, serverType.Architecture)
	}
	fleet := labelSet{labelFleet: spec.Volume.Fleet}
	key, err := p.sshKey(ctx, fleet, spec.DeployKey)
	if err != nil {
		return err
	}
	firewall, err := p.firewall(ctx, spec.Volume.Fleet, false)
	if err != nil {
		return err
	}

	name := resourceName(spec.Volume.Name())
	created, _, err := p.api.Server.Create(ctx, hcloud.ServerCreateOpts{
		Name:       name,
		Labels:     owner.with(labelFormat, format).with(labelBoot, spec.BootNonce),
		ServerType: &hcloud.ServerType{Name: serverType.Name},
		Location:   &hcloud.Location{Name: volume.Location.Name},
		Image:      image,
		UserData:   string(spec.UserData),
		SSHKeys:    []*hcloud.SSHKey{key},
		Firewalls:  []*hcloud.ServerCreateFirewall{{Firewall: *firewall}},
		Volumes:    []*hcloud.Volume{volume},
		Automount:  new(false),
	})
	if hcloud.IsError(err, hcloud.ErrorCodeUniquenessError) {
		if namesake, _, _ := p.api.Server.GetByName(ctx, name); namesake != nil {
			return nameTaken("server", name, namesake.Labels, owner)
		}
	}
	if err != nil {
		return err
	}
	return p.actions.wait(ctx, append(created.NextActions, created.Action)...)
}

// usableVolume also finishes a CreateVolume that was killed before it had protected the volume.
func (p *Provider) usableVolume(ctx context.Context, v cloud.Volume) (*hcloud.Volume, error) {
	volume, err := p.ownVolume(ctx, v)
	if err != nil {
		return nil, err
	}
	_, err = p.shapeVolume(ctx, volume, volume.Size, nil, volume.Labels)
	return volume, err
}

// checkDetached never takes a volume from another server, where it may be mounted.
func (p *Provider) checkDetached(ctx context.Context, volume *hcloud.Volume, owner labelSet) error {
	if volume.Server == nil {
		return nil
	}
	holder, _, err := p.api.Server.GetByID(ctx, volume.Server.ID)
	switch {
	case err != nil:
		return err
	case holder == nil || holder.Status == hcloud.ServerStatusDeleting || labelSet(holder.Labels).includes(owner):
		return settle.Pending("volume " + volume.Name + " is still attached")
	}
	return fmt.Errorf("volume %s is attached to server %s, which lacks this host's labels: detach it in the Hetzner Console", volume.Name, holder.Name)
}

// equip puts back the firewall or the volume, if the server has lost one.
func (p *Provider) equip(ctx context.Context, server *hcloud.Server, v cloud.Volume) error {
	if err := p.shield(ctx, server, v.Fleet, server.Labels[labelPrivate] != ""); err != nil {
		return err
	}
	volume, err := p.usableVolume(ctx, v)
	if err != nil || volume.Server != nil && volume.Server.ID == server.ID {
		return err
	}
	if err := p.checkDetached(ctx, volume, server.Labels); err != nil {
		return err
	}
	return settle.Changed(p.actions.await(ctx)(p.api.Volume.AttachWithOpts(ctx, volume, hcloud.VolumeAttachOpts{Server: server, Automount: new(false)})))
}

// ForgetBootKey removes the boot label.
func (p *Provider) ForgetBootKey(ctx context.Context, m cloud.Machine) error {
	_, err := run(ctx, p, "labelling the server of "+m.Host, func(ctx context.Context) (*hcloud.Server, error) {
		server, err := p.ownServer(ctx, m)
		if err != nil || labelSet(server.Labels).get(labelBoot) == "" {
			return nil, err
		}
		server, _, err = p.api.Server.Update(ctx, server, hcloud.ServerUpdateOpts{Labels: labelSet(server.Labels).with(labelBoot, "")})
		return server, err
	})
	return err
}
