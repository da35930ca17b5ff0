package reconcile_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

// writes is all that shows a write to the cloud, or to the disks or the gateway of the host eng.
func (f *fleet) writes() []any {
	h, changed := f.host("eng"), map[string]time.Time{}
	require.NoError(f.t, filepath.WalkDir(h.Path("/"), func(path string, entry fs.DirEntry, err error) error {
		require.NoError(f.t, err)
		info, err := entry.Info()
		if err == nil && path != h.Path("/run/clawup.lock") {
			changed[path] = info.ModTime()
		}
		return err
	}))
	return []any{f.cloud.API.Writes(), changed, h.Gateway.Writes(), len(h.Launches())}
}

func withSchedule(r *release.Release, key, cron string) *release.Release {
	r.Schedules = append(r.Schedules, release.Schedule{Key: key, Agent: r.Agents[0].Name, Cron: cron, Timezone: "UTC", Message: "Look."})
	return r
}

func TestSecondApplyWritesNothing(t *testing.T) {
	f := newFleet(t)
	want := withSchedule(withEnv(lone("eng", files{"SOUL.md": "soul", "BOOTSTRAP.md": "hello"}), "A", "b"), "clawup:a", "0 9 * * *")
	assert.Equal(t, reconcile.Created, f.apply(want)[0].Outcome)
	before := f.writes()

	assert.Equal(t, reconcile.Unchanged, f.apply(want)[0].Outcome)
	f.status(want)
	_, _, err := f.Live(t.Context(), setOf(want))
	require.NoError(t, err)

	assert.Equal(t, before, f.writes())
}

func TestSkillsModelAndSecretChangeInPlace(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", nil))
	cloudWrites := f.cloud.API.Writes()
	skills := files{}
	for i := range 10 {
		skills[fmt.Sprintf("skills/s%d/SKILL.md", i)] = strings.Repeat(fmt.Sprint(i), 100_000)
	}
	want := withModel(lone("eng", skills), "other")
	f.secrets["MODEL_KEY"] = "second-model-key"

	report := f.apply(want)[0]

	assert.Equal(t, reconcile.Updated, report.Outcome)
	assert.Equal(t, cloudWrites, f.cloud.API.Writes(), "the server, and so its user data, is the same")
	assert.Len(t, f.host("eng").Launches(), 1)
	config, secrets := f.host("eng").Gateway.Live()
	assert.Equal(t, string(want.Config), string(config))
	assert.Contains(t, string(secrets), "second-model-key")
	assert.Equal(t, skills, f.workspace("eng", "eng"))
}

func TestBadReleaseDoesNotStay(t *testing.T) {
	t.Parallel()
	isBad := func(config []byte) bool { return bytes.Contains(config, []byte("scripted/bad")) }
	reject := func(config []byte) error {
		if isBad(config) {
			return errors.New("unknown model")
		}
		return nil
	}
	bad := func() *release.Release { return withModel(lone("eng", files{"SOUL.md": "bad"}), "bad") }
	for name, c := range map[string]struct {
		faults   fakehost.Faults
		release  *release.Release
		outcome  reconcile.Outcome
		what     string
		launches int
	}{
		"an install step fails":  {fakehost.Faults{FailInstall: true}, upgraded(bad()), reconcile.Failed, "npm could not install OpenClaw 2026.10.1", 1},
		"a download is corrupt":  {fakehost.Faults{CorruptDownload: true}, upgraded(bad()), reconcile.Failed, "does not match its checksum", 1},
		"the check rejects it":   {fakehost.Faults{RejectConfig: reject}, upgraded(bad()), reconcile.Failed, "unknown model", 1},
		"the old config answers": {fakehost.Faults{KeepOldConfig: true}, bad(), reconcile.RolledBack, "still answered from the old config", 1},
		"the gateway rejects it": {fakehost.Faults{}, bad(), reconcile.RolledBack, "the gateway rejected the config", 1},
		"the gateway exits": {
			fakehost.Faults{FailStart: func(l fakehost.Launch) bool { return isBad(l.Config) }},
			upgraded(bad()), reconcile.RolledBack, "exited with status 78", 3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			good := lone("eng", files{"SOUL.md": "good"})
			f.apply(good)
			h := f.host("eng")
			h.SetFaults(c.faults)
			if c.faults.KeepOldConfig {
				f.Patience.Reload = 3 * time.Second
			} else if name == "the gateway rejects it" {
				h.Gateway.RejectConfig(reject)
			}

			failure := f.fail(c.outcome, c.release).Failure

			assert.Contains(t, failure.What, c.what)
			assert.Contains(t, failure.Running, "The previous release (commit c000001)")
			assert.Len(t, h.Launches(), c.launches)
			assert.Equal(t, files{"SOUL.md": "good"}, f.workspace("eng", "eng"))
			status := f.status(good)[0]
			assert.Equal(t, reconcile.StateCurrent, status.State)
			assert.True(t, status.Healthy, status.Problem)
		})
	}
}

