//go:build e2e || long

package reconcile_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

func (f *fleet) repair(run reconcile.Run, releases ...*release.Release) []reconcile.HostReport {
	f.t.Helper()
	_, report, err := f.Repair(f.t.Context(), setOf(releases...), run)
	require.NoError(f.t, err)
	return report.Hosts
}

func (f *fleet) machineOf(name string) cloud.Machine {
	inventory, err := f.cloud.Provider().Observe(f.t.Context(), fleetID)
	require.NoError(f.t, err)
	for _, m := range inventory.Machines {
		if m.Host == name {
			return m
		}
	}
	require.FailNow(f.t, "no machine")
	return cloud.Machine{}
}

func (f *fleet) deleteEngByHand() {
	require.NoError(f.t, f.cloud.Provider().DeleteMachine(f.t.Context(), f.machineOf("eng")))
}

func (f *fleet) requireMended(hosts []reconcile.HostReport) {
	f.t.Helper()
	require.Len(f.t, hosts, 1)
	require.Nil(f.t, hosts[0].Failure)
	require.Equal(f.t, reconcile.Updated, hosts[0].Outcome)
	require.True(f.t, f.host(hosts[0].Host).Gateway.Running())
}

func (f *fleet) requireRefused(hosts []reconcile.HostReport, why string) {
	f.t.Helper()
	require.Len(f.t, hosts, 1)
	require.NotNil(f.t, hosts[0].Failure)
	require.Contains(f.t, hosts[0].Failure.What, why)
	require.False(f.t, f.host(hosts[0].Host).Gateway.Running())
}

func engSaying(text string) *release.Release { return lone("eng", files{"SOUL.md": text}) }

func TestRepairRebuildsADeletedMachineWithItsMemoryAndItsEdits(t *testing.T) {
	f := newFleet(t)
	f.apply(engSaying("Kind."))
	f.write("eng", "eng", "MEMORY.md", "Tea.")
	f.write("eng", "eng", "SOUL.md", "Mine.")
	assert.Empty(t, f.repair(f.nextRun(), engSaying("Kind.")), "an edit is left")
	f.deleteEngByHand()

	delete(f.secrets, "MODEL_KEY")
	f.requireRefused(f.repair(f.nextRun(), engSaying("Kind.")), "no value for MODEL_KEY")
	assert.Empty(t, f.cloud.API.Servers())
	f.secrets["MODEL_KEY"] = "first-model-key"

	f.requireMended(f.repair(f.nextRun(), engSaying("Kind."), lone("new", nil)))
	assert.Equal(t, []string{"Tea.", "Mine."}, []string{f.read("MEMORY.md"), f.read("SOUL.md")})
	assert.Len(t, f.cloud.API.Volumes(), 1, "no agent is created")
}

func TestRepairStartsTheReleaseThatAHostHoldsAndNeedsNoSecret(t *testing.T) {
	f := newFleet(t)
	_, err := f.Apply(t.Context(), setOf(engSaying("Draft.")), reconcile.Run{WorkingTree: true})
	require.NoError(t, err)
	delete(f.secrets, "MODEL_KEY")
	f.Patience.Reload, f.Patience.Start = 2*time.Second, 2*time.Second
	tip := squad("eng", agent("eng", files{"SOUL.md": "Kind."}), agent("newcomer", nil))

	f.host("eng").Crash()
	assert.Empty(t, f.repair(reconcile.Run{Only: []string{}}, tip))
	f.requireMended(f.repair(f.nextRun(), tip))

	f.host("eng").Gateway.Stop() // its unit still runs
	f.requireMended(f.repair(f.nextRun(), tip))
	assert.Len(t, f.host("eng").Launches(), 3)

	off := httptest.NewRequest(http.MethodPost, f.cloud.URL+"/servers/"+f.machineOf("eng").ID+"/actions/poweroff", nil)
	off.Header.Set("Authorization", "Bearer "+f.cloud.Token)
	f.cloud.API.ServeHTTP(httptest.NewRecorder(), off)
	require.Eventually(t, func() bool { return f.cloud.API.Servers()[0].Status == "off" }, time.Minute, 10*time.Millisecond)
	f.requireMended(f.repair(f.nextRun(), engSaying("Kind.")))
	assert.Equal(t, "Draft.", f.read("SOUL.md"))
	assert.True(t, f.status(tip)[0].WorkingTree)
}

