package reconcile_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

func TestRetiredAgentComesBackWithItsMemory(t *testing.T) {
	f := newFleet(t)
	eng, pm := lone("eng", files{"SOUL.md": "one"}), lone("pm", nil)
	f.apply(eng, pm)
	for _, reachable := range []bool{true, false} {
		f.write("eng", "eng", "MEMORY.md", "memory")
		f.host("eng").SetFaults(fakehost.Faults{Unreachable: !reachable})

		report := f.apply(pm)[0]

		assert.Equal(t, reconcile.Retired, report.Outcome)
		assert.Equal(t, []string{"eng"}, report.Agents)
		assert.Len(t, f.cloud.API.Servers(), 1)
		assert.Equal(t, reconcile.StateRetired, f.status(pm)[0].State)
		assert.Equal(t, reconcile.StateMissing, f.status(eng, pm)[0].State)
		assert.Len(t, f.apply(pm), 1, "a retired host is not retired again")

		f.host("eng").SetFaults(fakehost.Faults{})
		assert.Equal(t, reconcile.Created, f.apply(eng, pm)[0].Outcome)
		assert.Equal(t, files{"SOUL.md": "one", "MEMORY.md": "memory"}, f.workspace("eng", "eng"))
		assert.Len(t, f.cloud.API.Volumes(), 2)
	}
}

func TestNothingIsDestroyedForAStaleCommitOrAnotherStack(t *testing.T) {
	f := newFleet(t)
	pm := lone("pm", nil)
	f.apply(lone("eng", nil), pm)
	writes := f.cloud.API.Writes()

	// The tip moves before the gateway is stopped, and then while it is.
	for _, tipFor := range []int{0, 1} {
		_, err := f.Apply(t.Context(), setOf(pm), reconcile.Run{IsTip: func(context.Context) (bool, error) {
			tipFor--
			return tipFor >= 0, nil
		}})
		require.ErrorIs(t, err, reconcile.ErrTipMoved)
		assert.True(t, f.host("eng").Gateway.Running())
	}
	renamed := setOf(pm)
	renamed.Stack = "other"
	_, err := f.Apply(t.Context(), renamed, reconcile.Run{})
	require.ErrorContains(t, err, `waits for a confirmation, because it would move the agents of the stack "test"`)

	assert.Equal(t, writes, f.cloud.API.Writes())
}

func onMachine(machineType, arch string, volumeGB int) *release.Release {
	r := lone("eng", nil)
	r.Machine.Type, r.Machine.Arch, r.Machine.VolumeGB = machineType, arch, volumeGB
	return r
}

func TestMachineChanges(t *testing.T) {
	f := newFleet(t)
	f.apply(onMachine("cx23", "x64", 10))
	f.write("eng", "eng", "MEMORY.md", "memory")
	first := f.cloud.API.Servers()[0].ID

	f.cloud.API.Inject(fakehetzner.Fault{Route: "POST /servers/{id}/actions/shutdown", Code: "forbidden"})
	assert.Contains(t, f.fail(reconcile.Failed, onMachine("cx33", "x64", 10)).Failure.What, "resizing")
	assert.True(t, f.host("eng").Gateway.Running())

	for _, want := range []*release.Release{onMachine("cx33", "x64", 10), onMachine("cx23", "x64", 20), onMachine("cax11", "arm64", 20)} {
		assert.Equal(t, reconcile.StateOutdated, f.status(want)[0].State)
		report := f.apply(want)[0]
		assert.Equal(t, reconcile.Updated, report.Outcome)
		assert.True(t, report.Restarted)
		assert.Equal(t, reconcile.StateCurrent, f.status(want)[0].State)
		assert.Equal(t, want.Machine.Arch == "x64", f.cloud.API.Servers()[0].ID == first)
		assert.Equal(t, want.Machine.VolumeGB, f.host("eng").FileSystemGB())
		assert.Equal(t, "memory", f.read("MEMORY.md"))
	}

	before := f.writes()
	assert.Contains(t, f.fail(reconcile.Failed, onMachine("cax21", "arm64", 10)).Failure.What, "cannot shrink")
	assert.Equal(t, before, f.writes())
}

