package reconcile_test

import (
	"context"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

// beginSwitch does what an apply does up to the proof.
func beginSwitch(t *testing.T, f *fleet, session *host.Session, r *release.Release) {
	_, err := session.Switch(t.Context(), prepareSwitch(t, f, session, r))
	require.NoError(t, err)
}

func prepareSwitch(t *testing.T, f *fleet, session *host.Session, r *release.Release) host.Change {
	ctx := t.Context()
	locked, _, err := session.Lock(ctx, "the test", time.Minute)
	require.NoError(t, err)
	require.True(t, locked)
	state, err := session.Probe(ctx)
	require.NoError(t, err)
	r.Secrets[0].Stamp = f.Keys.Stamp(f.secrets["MODEL_KEY"])
	payload, err := host.NewPayload(r, map[string]string{"model": f.secrets["MODEL_KEY"]}, f.Keys)
	require.NoError(t, err)
	require.NoError(t, session.Install(ctx, r.Runtime))
	return host.Compare(state, payload)
}

// session logs in to eng, the first host.
func (f *fleet) session() *host.Session {
	address := f.cloud.API.Servers()[0].PublicNet.IPv4.IP + ":22"
	session, err := host.Target{Address: address, Dial: f.Dial, Deploy: f.Keys.DeployKey(), HostKey: f.Keys.HostKey("eng")}.Open(f.t.Context(), host.Act)
	require.NoError(f.t, err)
	f.t.Cleanup(session.Close)
	return session
}

func (f *fleet) settled(name string) bool {
	_, err := os.Stat(f.host(name).Path("/var/lib/clawup/record/pending"))
	return os.IsNotExist(err)
}

func TestControllerDiesMidSwitch(t *testing.T) {
	t.Parallel()
	good := lone("eng", files{"SOUL.md": "good", "gone.md": "still here"})
	for name, die := range map[string]func(*testing.T, *fleet, *host.Session){
		"its connection ends": func(t *testing.T, f *fleet, s *host.Session) {
			s.Close()
			require.Eventually(t, func() bool { return f.settled("eng") }, time.Minute, 5*time.Millisecond)
		},
		"its session is killed and the timer fires": func(t *testing.T, f *fleet, _ *host.Session) {
			require.NoError(t, f.host("eng").Guard())
			require.False(t, f.settled("eng"), "the timer leaves a live controller's switch alone")
			f.host("eng").KillSessions()
			require.NoError(t, f.host("eng").Guard())
		},
		"the machine reboots": func(t *testing.T, f *fleet, _ *host.Session) { require.NoError(t, f.host("eng").Reboot()) },
		"the next apply comes first": func(_ *testing.T, f *fleet, _ *host.Session) {
			f.host("eng").KillSessions()
			f.apply(good)
		},
		"the machine is deleted": func(_ *testing.T, f *fleet, _ *host.Session) {
			inventory, err := f.Clouds["hetzner"].Observe(f.t.Context(), fleetID)
			require.NoError(f.t, err)
			require.NoError(f.t, f.Clouds["hetzner"].DeleteMachine(f.t.Context(), inventory.Machines[0]))
			f.apply(good)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			f.apply(good)
			session := f.session()
			beginSwitch(t, f, session, withEnv(withModel(lone("eng", files{"SOUL.md": "unproved", "new.md": "new"}), "unproved"), "A", "b"))
			require.Equal(t, "unproved", f.read("SOUL.md"))
			f.write("eng", "eng", "MEMORY.md", "learnt meanwhile")

			die(t, f, session)

			assert.Equal(t, files{"SOUL.md": "good", "gone.md": "still here", "MEMORY.md": "learnt meanwhile"}, f.workspace("eng", "eng"))
			config, _ := f.host("eng").Gateway.Live()
			assert.Equal(t, string(good.Config), string(config))
			launches := f.host("eng").Launches()
			assert.NotContains(t, launches[len(launches)-1].Env, "A")
			assert.Equal(t, reconcile.Unchanged, f.apply(good)[0].Outcome)
		})
	}
}

func TestSwitchAndRollbackCanBeCutAnywhere(t *testing.T) {
	f := newFleet(t)
	h := f.host("eng")
	f.apply(lone("eng", files{"SOUL.md": "1", "a/b.md": "1", "a/edited.md": "1", "c": "1", "edited.md": "1"}))
	for _, path := range []string{"a/edited.md", "edited.md", "mine.md", "MEMORY.md"} {
		f.write("eng", "eng", path, "the agent's "+path)
	}
	before := f.workspace("eng", "eng")
	next := files{"SOUL.md": "2", "a": "2", "c/d.md": "2", "edited.md": "2", "mine.md/e": "2", "BOOTSTRAP.md": "2"}
	random := rand.New(rand.NewPCG(1, 2))
	cut := func(work func()) {
		done := make(chan struct{})
		go func() { work(); close(done) }()
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		h.KillSessions()
		<-done
	}
	for range 10 {
		session := f.session()
		change := prepareSwitch(t, f, session, lone("eng", next))
		cut(func() { _, _ = session.Switch(t.Context(), change) })
		cut(func() { _ = h.Guard() })

		session = f.session()
		prepareSwitch(t, f, session, lone("eng", next))
		_, err := session.Settle(t.Context())
		require.NoError(t, err)
		session.Close()
		require.Equal(t, before, f.workspace("eng", "eng"))
	}
}

