package hetzner

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/crypto/ssh"
)

const sshPort = "22"

// findOrCreate returns something that a fleet's hosts share, and creates it once however many ask together.
func findOrCreate[T any](ctx context.Context, p *Provider, find, create func() (*T, error)) (*T, error) {
	if found, err := find(); found != nil || err != nil {
		return found, err
	}
	if err := p.creating.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer p.creating.Release(1)
	if found, err := find(); found != nil || err != nil {
		return found, err
	}
	return create()
}

// sshKey returns the deploy key as the project knows it. Without a key, Hetzner sets and mails a root password.
func (p *Provider) sshKey(ctx context.Context, fleet labelSet, authorizedKey string) (*hcloud.SSHKey, error) {
	public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(authorizedKey))
	if err != nil {
		return nil, fmt.Errorf("reading the deploy key: %w", err)
	}
	// A project holds each public key once, so one that a user uploaded is used as it is.
	fingerprint := ssh.FingerprintLegacyMD5(public)
	return findOrCreate(ctx, p, func() (*hcloud.SSHKey, error) {
		key, _, err := p.api.SSHKey.GetByFingerprint(ctx, fingerprint)
		return key, err
	}, func() (*hcloud.SSHKey, error) {
		key, _, err := p.api.SSHKey.Create(ctx, hcloud.SSHKeyCreateOpts{
			Name:      "clawup-" + fleet[labelFleet] + "-" + strings.ReplaceAll(fingerprint, ":", "")[:8],
			PublicKey: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public))),
			Labels:    fleet.with(labelFormat, format),
		})
		return key, err
	})
}

// firewall returns the fleet's firewall, once it admits SSH and nothing else.
func (p *Provider) firewall(ctx context.Context, fleet labelSet) (*hcloud.Firewall, error) {
	firewall, err := findOrCreate(ctx, p, func() (*hcloud.Firewall, error) {
		return findOne(ctx, fleet, func(ctx context.Context, opts hcloud.ListOpts) ([]*hcloud.Firewall, *hcloud.Response, error) {
			return p.api.Firewall.List(ctx, hcloud.FirewallListOpts{ListOpts: opts})
		})
	}, func() (*hcloud.Firewall, error) {
		name := "clawup-" + fleet[labelFleet]
		created, _, err := p.api.Firewall.Create(ctx, hcloud.FirewallCreateOpts{Name: name, Labels: fleet.with(labelFormat, format), Rules: onlySSH(nil)})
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
	if slices.ContainsFunc(firewall.Rules, admitsOther) || !slices.ContainsFunc(firewall.Rules, admitsSSH) {
		actions, _, err := p.api.Firewall.SetRules(ctx, firewall, hcloud.FirewallSetRulesOpts{Rules: onlySSH(firewall.Rules)})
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
