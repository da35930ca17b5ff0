//go:build e2e || long

package reconcile_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
)

var neverStarts = fakehost.Faults{FailStart: func(fakehost.Launch) bool { return true }}

func (f *ownFleet) reachEng(reachable bool) {
	f.cloud.Host("eng").SetFaults(fakehost.Faults{Unreachable: !reachable})
	f.nextController()
}

func TestCopyOfAFailedMoveIsNotStartedWhileTheOldMachineIsOutOfReach(t *testing.T) {
	f := newOwnFleet(t)
	f.apply(onOwnMachine("eng", "One."))
	f.host("eng").SetFaults(neverStarts)
	f.fail(reconcile.Failed, lone("eng", nil))
	require.True(t, f.cloud.Host("eng").Gateway.Running())
	f.host("eng").SetFaults(fakehost.Faults{})
	f.reachEng(false)

	assert.True(t, f.fail(reconcile.Failed, lone("eng", nil)).Failure.Confirmable)
	assert.False(t, f.host("eng").Gateway.Running())
}

// killedAtLabel ends the apply as it is about to label a volume.
type killedAtLabel struct {
	cloud.Provider
	kill func()
}

func (c killedAtLabel) UpdateVolume(context.Context, cloud.Volume) (cloud.Volume, error) {
	c.kill()
	return cloud.Volume{}, errInjected
}

func TestOldCopyIsMarkedThoughItsMoveWasKilledBetweenTheTwoLabels(t *testing.T) {
	f := newOwnFleet(t)
	there, hetzner := onOwnMachine("eng", "One."), f.Clouds["hetzner"]
	f.apply(lone("eng", nil))
	ctx, kill := context.WithCancel(t.Context())
	f.Clouds["hetzner"] = killedAtLabel{hetzner, kill}
	_, err := f.Apply(ctx, setOf(there), reconcile.Run{})
	require.ErrorIs(t, err, context.Canceled)
	f.Clouds["hetzner"] = hetzner
	f.apply(there)
	f.reachEng(false)

	assert.True(t, f.fail(reconcile.Failed, lone("eng", nil)).Failure.Confirmable)
	assert.Empty(t, f.servers())
}

func TestRevertOfARenameDoesNotRewindMemory(t *testing.T) {
	t.Parallel()
	for _, host := range []string{"lead", "eng"} {
		t.Run("on the host "+host, func(t *testing.T) {
			f := newFleet(t)
			f.apply(lone("eng", nil))
			f.apply(squad(host, renamed("eng", agent("lead", nil))))
			f.write(host, "lead", "MEMORY.md", "since the rename")

			assert.Contains(t, f.fail(reconcile.Failed, lone("eng", nil)).Failure.Next, "renamedFrom")

			f.apply(squad("eng", renamed("lead", agent("eng", nil))))
			assert.Equal(t, "since the rename", f.read("MEMORY.md"))
		})
	}
}

func TestRenameThatIsDeclaredAfterAMoveStillTakesTheMemory(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", nil))
	f.write("eng", "eng", "MEMORY.md", "a year of memory")
	f.apply(lone("lead", nil))
	f.apply(squad("studio", agent("lead", nil)))

	f.apply(squad("studio", renamed("eng", agent("lead", nil))))

	assert.Equal(t, files{"MEMORY.md": "a year of memory"}, f.workspace("studio", "lead"))
}

func TestConfirmationNamesAllThatItAllows(t *testing.T) {
	f := newOwnFleet(t)
	f.apply(onOwnMachine("eng", "One."), squad("studio", agent("a", nil), agent("b", nil)))
	f.reachEng(false)

	_, err := f.Apply(t.Context(), setOf(lone("eng", nil)), reconcile.Run{})

	require.ErrorContains(t, err, "retire 2 of")
	require.ErrorContains(t, err, "start eng without")

	report, err := f.Apply(t.Context(), setOf(lone("eng", nil)), reconcile.Run{Confirmed: true})
	require.NoError(t, err)
	require.False(t, report.Failed())
	f.reachEng(true)
	f.apply(lone("eng", nil))
	leftovers, err := f.Leftovers(t.Context(), setOf(lone("eng", nil)))
	require.NoError(t, err)
	assert.Equal(t, []string{"eng"}, leftovers[0].Last, "memory that was never copied is no old copy")
}

func TestRestoreToAnotherPlaceDoesNotRunTheAgentTwice(t *testing.T) {
	f := newFleet(t)
	here, there := lone("eng", nil), in("hel1", lone("eng", nil))
	f.apply(here)
	supply, _ := f.backUp(here)

	refusal := f.restore(there, supply).Failure
	require.NotNil(t, refusal)
	assert.False(t, refusal.Confirmable)

	f.hostOf(here).SetFaults(fakehost.Faults{Unreachable: true})
	assert.True(t, f.restore(there, supply).Failure.Confirmable)
	assert.Equal(t, []string{"test-eng-fsn1"}, f.servers())

	report, err := f.Apply(t.Context(), setOf(there), reconcile.Run{Supplies: []reconcile.Supply{supply}, Only: []string{"eng"}, Confirmed: true})
	require.NoError(t, err)
	assert.False(t, report.Failed())
}