func upgraded(r *release.Release) *release.Release {
	r.Runtime.OpenClawVersion = "2026.10.1"
	return r
}

func TestLockKeepsControllersApartAndDiesWithItsHolder(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", files{"SOUL.md": "one"}))
	holder := f.session()
	locked, _, err := holder.Lock(t.Context(), "the other one", time.Minute)
	require.NoError(t, err)
	require.True(t, locked)
	next := lone("eng", files{"SOUL.md": "two"})

	f.Patience.Lock = 100 * time.Millisecond
	assert.Contains(t, f.fail(reconcile.Failed, next).Failure.What, "locked by the other one")
	assert.Equal(t, "one", f.read("SOUL.md"))

	f.Patience.Lock = 0
	run := reconcile.Run{
		IsTip: func(context.Context) (bool, error) { return false, nil },
		Progress: func(h reconcile.HostReport) {
			if h.Step == "waiting for the other one" {
				holder.Close()
			}
		},
	}
	_, err = f.Apply(t.Context(), setOf(next), run)
	require.ErrorIs(t, err, reconcile.ErrTipMoved, "whoever held the lock may have deployed a later commit")
	assert.Equal(t, reconcile.Updated, f.apply(next)[0].Outcome)
}

func TestApplyKilledAtEachStepEndsWithOneMachine(t *testing.T) {
	f := newFleet(t)
	want := lone("eng", files{"SOUL.md": "soul"})
	killedAt := map[string]bool{}
	for done := false; !done; {
		ctx, kill := context.WithCancel(t.Context())
		report, err := f.Apply(ctx, setOf(want), reconcile.Run{Progress: func(h reconcile.HostReport) {
			if h.Step != "" && !killedAt[h.Step] && ctx.Err() == nil {
				killedAt[h.Step] = true
				kill()
			}
		}})
		if done = ctx.Err() == nil; done {
			require.NoError(t, err)
			require.Nil(t, report.Hosts[0].Failure)
		}
		kill()
	}
	assert.GreaterOrEqual(t, len(killedAt), 7)
	assert.Len(t, f.cloud.API.Servers(), 1)
	assert.Len(t, f.cloud.API.Volumes(), 1)
	assert.Equal(t, reconcile.StateCurrent, f.status(want)[0].State)
}

func TestCreateWhoseReplyIsLostIsAdopted(t *testing.T) {
	f := newFleet(t)
	f.cloud.API.Inject(fakehetzner.Fault{Route: "POST /volumes", DropReply: true})
	f.cloud.API.Inject(fakehetzner.Fault{Route: "POST /servers", DropReply: true})

	assert.Equal(t, reconcile.Created, f.apply(lone("eng", nil))[0].Outcome)

	assert.Zero(t, f.cloud.API.ClearFaults())
	assert.Len(t, f.cloud.API.Servers(), 1)
	assert.Len(t, f.cloud.API.Volumes(), 1)
}

func TestNamesakeOfAnotherFleetStaysUntouched(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", files{"SOUL.md": "theirs"}))
	writes := len(f.cloud.API.Writes())

	other := setOf(lone("eng", files{"SOUL.md": "ours"}))
	other.FleetID = "07he2"
	report, err := f.Apply(t.Context(), other, reconcile.Run{})

	require.NoError(t, err)
	require.NotNil(t, report.Hosts[0].Failure)
	assert.Contains(t, report.Hosts[0].Failure.What, "test-eng")
	assert.Len(t, f.cloud.API.Writes(), writes)
	assert.Equal(t, "theirs", f.read("SOUL.md"))
}

func TestBootKeyIsReplacedAndThenRefused(t *testing.T) {
	f := newFleet(t)
	want := lone("eng", nil)
	keyFile := f.host("eng").Path("/etc/ssh/ssh_host_ed25519_key")
	var bootKey []byte
	f.cloud.API.Inject(fakehetzner.Fault{Route: "PUT /servers/{id}", Code: "forbidden"})
	report, err := f.Apply(t.Context(), setOf(want), reconcile.Run{Progress: func(h reconcile.HostReport) {
		if h.Step == "waiting for the machine to boot" {
			bootKey, _ = os.ReadFile(keyFile)
		}
	}})
	require.NoError(t, err)
	require.True(t, report.Failed())
	require.NotEmpty(t, bootKey)
	assert.Empty(t, f.host("eng").Launches(), "no agent starts while the boot key is still accepted")
	f.apply(want)

	require.NoError(t, os.WriteFile(keyFile, bootKey, 0o600))
	assert.Contains(t, f.fail(reconcile.Failed, want).Failure.What, "does not hold this host's key")
}
