package reconcile_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

const (
	volumeDir = "/var/lib/clawup/"
	stateDir  = volumeDir + "home/.openclaw/"
)

func in(region string, r *release.Release) *release.Release {
	r.Machine.Region = region
	return r
}

func renamed(from string, a release.Agent) release.Agent {
	a.RenamedFrom = from
	return a
}

// hostOf is the stand-in on which the release is wanted.
func (f *fleet) hostOf(r *release.Release) *fakehost.Host {
	return f.cloud.Host("test-" + r.Host + "-" + r.Machine.Region)
}

func (f *fleet) recall(r *release.Release, agent, path string) string {
	f.t.Helper()
	data, err := f.hostOf(r).ReadFile(agent, path)
	require.NoError(f.t, err)
	return data
}

func (f *fleet) servers() (names []string) {
	for _, s := range f.cloud.API.Servers() {
		names = append(names, s.Name)
	}
	slices.Sort(names)
	return names
}

func put(t testing.TB, h *fakehost.Host, path, data string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(h.Path(path)), 0o755))
	require.NoError(t, os.WriteFile(h.Path(path), []byte(data), 0o644))
}

// savedCopies returns the content of each saved file whose path ends so.
func savedCopies(t testing.TB, h *fakehost.Host, suffix string) (found []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(h.Path(volumeDir+"saved"), func(path string, _ os.DirEntry, err error) error {
		if strings.HasSuffix(path, suffix) {
			found = append(found, contentOf(t, path))
		}
		return err
	}))
	return found
}

func TestMoveToAnotherRegionAndBackTakesTheWholeHome(t *testing.T) {
	f := newFleet(t)
	git := files{"SOUL.md": "one", "BOOTSTRAP.md": "hello", "dropped.md": "x", "AGENTS.md": "rules"}
	here := lone("eng", git)
	f.apply(here)
	old := f.hostOf(here)
	f.write("eng", "eng", "MEMORY.md", "first")
	f.write("eng", "eng", "memory/odd *\n'name é", "\x00\xff")
	f.write("eng", "eng", "AGENTS.md", "the agent's rules")
	put(t, old, stateDir+"state/openclaw.sqlite", "cron jobs")
	require.NoError(t, os.Remove(old.WorkspacePath("eng", "BOOTSTRAP.md")))
	require.NoError(t, os.Symlink("/etc/passwd", old.WorkspacePath("eng", "link")))

	there := in("hel1", lone("eng", files{"SOUL.md": "two", "BOOTSTRAP.md": "hello", "AGENTS.md": "rules"}))
	hosts := f.apply(there)

	require.Len(t, hosts, 2)
	assert.Equal(t, []string{"eng (hetzner fsn1)"}, hosts[0].MovedFrom)
	assert.Equal(t, []reconcile.Outcome{reconcile.Updated, reconcile.Retired}, []reconcile.Outcome{hosts[0].Outcome, hosts[1].Outcome})
	assert.Empty(t, hosts[0].Edits, "git's old files are known for what they are")
	assert.Equal(t, []string{"test-eng-hel1"}, f.servers())
	moved := f.hostOf(there)
	for path, want := range (files{"MEMORY.md": "first", "memory/odd *\n'name é": "\x00\xff", "SOUL.md": "two", "AGENTS.md": "the agent's rules"}) {
		assert.Equal(t, want, f.recall(there, "eng", path))
	}
	assert.Equal(t, "cron jobs", contentOf(t, moved.Path(stateDir+"state/openclaw.sqlite")))
	assert.NoFileExists(t, moved.WorkspacePath("eng", "BOOTSTRAP.md"), "the bootstrap does not run again")
	assert.NoFileExists(t, moved.WorkspacePath("eng", "dropped.md"))
	assert.Equal(t, "-> /etc/passwd", contentOf(t, moved.WorkspacePath("eng", "link")))
	assert.Equal(t, "first", f.recall(here, "eng", "MEMORY.md"), "the old volume stays whole")
	status := f.status(there)
	assert.Equal(t, []reconcile.State{reconcile.StateMoved, reconcile.StateCurrent}, []reconcile.State{status[0].State, status[1].State})
	writes := f.cloud.API.Writes()
	assert.Equal(t, reconcile.Unchanged, f.apply(there)[0].Outcome)
	assert.Equal(t, writes, f.cloud.API.Writes())

	require.NoError(t, moved.WriteFile("eng", "MEMORY.md", "second"))
	f.apply(here)

	assert.Equal(t, "second", f.recall(here, "eng", "MEMORY.md"))
	assert.Equal(t, []string{"first"}, savedCopies(t, old, "MEMORY.md"))
	assert.Equal(t, []string{"test-eng-fsn1"}, f.servers())
	assert.Len(t, f.cloud.API.Volumes(), 2)
}