func TestSlowStartIsNoFailure(t *testing.T) {
	f := newFleet(t)
	f.Patience.Reload = 2 * time.Second
	f.host("eng").SetFaults(fakehost.Faults{StartDelay: 3 * time.Second})
	f.apply(lone("eng", nil))
	assert.True(t, f.host("eng").Gateway.Running())
}

func TestGatewayThatIsDownIsStarted(t *testing.T) {
	f := newFleet(t)
	want := lone("eng", nil)
	f.apply(want)
	f.host("eng").Crash()
	assert.False(t, f.status(want)[0].Healthy)

	assert.True(t, f.apply(want)[0].Restarted)
	assert.True(t, f.status(want)[0].Healthy)
}

func TestOneHostFailsAndTheOtherIsWhole(t *testing.T) {
	f := newFleet(t)
	f.host("eng").SetFaults(fakehost.Faults{FailStart: func(fakehost.Launch) bool { return true }})
	want := []*release.Release{lone("eng", files{"BOOTSTRAP.md": "hello"}), lone("pm", files{"SOUL.md": "pm"})}

	hosts := f.try(want...)

	assert.Equal(t, []reconcile.Outcome{reconcile.Failed, reconcile.Created}, []reconcile.Outcome{hosts[0].Outcome, hosts[1].Outcome})
	assert.Contains(t, hosts[0].Failure.Running, "Nothing")
	assert.Contains(t, hosts[0].Failure.Detail, "Gateway failed to start")
	f.host("eng").SetFaults(fakehost.Faults{})
	hosts = f.apply(want...)
	assert.Equal(t, []reconcile.Outcome{reconcile.Created, reconcile.Unchanged}, []reconcile.Outcome{hosts[0].Outcome, hosts[1].Outcome})
	assert.Equal(t, "hello", f.read("BOOTSTRAP.md"))
}

func TestSecretsReachTheGatewayAndNothingElse(t *testing.T) {
	f := newFleet(t)
	var told bytes.Buffer
	f.Log = slog.New(slog.NewTextHandler(&told, &slog.HandlerOptions{Level: slog.LevelDebug}))
	h := f.host("eng")
	trace := h.Trace()
	odd := "hush-hush \"a\" 'b' $HOME `c` \\n %h #\r\n\té=\n"
	f.secrets = map[string]string{"MODEL_KEY": "hush-hush-model", "TOKEN": odd}
	build := func(model string) *release.Release {
		r := withEnv(withEnv(withModel(lone("eng", nil), model), "PLAIN", "hush-hush-env"), "ROOT", "/elsewhere")
		r.Secrets = append(r.Secrets, release.Secret{ID: "token", Name: "TOKEN", Env: "GH_TOKEN"},
			release.Secret{ID: "literal", Literal: "hush-hush-literal"}, release.Secret{ID: "spare", Name: "SPARE", Env: "SPARE", Optional: true})
		return r
	}
	reports := f.apply(build("main"))
	h.SetFaults(fakehost.Faults{RejectConfig: func([]byte) error { return errors.New("cannot use hush-hush-model") }})
	reports = append(reports, f.fail(reconcile.Failed, build("other")))

	env := h.Launches()[0].Env
	assert.Equal(t, []string{odd, "hush-hush-env", "/elsewhere"}, []string{env["GH_TOKEN"], env["PLAIN"], env["ROOT"]})
	assert.NotContains(t, env, "SPARE")
	_, file := h.Gateway.Live()
	var secrets map[string]string
	require.NoError(t, json.Unmarshal(file, &secrets))
	token := f.Keys.GatewayToken("eng")
	assert.Equal(t, map[string]string{"model": "hush-hush-model", "token": odd, "literal": "hush-hush-literal", "gatewayToken": token}, secrets)

	require.NoError(t, json.NewEncoder(&told).Encode([]any{reports, f.status(build("main"))}))
	f.apply(lone("pm", nil))
	require.NoError(t, filepath.WalkDir(h.Path("/var/lib/clawup"), func(path string, _ fs.DirEntry, err error) error {
		told.WriteString(contentOf(t, path))
		return err
	}))
	commands, err := os.ReadFile(trace)
	require.NoError(t, err)
	require.Contains(t, string(commands), "tar -x")
	// The stand-in's own rejection passes through a variable of the script.
	told.WriteString(strings.ReplaceAll(string(commands), "cannot use hush-hush-model", ""))
	assert.NotContains(t, told.String(), "hush-hush")
	assert.NotContains(t, told.String(), token)
}

