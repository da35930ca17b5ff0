package plan

import (
	"bytes"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/yamlfile"
)

type comparison struct {
	plan          *Plan
	before, after indexed
	manifest      yamlfile.Place
	was, is       *fleet.Manifest
	redactor      secret.Redactor
	diffs         *diffSet

	restacked bool            // stackName changes
	network   string          // what a change of network means for a machine
	renamed   map[string]bool // the former names
}

// compareHost adds the changes for the agents of one new release.
func (c *comparison) compareHost(r *release.Release) {
	changes := make([]Change, len(r.Agents))
	for i := range r.Agents {
		changes[i] = c.compare(placed{&r.Agents[i], r})
	}
	old := c.before.hosts[r.Host]
	newConfig := old != nil && !bytes.Equal(old.Config, r.Config)
	// The config is the host's. It is listed under the agents that explain it, or else under all.
	unexplained := newConfig && len(old.Agents) == len(r.Agents) && !slices.ContainsFunc(changes, Change.changes)
	for _, change := range changes {
		if unexplained {
			change.Details = []string{"gateway config"}
		}
		if !change.changes() {
			continue
		}
		if newConfig {
			c.diffs.add(change.Agent, fileChange{path: "openclaw.json", old: string(old.Config), new: string(r.Config), existed: true, exists: true}, c.redactor)
		}
		c.plan.Changes = append(c.plan.Changes, change)
	}
}

func (c *comparison) compare(now placed) Change {
	old, existed := c.before.agents[now.Name]
	if !existed {
		old, existed = c.before.agents[now.RenamedFrom]
		c.renamed[now.RenamedFrom] = existed
	}
	oldHost := c.before.hosts[now.on.Host]
	change := Change{Agent: now.Name, Host: now.on.Host, Action: Update}
	for _, source := range append([]string{now.Unpinned}, now.UnpinnedTools...) {
		if source != "" {
			c.plan.Unpinned = append(c.plan.Unpinned, c.redactor.Redact(source))
		}
	}
	if oldHost != nil {
		change.Action, change.Machine = c.machineChange(oldHost.Machine, now)
		change.Restarts = change.Action == Replace || oldHost.Machine.Type != now.on.Machine.Type || now.on.NeedsRestart(oldHost)
	}
	if existed {
		c.describeMove(old, now, &change)
		change.Details = slices.Concat(settingChanges(old, now), grantChanges(old, now), hostChanges(old.on, now.on))
	} else {
		old = placed{&release.Agent{}, &release.Release{}}
		change.Action, change.Details = Create, introduction(now)
		if oldHost == nil {
			change.Machine = newMachine(now.on.Machine)
		} else {
			change.Details = append(change.Details, "joins the host "+now.on.Host)
		}
	}
	change.Access = newAccess(old, now)
	c.compareReach(old, now, &change)
	c.compareHooks(old, now)
	change.Files, change.Prompt = c.compareFiles(old, now, existed), promptChange(old, now)

	for i, detail := range change.Details {
		change.Details[i] = c.redactor.Redact(detail)
	}
	for i, access := range change.Access {
		if access.Kind != accessSecret {
			change.Access[i].Name = c.redactor.Redact(access.Name)
		}
	}
	return change
}

func (c Change) changes() bool {
	return c.Action != Update || c.Restarts || c.Machine != "" || len(c.Access)+len(c.Details)+len(c.Files) > 0
}

func (c *comparison) retire(old placed) {
	change := Change{Agent: old.Name, Host: old.on.Host, Action: Retire, Machine: "it stops; its memory stays on the host that it shared"}
	if c.after.hosts[old.on.Host] == nil {
		change.Machine = leftMachine(old.on.Machine, "the memory")
	}
	c.plan.Changes = append(c.plan.Changes, change)
}

// compareFiles names each file that changes, and records its diff.
func (c *comparison) compareFiles(old, now placed, existed bool) (names []string) {
	for before, after := old.Files, now.Files; len(before)+len(after) > 0; {
		var was, is release.File
		f := fileChange{
			existed: len(after) == 0 || len(before) > 0 && before[0].Path <= after[0].Path,
			exists:  len(before) == 0 || len(after) > 0 && after[0].Path <= before[0].Path,
		}
		if f.existed {
			was, before, f.path = before[0], before[1:], before[0].Path
		}
		if f.exists {
			is, after, f.path = after[0], after[1:], after[0].Path
		}
		if was == is {
			continue
		}
		if f.old, f.new = was.Data, is.Data; f.old != f.new {
			c.diffs.add(now.Name, f, c.redactor)
		}
		switch {
		case !existed:
		case f.existed && was.Seeded():
			names = append(names, f.path+" (for new agents only)")
		case !f.existed:
			names = append(names, f.path+" (new)")
		case !f.exists:
			names = append(names, f.path+" (removed)")
		case was.Executable != is.Executable:
			names = append(names, f.path+" (run bit)")
		default:
			names = append(names, f.path)
		}
	}
	return names
}

// compareHooks records the diff of each script, which for a remote identity is in no file of the pull request.
func (c *comparison) compareHooks(old, now placed) {
	if c.was == nil {
		return // a host has only their digests
	}
	for _, hook := range now.Hooks {
		f := fileChange{path: release.GrantHook + " " + hook.Name, new: strings.TrimSuffix(hook.Script, "\n") + "\n", existed: true, exists: true}
		if i := slices.IndexFunc(old.Hooks, func(h fleet.Hook) bool { return h.Name == hook.Name }); i >= 0 {
			f.old = strings.TrimSuffix(old.Hooks[i].Script, "\n") + "\n"
		}
		if f.old != f.new {
			c.diffs.add(now.Name, f, c.redactor)
		}
	}
}

// noteRenames warns of a retirement and a creation that look like one agent under a new name.
func (c *comparison) noteRenames() {
	var retired []placed
	var names []string
	for _, change := range c.plan.Changes { // retirements come first
		switch now := c.after.agents[change.Agent]; change.Action {
		case Retire:
			retired, names = append(retired, c.before.agents[change.Agent]), append(names, change.Agent)
		case Create:
			i := slices.IndexFunc(retired, func(old placed) bool { return old.DisplayName == now.DisplayName && old.Role == now.Role })
			if i < 0 {
				i = slices.IndexFunc(retired, func(old placed) bool { return old.Role == now.Role })
			}
			var meant string
			if now.RenamedFrom != "" {
				meant, _ = problem.Nearest(now.RenamedFrom, names)
			}
			if meant != "" {
				c.plan.Problems.Warnf(now.At.In("renamedFrom").Position(),
					"the fleet has no %s now, so %s may start with no memory; did you mean %q?", now.RenamedFrom, now.Name, meant)
			} else if i >= 0 {
				c.plan.Problems.Warnf(now.At.In("name").Position(),
					"%s looks like %s under a new name, and would start with no memory; to keep the memory, add renamedFrom: %[2]s", now.Name, retired[i].Name)
				retired = slices.Delete(retired, i, i+1)
			}
		}
	}
}