func TestAgentsChangeHostsWithTheirOwnMemoryOnly(t *testing.T) {
	f := newFleet(t)
	eng, pm, qa := agent("eng", files{"SOUL.md": "eng"}), agent("pm", nil), agent("qa", nil)
	f.apply(squad("eng", eng), squad("studio", pm, qa))
	for host, agents := range map[string][]string{"eng": {"eng"}, "studio": {"pm", "qa"}} {
		for _, name := range agents {
			f.write(host, name, "MEMORY.md", name+" remembers")
			put(t, f.host(host), stateDir+"agents/"+name+"/sessions", name+" talked")
		}
	}

	for _, want := range [][]*release.Release{
		{squad("new", eng, qa), squad("studio", pm)},
		{squad("new", pm), squad("studio", eng, qa)}, // a swap
	} {
		f.apply(want...)

		assert.Equal(t, []string{"test-new-fsn1", "test-studio-fsn1"}, f.servers())
		for _, r := range want {
			for _, a := range r.Agents {
				assert.Equal(t, a.Name+" remembers", f.recall(r, a.Name, "MEMORY.md"))
				assert.Equal(t, a.Name+" talked", contentOf(t, f.hostOf(r).Path(stateDir+"agents/"+a.Name+"/sessions")))
			}
			assert.True(t, f.hostOf(r).Gateway.Running())
		}
		if len(want[0].Agents) == 2 {
			assert.NoDirExists(t, f.host("new").WorkspacePath("pm", ""))
		}
	}
}

func TestSharedFolderMovesWithASquadWhoseMembersChange(t *testing.T) {
	const shared = volumeDir + "home/" + release.SharedDir + "/"
	f := newFleet(t)
	eng, pm, qa := agent("eng", nil), agent("pm", nil), agent("qa", nil)
	here := squad("studio", eng, pm)
	f.apply(here)
	old := f.hostOf(here)
	require.DirExists(t, old.Path(shared))
	put(t, old, shared+"t-1/draft.md", "first")
	put(t, old, shared+"t-1/same.md", "same")

	there := in("hel1", squad("studio", eng, pm, qa))
	f.apply(there)
	assert.Equal(t, "first", contentOf(t, f.hostOf(there).Path(shared+"t-1/draft.md")))

	put(t, f.hostOf(there), shared+"t-1/draft.md", "second")
	alone := lone("qa", nil)
	f.apply(alone, here)
	assert.Equal(t, "second", contentOf(t, old.Path(shared+"t-1/draft.md")))
	assert.Equal(t, []string{"first"}, savedCopies(t, old, "draft.md"))
	assert.Empty(t, savedCopies(t, old, "same.md"))
	assert.NoDirExists(t, f.hostOf(alone).Path(shared), "an agent that leaves alone takes only its own")
}

// Field report 20.
func TestRenameKeepsMemory(t *testing.T) {
	t.Parallel()
	for name, host := range map[string]string{"on a host of its own": "lead", "on the same host": "eng"} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			f.apply(lone("eng", files{"BOOTSTRAP.md": "hello"}))
			f.write("eng", "eng", "MEMORY.md", "memory")
			require.NoError(t, os.Remove(f.host("eng").WorkspacePath("eng", "BOOTSTRAP.md")))
			want := squad(host, renamed("eng", agent("lead", files{"BOOTSTRAP.md": "hello"})))

			f.apply(want)

			assert.Equal(t, files{"MEMORY.md": "memory"}, f.workspace(host, "lead"))
			f.write(host, "lead", "MEMORY.md", "newer")
			assert.Equal(t, reconcile.Unchanged, f.apply(want)[0].Outcome, "renamedFrom may stay in the manifest")
			assert.Equal(t, "newer", f.recall(want, "lead", "MEMORY.md"))
			assert.Len(t, f.servers(), 1)
		})
	}
}

func TestRenameThatIsDeclaredLateTakesTheMemoryFromTheRetiredVolume(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", nil))
	f.write("eng", "eng", "MEMORY.md", "a year of memory")
	f.apply(lone("lead", nil))
	require.Equal(t, []string{"test-lead-fsn1"}, f.servers())
	require.Len(t, f.cloud.API.Volumes(), 2)
	f.write("lead", "lead", "MEMORY.md", "an hour of memory")

	f.apply(squad("lead", renamed("eng", agent("lead", nil))))

	assert.Equal(t, files{"MEMORY.md": "a year of memory"}, f.workspace("lead", "lead"))
	assert.Equal(t, []string{"an hour of memory"}, savedCopies(t, f.host("lead"), "MEMORY.md"))
	assert.Equal(t, []string{"test-lead-fsn1"}, f.servers(), "the machine that read the old volume is gone again")
}

