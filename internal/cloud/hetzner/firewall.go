package hetzner

import (
	"context"
	"net"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/settle"
)

// SetPrivate moves the server between the fleet's two firewalls.
func (p *Provider) SetPrivate(ctx context.Context, m cloud.Machine, private bool) (cloud.Machine, error) {
	return run(ctx, p, "changing the firewall of "+m.Host, func(ctx context.Context) (cloud.Machine, error) {
		server, err := p.ownServer(ctx, m)
		if err != nil {
			return cloud.Machine{}, err
		}
		// The label is there only while the port is closed, so that a change which was cut short is made again.
		labelled := server.Labels[labelPrivate] != ""
		if private || !labelled {
			if err := p.shield(ctx, server, m.Fleet, private); err != nil {
				return cloud.Machine{}, err
			}
		}
		if private != labelled {
			labels := labelSet(server.Labels).with(labelPrivate, map[bool]string{true: "true"}[private])
			_, _, err := p.api.Server.Update(ctx, server, hcloud.ServerUpdateOpts{Labels: labels})
			return cloud.Machine{}, settle.Changed(err)
		}
		return toMachine(server)
	})
}

// shield makes the next change that leaves the server behind the right one of the fleet's firewalls.
// The new one goes on first, because a server with none has every port open.
func (p *Provider) shield(ctx context.Context, server *hcloud.Server, fleet string, private bool) error {
	has := func(firewall *hcloud.Firewall) bool {
		return firewall != nil && slices.ContainsFunc(server.PublicNet.Firewalls, func(f *hcloud.ServerFirewallStatus) bool { return f.Firewall.ID == firewall.ID })
	}
	resources := []hcloud.FirewallResource{{Type: hcloud.FirewallResourceTypeServer, Server: &hcloud.FirewallResourceServer{ID: server.ID}}}
	await := func(actions []*hcloud.Action, _ *hcloud.Response, err error) error {
		if err != nil {
			return err
		}
		return settle.Changed(p.actions.wait(ctx, actions...))
	}
	right, err := p.firewall(ctx, fleet, private)
	if err != nil {
		return err
	}
	if !has(right) {
		return await(p.api.Firewall.ApplyResources(ctx, right, resources))
	}
	if len(server.PublicNet.Firewalls) == 1 {
		return nil
	}
	wrong, err := findOne(ctx, firewallLabels(fleet, !private), p.listFirewalls)
	if err != nil || !has(wrong) {
		return err
	}
	return await(p.api.Firewall.RemoveResources(ctx, wrong, resources))
}

func (p *Provider) listFirewalls(ctx context.Context, opts hcloud.ListOpts) ([]*hcloud.Firewall, *hcloud.Response, error) {
	return p.api.Firewall.List(ctx, hcloud.FirewallListOpts{ListOpts: opts})
}

func firewallLabels(fleet string, private bool) labelSet {
	if private {
		return labelSet{labelFleet: fleet, labelAdmits: "none"}
	}
	return labelSet{labelFleet: fleet, labelAdmits: "ssh"}
}

// firewall returns one of the fleet's firewalls, once it admits SSH and nothing else, or if private nothing at all.
func (p *Provider) firewall(ctx context.Context, fleetID string, private bool) (*hcloud.Firewall, error) {
	fleet, name, tighten := firewallLabels(fleetID, private), "clawup-"+fleetID, onlySSH
	if private {
		name, tighten = name+"-private", nothingIn
	}
	firewall, err := findOrCreate(ctx, p, func() (*hcloud.Firewall, error) {
		return findOne(ctx, fleet, p.listFirewalls)
	}, func() (*hcloud.Firewall, error) {
		created, _, err := p.api.Firewall.Create(ctx, hcloud.FirewallCreateOpts{Name: name, Labels: fleet.with(labelFormat, format), Rules: tighten(nil)})
		if hcloud.IsError(err, hcloud.ErrorCodeUniquenessError) {
			if namesake, _, _ := p.api.Firewall.GetByName(ctx, name); namesake != nil {
				return nil, nameTaken("firewall", name, namesake.Labels, fleet)
			}
		}
		if err != nil {
			return nil, err
		}
		return created.Firewall, p.actions.wait(ctx, created.Actions...)
	})
	if err != nil {
		return nil, err
	}
	if err := labelSet(firewall.Labels).checkFormat("firewall", firewall.Name); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(firewall.Rules, admitsOther) || slices.ContainsFunc(firewall.Rules, admitsSSH) == private {
		actions, _, err := p.api.Firewall.SetRules(ctx, firewall, hcloud.FirewallSetRulesOpts{Rules: tighten(firewall.Rules)})
		if err != nil {
			return nil, err
		}
		return firewall, p.actions.wait(ctx, actions...)
	}
	return firewall, nil
}

// onlySSH closes every other port. It keeps what a user did to tighten the rules: fewer sources, or outbound limits.
func onlySSH(rules []hcloud.FirewallRule) []hcloud.FirewallRule {
	rules = slices.DeleteFunc(slices.Clone(rules), admitsOther)
	if slices.ContainsFunc(rules, admitsSSH) {
		return rules
	}
	return append(rules, hcloud.FirewallRule{
		Direction: hcloud.FirewallRuleDirectionIn, Protocol: hcloud.FirewallRuleProtocolTCP, Port: new(sshPort),
		SourceIPs: []net.IPNet{{IP: net.IPv4zero, Mask: net.CIDRMask(0, 32)}, {IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)}},
	})
}

func admitsSSH(r hcloud.FirewallRule) bool {
	return r.Direction == hcloud.FirewallRuleDirectionIn && r.Protocol == hcloud.FirewallRuleProtocolTCP && r.Port != nil && *r.Port == sshPort
}

func admitsOther(r hcloud.FirewallRule) bool {
	return r.Direction == hcloud.FirewallRuleDirectionIn && !admitsSSH(r)
}

func nothingIn(rules []hcloud.FirewallRule) []hcloud.FirewallRule {
	return slices.DeleteFunc(slices.Clone(rules), func(r hcloud.FirewallRule) bool { return r.Direction == hcloud.FirewallRuleDirectionIn })
}