func TestRepairLeavesAHostThatAnotherControllerHolds(t *testing.T) {
	f := newFleet(t)
	f.apply(engSaying("Kind."))
	target := host.Target{Address: f.machineOf("eng").Address, Dial: f.Dial, Deploy: f.Keys.DeployKey(), HostKey: f.Keys.HostKey("eng")}
	other, err := target.Open(t.Context(), host.Act)
	require.NoError(t, err)
	defer other.Close()
	locked, _, err := other.Lock(t.Context(), "a backup", time.Minute)
	require.NoError(t, err)
	require.True(t, locked)
	require.NoError(t, other.Stop(t.Context()))

	assert.Empty(t, f.repair(f.nextRun(), engSaying("Kind.")))
	assert.False(t, f.host("eng").Gateway.Running())
}

func TestRebuildDeploysNothingThatWasNotApplied(t *testing.T) {
	f := newFleet(t)
	applied, bad := reconcile.Run{Commit: "tip", Confirmed: true}, withEnv(engSaying("Kind."), "MODE", "bad")
	f.apply(engSaying("Kind."))
	f.host("eng").SetFaults(fakehost.Faults{FailStart: func(l fakehost.Launch) bool { return l.Env["MODE"] == "bad" }})
	f.fail(reconcile.RolledBack, bad)
	assert.Empty(t, f.repair(applied, bad))
	f.deleteEngByHand()
	launches := len(f.host("eng").Launches())

	f.requireRefused(f.repair(applied, bad), "has failed on this host before")
	f.requireRefused(f.repair(f.nextRun(), engSaying("Held back.")), "has not been applied")
	assert.Len(t, f.host("eng").Launches(), launches)

	f.requireMended(f.repair(reconcile.Run{WorkingTree: true, Confirmed: true}, engSaying("Draft.")))
	f.deleteEngByHand()
	f.requireRefused(f.repair(applied, engSaying("Kind.")), "came from a working tree")
	assert.Equal(t, "Draft.", f.read("SOUL.md"))
}

func TestRepairBuysNoMachineForAChangeThatWaits(t *testing.T) {
	f := newFleet(t)
	f.apply(engSaying("Kind."), squad("studio", agent("a", nil), agent("b", nil)))
	f.deleteEngByHand()
	writes := len(f.cloud.API.Writes())

	f.requireRefused(f.repair(reconcile.Run{Confirmed: true}, engSaying("Kind.")), "waits for a confirmation")
	assert.Len(t, f.cloud.API.Writes(), writes)
}

func TestRepairLeavesARetiredHostUntilAnApplyWantsIt(t *testing.T) {
	f, eng, pm := newFleet(t), engSaying("Kind."), lone("pm", nil)
	f.apply(eng, pm)
	f.apply(pm) // as from a working tree, while the tip still has both

	assert.Empty(t, f.repair(reconcile.Run{Confirmed: true}, eng, pm))
	assert.Empty(t, f.status(eng, pm)[0].Fault)
	assert.Equal(t, []string{"test-pm-fsn1"}, f.servers())

	f.apply(eng, pm)
	f.deleteEngByHand()
	f.requireMended(f.repair(reconcile.Run{Confirmed: true}, eng, pm))
}

func TestEditsFollowNoLinkAndKeepToTheLimit(t *testing.T) {
	f := newFleet(t)
	eng := lone("eng", files{"big": "-", "dir/file": "-", "edited": "old", "folder": "-", "gone": "-", "link": "-", "same": "-"})
	f.apply(eng)
	path := func(name string) string { return f.host("eng").WorkspacePath("eng", name) }
	f.write("eng", "eng", "private/file", "private")
	f.write("eng", "eng", "edited", "0123456\x00\xff\n")
	f.write("eng", "eng", "big", strings.Repeat("x", 11))
	for _, name := range []string{"dir", "folder", "gone", "link"} {
		require.NoError(t, os.RemoveAll(path(name)))
	}
	require.NoError(t, os.Symlink("private", path("dir")))
	require.NoError(t, os.Symlink("private/file", path("link")))
	require.NoError(t, os.Mkdir(path("folder"), 0o755))

	edits, err := f.Edits(t.Context(), setOf(eng), "eng", 10)
	require.NoError(t, err)
	link := &host.UnreadableError{Why: "it is a link, or lies behind one"}
	assert.Equal(t, []reconcile.FileEdit{
		{Path: "big", Deployed: "-", Unread: &host.UnreadableError{Why: "it has more than 10 bytes"}},
		{Path: "dir/file", Deployed: "-", Unread: link},
		{Path: "edited", Deployed: "old", Edited: "0123456\x00\xff\n"},
		{Path: "folder", Deployed: "-", Unread: &host.UnreadableError{Why: "it is not a plain file"}},
		{Path: "gone", Deployed: "-", Deleted: true},
		{Path: "link", Deployed: "-", Unread: link},
	}, edits)
}