func TestMoveThatFailsLeavesTheAgentRunningWhereItWas(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*fleet, *fakehost.Host){
		"the new machine cannot be had": func(f *fleet, _ *fakehost.Host) {
			f.cloud.API.Inject(fakehetzner.Fault{Route: "POST /servers", Code: "resource_limit_exceeded"})
		},
		"the new gateway does not start": func(_ *fleet, to *fakehost.Host) {
			to.SetFaults(fakehost.Faults{FailStart: func(fakehost.Launch) bool { return true }})
		},
		"the copy is not what was packed": func(f *fleet, _ *fakehost.Host) {
			// This tar changes a file after the digest was taken.
			bin := filepath.Join(f.host("eng").Path("/"), "../../bin/tar")
			tar, err := os.Readlink(bin)
			require.NoError(f.t, err)
			require.NoError(f.t, os.Remove(bin))
			require.NoError(f.t, os.WriteFile(bin, []byte("#!/bin/sh\n[ $1 != -c ] || [ -e home/.spoilt ] || echo x >home/.openclaw/workspaces/eng/late\n"+
				"[ $1 != -c ] || : >home/.spoilt\nexec "+tar+` "$@"`), 0o755))
			f.write("eng", "eng", "late", "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			here, there := lone("eng", nil), in("hel1", lone("eng", nil))
			f.apply(here)
			f.write("eng", "eng", "MEMORY.md", "before")

			spoil(f, f.hostOf(there))

			report, err := f.Apply(t.Context(), setOf(there), reconcile.Run{})

			require.NoError(t, err)
			require.True(t, report.Failed())
			assert.Equal(t, reconcile.Failed, report.Hosts[0].Outcome, "%+v", report.Hosts[0].Failure)
			assert.Equal(t, reconcile.HeldBack, report.Hosts[1].Outcome)
			assert.True(t, f.hostOf(here).Gateway.Running())
			assert.False(t, f.hostOf(there).Gateway.Running())

			f.write("eng", "eng", "MEMORY.md", "after the failure")
			f.hostOf(there).SetFaults(fakehost.Faults{})
			f.apply(there)
			assert.Equal(t, "after the failure", f.recall(there, "eng", "MEMORY.md"))
		})
	}
}

func TestStoppedAgentDoesNotStartAgainAtBootOnceItsMemoryHasLeft(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", nil))
	f.cloud.API.Inject(fakehetzner.Fault{Route: "POST /servers/{id}/actions/shutdown", Code: "forbidden"})
	there := in("hel1", lone("eng", nil))
	require.NotNil(t, f.try(there)[1].Failure)

	require.NoError(t, f.host("eng").Reboot())

	assert.False(t, f.host("eng").Gateway.Running())
	assert.True(t, f.hostOf(there).Gateway.Running())
}

func TestMoveToAWSAndNoStartWhileThatIsOutOfSight(t *testing.T) {
	f := newFleet(t)
	aws := f.cloud.StartEC2(t).Provider()
	f.Clouds["aws"] = aws
	here, there := lone("eng", nil), lone("eng", nil)
	there.Machine = release.Machine{Provider: "aws", Region: "eu-central-1", Type: "t4g.medium", Arch: "arm64", VolumeGB: 10}
	f.apply(here)
	f.write("eng", "eng", "MEMORY.md", "from Hetzner")
	f.apply(there)
	require.Equal(t, "from Hetzner", f.recall(there, "eng", "MEMORY.md"))
	require.Empty(t, f.servers())
	require.NoError(t, f.hostOf(there).WriteFile("eng", "MEMORY.md", "newest"))
	delete(f.Clouds, "aws")
	writes := f.cloud.API.Writes()

	stale := f.fail(reconcile.Failed, here).Failure
	assert.Contains(t, stale.What, "on a volume that this controller does not see")
	assert.True(t, stale.Confirmable)

	f.Formerly = func(context.Context) (map[string][]string, error) { return map[string][]string{"pm": {"aws"}}, nil }
	assert.Contains(t, f.fail(reconcile.Failed, lone("pm", nil)).Failure.What, "at the provider aws")
	assert.Equal(t, writes, f.cloud.API.Writes())

	f.Clouds["aws"] = aws
	f.apply(here)
	assert.Equal(t, "newest", f.read("MEMORY.md"))

	delete(f.Clouds, "hetzner")
	assert.True(t, f.fail(reconcile.Failed, there).Failure.Confirmable, "the volume at AWS knows that the agent has left")
}