func TestHostStillKnowsItsAgentAfterARestoreThatFailed(t *testing.T) {
	f := newFleet(t)
	eng := lone("eng", nil)
	f.apply(eng)
	supply, _ := f.backUp(eng)
	f.host("eng").SetFaults(fakehost.Faults{FailStart: func(l fakehost.Launch) bool { return l.Env["BAD"] != "" }})

	require.NotNil(t, f.restore(withEnv(lone("eng", nil), "BAD", "1"), supply).Failure)

	require.Equal(t, []string{"eng"}, f.running(eng))
	assert.Equal(t, []string{"eng"}, f.status(eng)[0].Agents, "or a move would copy it without stopping it")
}

func TestRestoreSavesNoSecretsFileThatALostMachineLeft(t *testing.T) {
	f := newFleet(t)
	eng := lone("eng", nil)
	f.apply(eng)
	supply, _ := f.backUp(eng)
	f.replaceMachine()
	put(t, f.host("eng"), stateDir+"secrets.json", "first-model-key")

	require.Nil(t, f.restore(eng, supply).Failure)

	assert.Empty(t, savedCopies(t, f.host("eng"), "secrets.json"))
}

func TestBackupPassesNoOldCopyOffAsAnAgentThatIsOutOfReach(t *testing.T) {
	f := newOwnFleet(t)
	f.apply(squad("studio", agent("eng", nil), agent("qa", nil)))
	set := setOf(onOwnMachine("eng", "One."), squad("studio", agent("qa", nil)))
	f.apply(set.Releases...)
	f.reachEng(false)
	var kept []string

	report, err := f.Backup(t.Context(), set, reconcile.Run{Only: []string{"eng", "qa"}}, func(_ string, agents []string, _ func(io.Writer) (host.Cargo, error)) error {
		kept = append(kept, agents...)
		return nil
	})

	require.NoError(t, err)
	assert.True(t, report.Failed())
	assert.Equal(t, []string{"qa"}, kept)
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }

func TestBackupFailsIfFilesChangeUnderIt(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", nil))

	report, err := f.Backup(t.Context(), setOf(lone("eng", nil)), reconcile.Run{}, func(_ string, _ []string, write func(io.Writer) (host.Cargo, error)) error {
		_, err := write(writerFunc(func(data []byte) (int, error) {
			return len(data), f.host("eng").WriteFile("eng", "log", "from what a hook left running")
		}))
		return err
	})

	require.NoError(t, err)
	assert.True(t, report.Failed(), "a restore might refuse it")
	assert.True(t, f.host("eng").Gateway.Running())
}

func TestSquadWhoseOwnReleaseIsRejectedKeepsAllItsAgentsRunning(t *testing.T) {
	f := newFleet(t)
	studio := squad("studio", agent("eng", nil), agent("pm", nil))
	f.apply(studio)
	f.host("studio").SetFaults(fakehost.Faults{RejectConfig: func(config []byte) error {
		if bytes.Contains(config, []byte("typo")) {
			return os.ErrInvalid
		}
		return nil
	}})

	hosts := f.try(lone("eng", nil), withModel(squad("studio", agent("pm", nil)), "typo"))

	assert.Equal(t, reconcile.Failed, hosts[1].Outcome)
	assert.Equal(t, []string{"eng", "pm"}, f.running(studio))
	assert.False(t, f.host("eng").Gateway.Running())
}

func TestUpgradeBesideAMoveGoesToOneHostFirst(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("qa", nil), squad("studio", agent("eng", nil), agent("pm", nil)))
	for _, name := range []string{"qa", "studio"} {
		f.host(name).SetFaults(fakehost.Faults{FailStart: func(l fakehost.Launch) bool { return l.Version == newVersion }})
	}

	hosts := f.try(upgraded(lone("eng", nil)), upgraded(lone("qa", nil)), upgraded(squad("studio", agent("pm", nil))))

	assert.Contains(t, []reconcile.Outcome{hosts[1].Outcome, hosts[2].Outcome}, reconcile.HeldBack)
}

func TestPurgeOfAnAgentReachesItsSessionsInSnapshots(t *testing.T) {
	f := newFleet(t)
	f.apply(squad("studio", agent("eng", nil), agent("pm", nil)))
	put(t, f.host("studio"), stateDir+"agents/eng/sessions", "eng said this")
	rest := upgraded(squad("studio", agent("pm", nil)))
	f.apply(rest)
	leftovers, err := f.Leftovers(t.Context(), setOf(rest))
	require.NoError(t, err)

	require.NoError(t, f.Purge(t.Context(), setOf(rest), leftovers))

	assert.Empty(t, filesHolding(t, f.host("studio").Path(volumeDir)+"/", "eng said this"))
}
