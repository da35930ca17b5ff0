package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

// What follows is in the manifest and in no release, so only a plan between two manifests can tell that it changes.

// compareReach adds the changes to how the controller reaches an agent's host.
func (c *comparison) compareReach(old, now placed, change *Change) {
	if c.was == nil || c.is == nil {
		return
	}
	what := []string{change.Machine}
	was, is := c.was.Machines[now.on.Host], c.is.Machines[now.on.Host]
	if old.on.Host == now.on.Host && old.on.Machine.Provider == "ssh" && now.on.Machine.Provider == "ssh" {
		if was.Address != is.Address || was.User != is.User {
			what = append(what, "clawup logs in at "+is.Address+" as "+is.User)
		}
		if was.HostKey != is.HostKey {
			what = append(what, "its host key changes; if that is another machine, it gets the secrets and no memory, and the old one runs on")
		}
	}
	if is.Address != "" && sells(now.on.Machine) && c.before.hosts[now.on.Host] == nil {
		c.plan.Problems.Warnf(now.At.In("host").Position(), "%s is under machines, but this buys a machine in %s; to use your own, add provider: ssh", now.on.Host, where(now.on.Machine))
	}
	if onTailnet(c.is, now) {
		was, is := c.was.Tailscale, c.is.Tailscale
		if !onTailnet(c.was, old) {
			was = fleet.Tailscale{Tag: is.Tag}
		}
		if was.Tag != is.Tag {
			what = append(what, "its device in the tailnet goes from "+was.Tag+" to "+is.Tag)
		}
		if build := strings.TrimSpace(is.Mirror + " " + is.SHA256); build != "" && (was.Mirror != is.Mirror || was.SHA256 != is.SHA256) {
			change.Access = append(change.Access, Access{Kind: "Tailscale " + release.GrantMirror, Name: build, Note: "for a host that joins"})
		}
	}
	change.Machine = strings.Join(slices.DeleteFunc(what, func(s string) bool { return s == "" }), "; ")
	change.Machine = secret.Redactor{}.Redact(change.Machine)
}

func onTailnet(m *fleet.Manifest, a placed) bool {
	return m.Network == fleet.NetworkTailscale && sells(a.on.Machine)
}

// noteSettings tells of what changes for the fleet and for no agent.
func (c *comparison) noteSettings() {
	if c.was == nil || c.is == nil {
		return
	}
	if to := c.is.Notify; to != c.was.Notify {
		target := "a GitHub issue, if the repo is private"
		if to.Slack != "" {
			target = "the Slack channel " + to.Slack
		} else if to.Telegram != "" {
			target = "the Telegram chat " + to.Telegram
		}
		c.plan.Notes = append(c.plan.Notes, "Alerts now go to "+target+".")
	}
	if subnet := c.is.Providers["aws"].Subnet; subnet != c.was.Providers["aws"].Subnet {
		c.plan.Notes = append(c.plan.Notes, "New instances on AWS go into "+cmp.Or(subnet, "the default VPC")+"; those that exist stay where they are.")
	}
}
