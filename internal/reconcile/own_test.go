//go:build e2e || long

package reconcile_test

import (
	"context"
	"net"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud/ssh"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

// ownFleet has a machine of the user's for each of eng and pm.
type ownFleet struct {
	*fleet
	options ssh.Options
	logins  atomic.Int32
}

func newOwnFleet(t *testing.T) *ownFleet {
	f := &ownFleet{fleet: newFleet(t)}
	f.options = ssh.Options{Machines: map[string]ssh.Machine{}, Key: f.Keys.DeployKey()}
	f.options.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		f.logins.Add(1)
		return f.cloud.Dial(ctx, network, address)
	}
	for _, name := range []string{"eng", "pm"} {
		entry, err := f.cloud.Own(name, "admin", host.AuthorizedKey(f.Keys.DeployKey()))
		require.NoError(t, err)
		f.options.Machines[name] = entry
	}
	f.nextController()
	return f
}

// nextController has no connection open.
func (f *ownFleet) nextController() {
	f.Clouds["ssh"] = ssh.New(f.options)
	f.logins.Store(0)
}

func onOwnMachine(name, soul string) *release.Release {
	r := lone(name, files{"SOUL.md": soul})
	r.Machine = release.Machine{Provider: "ssh", Arch: "x64"}
	return r
}

func TestOwnMachine_IsAppliedEditedRetiredAndAddedBack(t *testing.T) {
	f := newOwnFleet(t)
	eng, pm := f.cloud.Host("eng"), onOwnMachine("pm", "Plan.")
	read := func(path string) string {
		data, err := eng.ReadFile("eng", path)
		require.NoError(t, err)
		return data
	}
	require.Equal(t, reconcile.Created, f.apply(onOwnMachine("eng", "Be brief."), pm)[0].Outcome)
	require.NoError(t, eng.WriteFile("eng", "MEMORY.md", "remember me"))
	firewall, err := os.ReadFile(eng.Path("/etc/clawup-firewall.nft"))
	require.NoError(t, err)
	assert.NotContains(t, string(firewall), "hook input")

	f.nextController()
	edited := onOwnMachine("eng", "Be kind.")
	reports := f.apply(edited, pm)
	assert.Equal(t, []reconcile.Outcome{reconcile.Updated, reconcile.Unchanged}, []reconcile.Outcome{reports[0].Outcome, reports[1].Outcome})
	assert.EqualValues(t, 2, f.logins.Load(), "one login for each machine")
	assert.Equal(t, "Be kind.", read("SOUL.md"))
	assert.Len(t, eng.Launches(), 1)
	assert.Equal(t, reconcile.StateCurrent, f.status(edited, pm)[0].State)

	assert.Equal(t, reconcile.Retired, f.apply(pm)[0].Outcome)
	assert.False(t, eng.Gateway.Running())
	assert.Empty(t, filesHolding(t, eng.Path("/"), f.secrets["MODEL_KEY"]))
	assert.NotEmpty(t, filesHolding(t, f.cloud.Host("pm").Path("/"), f.secrets["MODEL_KEY"]))
	assert.Equal(t, reconcile.StateRetired, f.status(pm)[0].State)

	assert.Equal(t, reconcile.Created, f.apply(edited, pm)[0].Outcome)
	assert.True(t, eng.Gateway.Running())
	assert.Equal(t, "remember me", read("MEMORY.md"))
}

func TestOwnMachine_OutOfReachFailsNoOther(t *testing.T) {
	f := newOwnFleet(t)
	f.apply(onOwnMachine("eng", "One."), onOwnMachine("pm", "One."))
	f.cloud.Host("eng").SetFaults(fakehost.Faults{Unreachable: true})
	f.nextController()
	eng, pm := onOwnMachine("eng", "Two."), onOwnMachine("pm", "Two.")

	reports := f.try(eng, pm)
	assert.Equal(t, []reconcile.Outcome{reconcile.Failed, reconcile.Updated}, []reconcile.Outcome{reports[0].Outcome, reports[1].Outcome})
	assert.Equal(t, reconcile.StateUnreachable, f.status(eng, pm)[0].State)
	for _, report := range f.try(pm) {
		assert.NotEqual(t, reconcile.Retired, report.Outcome, "an agent that still runs is not called retired")
	}

	f.cloud.Host("eng").SetFaults(fakehost.Faults{})
	assert.Equal(t, reconcile.Retired, f.apply(pm)[0].Outcome)
}

func TestOwnMachine_TakesAnAgentFromTheCloudAndGivesItBack(t *testing.T) {
	f := newOwnFleet(t)
	f.apply(lone("eng", files{"SOUL.md": "Be brief."}))
	f.write("eng", "eng", "MEMORY.md", "remember me")
	f.apply(onOwnMachine("eng", "Be brief."))
	memory, err := f.cloud.Host("eng").ReadFile("eng", "MEMORY.md")
	require.NoError(t, err)
	assert.Equal(t, "remember me", memory)
	assert.Empty(t, f.cloud.API.Servers())

	require.NoError(t, f.cloud.Host("eng").WriteFile("eng", "MEMORY.md", "and this"))
	f.apply(lone("eng", files{"SOUL.md": "Be brief."}))
	assert.Equal(t, "and this", f.read("MEMORY.md"))
	assert.False(t, f.cloud.Host("eng").Gateway.Running())
}