func TestNewStackNameMovesTheFleetOnceConfirmed(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", nil))
	f.write("eng", "eng", "MEMORY.md", "memory")
	set := setOf(lone("eng", nil))
	set.Stack = "prod"

	report, err := f.Apply(t.Context(), set, reconcile.Run{Confirmed: true})

	require.NoError(t, err)
	require.False(t, report.Failed())
	assert.Equal(t, []string{"prod-eng-fsn1"}, f.servers())
	assert.Equal(t, "memory", contentOf(t, f.cloud.Host("prod-eng-fsn1").WorkspacePath("eng", "MEMORY.md")))
	_, err = f.Apply(t.Context(), set, reconcile.Run{})
	require.NoError(t, err, "the old stack's volume needs no further confirmation")
}

func TestRetiringMostOfAFleetWaits(t *testing.T) {
	f := newFleet(t)
	a, b, c, d := agent("a", nil), agent("b", nil), agent("c", nil), agent("d", nil)
	f.apply(squad("one", a, b, c), squad("two", d))
	writes := f.cloud.API.Writes()

	_, err := f.Apply(t.Context(), setOf(squad("one", a)), reconcile.Run{})

	require.ErrorContains(t, err, "retire 3 of the fleet's 4 agents: b, c, d")
	assert.Equal(t, writes, f.cloud.API.Writes())
	_, err = f.Apply(t.Context(), setOf(squad("one", a)), reconcile.Run{Confirmed: true})
	require.NoError(t, err)
	assert.Equal(t, reconcile.Unchanged, f.apply(squad("one", a))[0].Outcome, "agents that left long ago are not counted")
}

// Field report 27.
func TestChangeGoesToOneHostFirst(t *testing.T) {
	f := newFleet(t)
	names := []string{"a", "b", "c"}
	f.apply(lone("a", nil), lone("b", nil), lone("c", nil), lone("d", nil))
	for _, name := range names {
		f.host(name).SetFaults(fakehost.Faults{RejectConfig: func([]byte) error { return os.ErrInvalid }})
	}
	want := []*release.Release{upgraded(lone("a", nil)), upgraded(lone("b", nil)), upgraded(lone("c", nil)), lone("d", files{"SOUL.md": "unrelated"})}

	outcomes := map[reconcile.Outcome]int{}
	for _, h := range f.try(want...) {
		outcomes[h.Outcome]++
		assert.True(t, f.host(h.Host).Gateway.Running())
		if h.Outcome == reconcile.HeldBack {
			assert.Contains(t, h.Failure.What, "a change to OpenClaw 2026.10.1 went to ")
			installed, _ := filepath.Glob(f.host(h.Host).Path("/opt/clawup/openclaw-2026.10.1*"))
			assert.Empty(t, installed)
		}
	}

	assert.Equal(t, map[reconcile.Outcome]int{reconcile.Failed: 1, reconcile.HeldBack: 2, reconcile.Updated: 1}, outcomes)
}

func TestWholeHomeMovesWithoutAgentsThatHadLeftIt(t *testing.T) {
	f := newFleet(t)
	f.apply(squad("eng", agent("eng", nil), agent("pm", nil)))
	f.write("eng", "pm", "MEMORY.md", "the other agent's")
	f.apply(lone("eng", nil))
	there := in("hel1", lone("eng", nil))

	f.apply(there)

	assert.NoDirExists(t, f.hostOf(there).WorkspacePath("pm", ""))
	assert.FileExists(t, f.host("eng").WorkspacePath("pm", "MEMORY.md"))
}

func TestWorkspaceThatIsALinkIsNotMovedWithoutItsTarget(t *testing.T) {
	f := newFleet(t)
	f.apply(squad("studio", agent("eng", nil), agent("pm", nil)))
	workspace := f.host("studio").WorkspacePath("pm", "")
	require.NoError(t, os.Rename(workspace, workspace+"-real"))
	require.NoError(t, os.Symlink("pm-real", workspace))

	assert.Contains(t, f.fail(reconcile.Failed, lone("pm", nil), squad("studio", agent("eng", nil))).Failure.What, "is a link")
	assert.True(t, f.host("studio").Gateway.Running())
}
