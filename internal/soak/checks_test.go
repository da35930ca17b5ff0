//go:build e2e && linux

package soak_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/release"
)

// faults are what a check has found. The checks read the stand-ins, and do not ask the App.
type faults []string

func (f *faults) unless(well bool, format string, args ...any) {
	if !well {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}

func serverName(host, region string) string { return "team-" + host + "-" + region }

func (s *storm) renderTip() []*release.Release {
	repo := fakefleet.Repo{}
	for path, file := range s.repo.Files("main") {
		repo[path] = file.Data
	}
	_, set, problems := release.Load(s.Context(), fleet.Tree{FS: repo.FS()}, nil)
	require.False(s, problems.Failed(), "%v", problems)
	return set.Releases
}

// fleetFaults compares the cloud and the hosts with the branch's tip.
func (s *storm) fleetFaults() (found faults) {
	check := s.lastCheck(s.repo.Tip("main"), gitops.ApplyCheck)
	found.unless(check.Conclusion == "success", "the tip's apply is %q: %s", check.Conclusion, check.Summary)

	servers, volumes := s.cloud.API.Servers(), s.cloud.API.Volumes()
	for _, want := range s.renderTip() {
		name := serverName(want.Host, want.Machine.Region)
		i := slices.IndexFunc(servers, func(server schema.Server) bool { return server.Name == name })
		v := slices.IndexFunc(volumes, func(volume schema.Volume) bool { return volume.Name == name })
		if found.unless(i >= 0 && v >= 0, "%s lacks its server or its volume", name); i < 0 || v < 0 {
			continue
		}
		server, volume := servers[i], volumes[v]
		servers, volumes = slices.Delete(servers, i, i+1), slices.Delete(volumes, v, v+1)
		found.unless(server.ServerType.Name == want.Machine.Type && server.Status == "running", "%s is a %s, and %s", name, server.ServerType.Name, server.Status)
		found.unless(slices.Equal(server.Volumes, []int64{volume.ID}), "%s has the volumes %v", name, server.Volumes)
		found.unless(volume.Size == want.Machine.VolumeGB, "the volume of %s has %d GB", name, volume.Size)
		found = append(found, s.hostFaults(name, want)...)
	}
	for _, server := range servers {
		found.unless(false, "the server %s is doubled or orphaned", server.Name)
	}
	// A volume stays behind wherever the manifest has had a host. The stand-in lets no two have one name.
	for _, volume := range volumes {
		found.unless(s.roster.places[volume.Name] && volume.Server == nil, "the volume %s is doubled or orphaned", volume.Name)
	}
	return found
}

func (s *storm) hostFaults(name string, want *release.Release) (found faults) {
	h := s.cloud.Host(name)
	var agents []string
	for _, a := range want.Agents {
		agents = append(agents, a.Name)
		for _, file := range a.Files {
			data, err := h.ReadFile(a.Name, file.Path)
			found.unless(file.Seeded() || err == nil && data == file.Data, "%s of %s on %s is not the tip's", file.Path, a.Name, name)
		}
	}
	config, secrets := h.Gateway.Live()
	found.unless(slices.Equal(h.Agents(), agents), "%s runs %v, and should run %v", name, h.Agents(), agents)
	found.unless(bytes.Equal(config, want.Config), "the gateway of %s does not have the tip's config", name)
	found.unless(bytes.Contains(secrets, []byte(s.roster.apiKey)), "the gateway of %s does not have the tip's secret", name)
	return found
}

// memoryFaults looks for all that an agent wrote where it now runs, or, if it is retired, together on one volume.
func (s *storm) memoryFaults() (found faults) {
	volumes := s.cloud.API.Volumes()
	for _, a := range s.roster.agents {
		pages := s.diary.of(a)
		lost := missing(s.cloud.Host(serverName(a.squad.name, a.squad.region)).WorkspacePath(a.name(), ""), pages)
		for i := 0; a.retired && lost != nil && i < len(volumes); i++ {
			for _, name := range []string{a.name(), fakefleet.Name(a.number)} {
				if missing(s.cloud.WorkspaceOn(volumes[i].ID, name), pages) == nil {
					lost = nil
				}
			}
		}
		found.unless(lost == nil, "%s has lost %d of %d memory files: %.200s", a.name(), len(lost), len(pages), strings.Join(lost, " "))
	}
	return found
}

func missing(workspace string, pages []string) (lost []string) {
	for _, page := range pages {
		if data, _ := os.ReadFile(filepath.Join(workspace, page)); string(data) != page {
			lost = append(lost, page)
		}
	}
	return lost
}

// githubFaults looks for what is doubled, out of date or left unfinished.
func (s *storm) githubFaults() (found faults) {
	for _, r := range s.people.reviews {
		plans, check := said(r.Pull, "plan"), s.lastCheck(r.Head(), gitops.PlanCheck)
		found.unless(len(plans) == 1 && strings.Contains(plans[0], r.Head()) && strings.Contains(plans[0], r.agent.name()),
			"#%d should have one plan, of %s at %s: %q", r.Number, r.agent.name(), r.Head(), plans)
		found.unless(check.Conclusion == "success", "the plan check of #%d is %q: %s", r.Number, check.Conclusion, check.Summary)
	}
	for _, pull := range s.repo.Pulls() {
		found.unless(len(said(pull, "plan")) <= 1 && len(said(pull, "apply")) <= 1, "#%d has a comment twice", pull.Number)
		answers := said(pull, "answer")
		found.unless(len(answers) == s.people.commands[pull], "#%d has %d commands, and these answers: %q", pull.Number, s.people.commands[pull], answers)
		for _, comment := range said(pull, "") {
			found.unless(!strings.Contains(comment, "⏳"), "#%d has an unfinished comment: %s", pull.Number, comment)
		}
	}
	for _, run := range s.repo.CheckRuns("") {
		found.unless(run.Status == "completed", "%s of %.7s is left %s", run.Name, run.HeadSHA, run.Status)
	}
	for _, d := range s.repo.Deployments() {
		ended := len(d.Statuses) > 0 && slices.Contains([]string{"success", "failure", "inactive"}, d.Statuses[len(d.Statuses)-1].State)
		found.unless(ended, "the deployment of %.7s is left open: %v", d.SHA, d.Statuses)
	}
	return found
}

func said(pull *fakegithub.Pull, kind string) (bodies []string) {
	for _, comment := range pull.Comments() {
		if comment.ByApp && strings.HasPrefix(comment.Body, "<!-- clawup:"+kind) {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}

func (s *storm) lastCheck(commit, name string) (last fakegithub.CheckRun) {
	for _, run := range s.repo.CheckRuns(commit) {
		if run.Name == name && run.ID > last.ID {
			last = run
		}
	}
	return last
}
