package hetzner

import (
	"cmp"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
	"golang.org/x/crypto/ssh"
)

func describeFirewall(f *schema.Firewall) (string, map[string]string) { return f.Name, f.Labels }

func (c *Cloud) listFirewalls(req call) (object, *apiError) {
	return list(req, "firewalls", byID(c.firewalls), describeFirewall)
}

func parseRules(given []schema.FirewallRuleRequest) ([]schema.FirewallRule, *apiError) {
	if len(given) > 50 {
		return nil, invalid("rules", "at most 50 rules")
	}
	rules := []schema.FirewallRule{}
	for _, r := range given {
		if r.Direction == "in" && len(r.SourceIPs) == 0 || (r.Protocol == "tcp" || r.Protocol == "udp") != (r.Port != nil) {
			return nil, invalid("rules", "an inbound rule needs sources, and only TCP and UDP have a port")
		}
		r.SourceIPs, r.DestinationIPs = append([]string{}, r.SourceIPs...), append([]string{}, r.DestinationIPs...)
		rules = append(rules, schema.FirewallRule(r))
	}
	return rules, nil
}

func (c *Cloud) createFirewall(_ call, body schema.FirewallCreateRequest) (object, *apiError) {
	rules, failure := parseRules(body.Rules)
	f := &schema.Firewall{
		ID: c.newID(), Name: body.Name, Labels: labelsOr(body.Labels, map[string]string{}),
		Created: time.Now(), Rules: rules, AppliedTo: []schema.FirewallResource{},
	}
	if failure = cmp.Or(failure, checkIdentity(c.firewalls, f.ID, f, describeFirewall)); failure != nil {
		return nil, failure
	}
	c.firewalls[f.ID] = f
	return object{"firewall": f, "actions": []schema.Action{}}, nil
}

// startOnFirewall differs from start in that a firewall's calls answer with a list of actions.
func (c *Cloud) startOnFirewall(req call, t task) (object, *apiError) {
	reply, failure := c.start(req, t)
	return object{"actions": []any{reply["action"]}}, failure
}

func (c *Cloud) setRules(req call, f *schema.Firewall, body schema.FirewallActionSetRulesRequest) (object, *apiError) {
	rules, failure := parseRules(body.Rules)
	if failure != nil {
		return nil, failure
	}
	return c.startOnFirewall(req, task{command: "set_firewall_rules", locks: []int64{f.ID}, done: func() { f.Rules = rules }})
}

func (c *Cloud) firewallTarget(resources []schema.FirewallResource) (*server, *apiError) {
	if len(resources) != 1 || resources[0].Server == nil || c.servers[resources[0].Server.ID] == nil {
		return nil, fail("firewall_resource_not_found", "the stand-in takes exactly one existing server")
	}
	return c.servers[resources[0].Server.ID], nil
}

func (c *Cloud) applyFirewall(req call, f *schema.Firewall, body schema.FirewallActionApplyToResourcesRequest) (object, *apiError) {
	s, failure := c.firewallTarget(body.ApplyTo)
	if failure != nil {
		return nil, failure
	}
	applied := schema.ServerFirewall{ID: f.ID, Status: "applied"}
	if slices.Contains(s.PublicNet.Firewalls, applied) {
		return nil, fail("firewall_already_applied", "firewall was already applied on resource")
	}
	return c.startOnFirewall(req, task{command: "apply_firewall", locks: []int64{s.ID}, done: func() {
		s.PublicNet.Firewalls = append(s.PublicNet.Firewalls, applied)
	}})
}

func (c *Cloud) removeFirewall(req call, f *schema.Firewall, body schema.FirewallActionRemoveFromResourcesRequest) (object, *apiError) {
	s, failure := c.firewallTarget(body.RemoveFrom)
	if failure != nil {
		return nil, failure
	}
	return c.startOnFirewall(req, task{command: "remove_firewall", locks: []int64{s.ID}, done: func() {
		s.PublicNet.Firewalls = slices.DeleteFunc(s.PublicNet.Firewalls, func(other schema.ServerFirewall) bool { return other.ID == f.ID })
	}})
}

func describeKey(k *schema.SSHKey) (string, map[string]string) { return k.Name, k.Labels }

func (c *Cloud) keysWith(fingerprint string) []*schema.SSHKey {
	return slices.DeleteFunc(byID(c.keys), func(k *schema.SSHKey) bool { return fingerprint != "" && k.Fingerprint != fingerprint })
}

func (c *Cloud) listKeys(req call) (object, *apiError) {
	return list(req, "ssh_keys", c.keysWith(req.URL.Query().Get("fingerprint")), describeKey)
}

func (c *Cloud) createKey(_ call, body schema.SSHKeyCreateRequest) (object, *apiError) {
	public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(body.PublicKey))
	if err != nil {
		return nil, invalid("public_key", "not an SSH public key")
	}
	key := &schema.SSHKey{
		ID: c.newID(), Name: body.Name, PublicKey: body.PublicKey, Fingerprint: ssh.FingerprintLegacyMD5(public),
		Labels: labelsOr(body.Labels, map[string]string{}), Created: time.Now(),
	}
	if len(c.keysWith(key.Fingerprint)) > 0 {
		return nil, fail("uniqueness_error", "SSH key with the same fingerprint already exists")
	}
	if failure := checkIdentity(c.keys, key.ID, key, describeKey); failure != nil {
		return nil, failure
	}
	c.keys[key.ID] = key
	return object{"ssh_key": key}, nil
}
