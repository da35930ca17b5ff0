//go:build e2e || long

package reconcile_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

const (
	oldVersion, newVersion = "2026.9.6", "2026.10.1"
	schemaFile             = homeDir + ".openclaw/state/schema"
)

// migrate has eng's gateway treat its state as OpenClaw does: the new version migrates it, and the old then refuses it.
func (f *fleet) migrate(newStarts bool) {
	h := f.host("eng")
	path := h.Path(schemaFile)
	h.SetFaults(fakehost.Faults{FailStart: func(l fakehost.Launch) bool {
		if schema, _ := os.ReadFile(path); string(schema) == newVersion && l.Version == oldVersion {
			return true
		}
		assert.NoError(f.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(l.Version), 0o644)))
		return l.Version == newVersion && !newStarts
	}})
}

func newUpgradeFleet(t *testing.T, newStarts bool) *fleet {
	f := newFleet(t)
	f.apply(lone("eng", nil))
	f.migrate(newStarts)
	f.host("eng").Crash()
	f.apply(lone("eng", nil))
	return f
}

func (f *fleet) schemaIn(dir string) string {
	return contentOf(f.t, f.host("eng").Path(dir+"/state/schema"))
}

func (f *fleet) rejected(r *release.Release) bool {
	session := f.session()
	defer session.Close()
	state, err := session.Probe(f.t.Context())
	require.NoError(f.t, err)
	r.Secrets[0].Stamp = f.Keys.Stamp(f.secrets["MODEL_KEY"])
	payload, err := host.NewPayload(r, nil, f.Keys)
	require.NoError(f.t, err)
	return state.Rejected(payload)
}

func TestUpgradeThatFails_GetsItsSnapshotBackAndKeepsWhatThatDisplaces(t *testing.T) {
	f := newUpgradeFleet(t, false)

	report := f.fail(reconcile.RolledBack, upgraded(lone("eng", nil)))

	require.Len(t, report.Edits, 1)
	assert.Equal(t, newVersion, f.schemaIn(report.Edits[0].SavedAs))
	assert.NoDirExists(t, f.host("eng").Path(report.Edits[0].SavedAs+"/workspaces"))
	assert.True(t, f.status(lone("eng", nil))[0].Healthy)
	assert.True(t, f.rejected(upgraded(lone("eng", nil))))
}

func TestUpgradeThatIsAbandoned_IsTakenBackByTheGuard(t *testing.T) {
	f := newUpgradeFleet(t, true)
	h := f.host("eng")
	beginSwitch(t, f, f.session(), upgraded(lone("eng", nil)))
	f.write("eng", "eng", "memory/today.md", "learnt meanwhile")
	h.KillSessions()
	require.NoError(t, h.Guard())

	assert.Equal(t, "learnt meanwhile", f.read("memory/today.md"))
	assert.Equal(t, reconcile.Unchanged, f.apply(lone("eng", nil))[0].Outcome)
	assert.False(t, f.rejected(upgraded(lone("eng", nil))), "nothing was wrong with it")

	session := h.Path(homeDir + ".openclaw/agents/eng/session")
	require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(session), 0o755), os.WriteFile(session, []byte("talk"), 0o644)))
	random := rand.New(rand.NewPCG(3, 4))
	for range 5 {
		s := f.session()
		change := prepareSwitch(t, f, s, upgraded(lone("eng", nil)))
		for _, work := range []func(){func() { _, _ = s.Switch(t.Context(), change) }, func() { _ = h.Guard() }} {
			done := make(chan struct{})
			go func() { work(); close(done) }()
			time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
			h.KillSessions()
			<-done
		}
		f.apply(lone("eng", nil))
		require.Equal(t, "talk", contentOf(t, session))
	}
}

func TestRevertOfAnUpgrade_FindsItsSnapshot(t *testing.T) {
	f := newUpgradeFleet(t, true)
	assert.Empty(t, f.apply(upgraded(lone("eng", nil)))[0].Edits)
	assert.Equal(t, []string{oldVersion}, f.list("/var/lib/clawup/snapshots"))
	f.write("eng", "eng", "memory/today.md", "learnt since")
	f.replaceMachine()

	report := f.apply(lone("eng", nil))[0]

	require.Len(t, report.Edits, 1)
	assert.Equal(t, newVersion, f.schemaIn(report.Edits[0].SavedAs))
	assert.Equal(t, "learnt since", f.read("memory/today.md"))
}

func TestUpgradeThatRejectsAKey_LeavesTheOldGatewayServingAndAMark(t *testing.T) {
	f := newFleet(t)
	h := f.host("eng")
	f.apply(lone("eng", nil))
	next := func() *release.Release { return upgraded(lone("eng", nil)) }
	h.SetFaults(fakehost.Faults{RejectConfig: func([]byte) error { return errors.New(`Unrecognized key: "utilityModel"`) }})

	what := f.fail(reconcile.Failed, next()).Failure.What

	assert.Contains(t, what, "checked with OpenClaw "+newVersion)
	assert.Contains(t, what, "utilityModel")
	assert.Len(t, h.Launches(), 1)
	assert.True(t, h.Gateway.Running())
	assert.True(t, f.rejected(next()))
	assert.False(t, f.rejected(withModel(next(), "mended")))

	// A first start that migrates takes longer than a running gateway may take to answer.
	f.Patience.Reload = 2 * time.Second
	h.SetFaults(fakehost.Faults{StartDelay: 3 * time.Second})
	assert.Equal(t, reconcile.Updated, f.apply(next())[0].Outcome)
	assert.False(t, f.rejected(next()))
}