func TestRecordOfVersion1IsReadAndANewerOneRefused(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", files{"SOUL.md": "one", "old.md": "old"}))
	fixture, err := os.ReadFile("testdata/record-v1.json")
	require.NoError(t, err)
	record := f.host("eng").Path("/var/lib/clawup/record/record.json")
	want := squad("eng", agent("eng", files{"SOUL.md": "two", "BOOTSTRAP.md": "hello"}), agent("pm", files{"SOUL.md": "two"}))

	for text, what := range map[string]string{
		strings.Replace(string(fixture), `"version": 1`, `"version": 2`, 1): "a newer clawup",
		string(fixture[:100]): "cannot be read",
		"":                    "cannot be read",
	} {
		require.NoError(t, os.WriteFile(record, []byte(text), 0o600))
		before := f.writes()
		assert.Contains(t, f.fail(reconcile.Failed, want).Failure.What, what)
		assert.Equal(t, before, f.writes())
	}

	require.NoError(t, os.WriteFile(record, fixture, 0o600))
	f.write("eng", "pm", "SOUL.md", "one")
	assert.Equal(t, "1234567890abcdef1234567890abcdef12345678", f.status(want)[0].Commit)
	assert.Empty(t, f.apply(want)[0].Edits)
	assert.Equal(t, files{"SOUL.md": "two"}, f.workspace("eng", "eng"))
}

func TestStatusAndLive(t *testing.T) {
	f := newFleet(t)
	deployed := withEnv(withEnv(lone("eng", files{"SOUL.md": "one", "logo": "\xff\x00", "MEMORY.md": "seed"}), "KEPT", "kept"), "MOVED", "old value")
	deployed.Agents[0].DisplayName = "Engineer"
	_, err := f.Apply(t.Context(), setOf(deployed), reconcile.Run{Commit: "abc", WorkingTree: true})
	require.NoError(t, err)
	f.write("eng", "eng", "SOUL.md", "edited")

	live, wanted, err := f.Live(t.Context(), setOf(deployed))
	require.NoError(t, err)
	assert.Equal(t, wanted, live)
	assert.Equal(t, f.Keys.Stamp("first-model-key"), wanted.Releases[0].Secrets[0].Stamp)

	next := withEnv(withEnv(lone("eng", files{"SOUL.md": "two"}), "KEPT", "kept"), "MOVED", "new value")
	live, _, err = f.Live(t.Context(), setOf(next, lone("pm", nil)))
	require.NoError(t, err)
	require.Len(t, live.Releases, 1)
	assert.Equal(t, deployed.Agents, live.Releases[0].Agents)
	assert.Equal(t, []release.EnvVar{{Name: "KEPT", Value: "kept"}, {Name: "MOVED", Value: f.Keys.Stamp("old value")}}, live.Releases[0].Env)

	assert.True(t, f.status(deployed)[0].WorkingTree)
	f.apply(deployed)
	assert.False(t, f.status(deployed)[0].WorkingTree, "an equal release from a commit clears the mark")
	assert.Equal(t, reconcile.StateUnwanted, f.status(lone("pm", nil))[0].State)
	f.secrets["MODEL_KEY"] = "another"
	assert.Equal(t, reconcile.StateOutdated, f.status(deployed)[0].State)
	clear(f.secrets)
	assert.Equal(t, reconcile.StateCurrent, f.status(deployed)[0].State)

	f.secrets["MODEL_KEY"] = "another"
	f.host("eng").SetFaults(fakehost.Faults{Unreachable: true})
	assert.Equal(t, reconcile.StateUnreachable, f.status(deployed)[0].State)
	_, _, err = f.Live(t.Context(), setOf(deployed))
	require.ErrorContains(t, err, "reading the host eng")
	failure := f.fail(reconcile.Failed, deployed).Failure
	assert.NotContains(t, failure.What+failure.Running+failure.Next, "198.18")
	assert.Contains(t, failure.Detail, "198.18")
}