func TestSchedulesFollowTheReleaseAndLeaveOthersAlone(t *testing.T) {
	f := newFleet(t)
	f.apply(withSchedule(withSchedule(lone("eng", nil), "clawup:a", "0 9 * * *"), "clawup:b", "0 9 * * *"))
	client, err := gateway.Connect(t.Context(), f.session().DialGateway, f.Keys.GatewayToken("eng"))
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, client.AddJob(t.Context(), gateway.Job{Key: "mine", Agent: "eng", Cron: "0 7 * * *", Message: "Mine."}))

	refused := withSchedule(lone("eng", nil), "clawup:b", "0 10 * * *")
	refused.Schedules[0].Agent = "nobody"
	for range 2 {
		assert.Contains(t, f.fail(reconcile.Failed, refused).Failure.What, "schedules")
	}
	f.apply(withSchedule(lone("eng", nil), "clawup:b", "0 10 * * *"))

	jobs, err := client.Jobs(t.Context())
	require.NoError(t, err)
	crons := map[string]string{}
	for _, job := range jobs {
		crons[job.Key] = job.Cron
	}
	assert.Equal(t, map[string]string{"clawup:b": "0 10 * * *", "mine": "0 7 * * *", "heartbeat:eng": ""}, crons)
}

func TestNothingIsBoughtForASetThatCannotBeApplied(t *testing.T) {
	f := newFleet(t)
	needy := lone("eng", nil)
	needy.Secrets = append(needy.Secrets, release.Secret{ID: "b", Name: "B_KEY"}, release.Secret{ID: "a", Name: "A_KEY"})
	for message, set := range map[string]*release.Set{
		"no value for A_KEY, B_KEY": setOf(needy, lone("pm", nil)),
		"no agent":                  setOf(),
		"no id":                     {Stack: "test", Releases: []*release.Release{lone("pm", nil)}},
	} {
		_, err := f.Apply(t.Context(), set, reconcile.Run{})
		assert.ErrorContains(t, err, message)
	}
	f.cloud.API.SetStock("fsn1", "cx23", false)
	for message, r := range map[string]*release.Release{
		"cx23":                 lone("eng", nil),
		"cannot be a path":     lone("eng", files{"../x": ""}),
		"cannot be a variable": withEnv(lone("eng", nil), "A", "\x00"),
		"memory folder":        lone("eng", files{"memory": ""}),
	} {
		assert.Contains(t, f.fail(reconcile.Failed, r).Failure.What, message)
	}
	assert.Empty(t, f.cloud.API.Writes())
}

func BenchmarkWorkspaceEdit(b *testing.B) {
	for _, hosts := range []int{1, 50} {
		b.Run(fmt.Sprint(hosts, " stand-in hosts"), func(b *testing.B) {
			f := newFleet(b)
			edit := func(soul string) {
				var releases []*release.Release
				for i := range hosts {
					releases = append(releases, lone(fmt.Sprint("agent", i), files{"SOUL.md": soul}))
				}
				f.apply(releases...)
			}
			edit("")
			for i := 0; b.Loop(); i++ {
				edit(fmt.Sprint(i))
			}
		})
	}
}
