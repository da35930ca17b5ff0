package fleet_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/clawhub"
	fakehub "github.com/clawup/clawup/internal/fake/clawhub"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/plan"
)

var commit1, commit2, commit3 = strings.Repeat("1", 40), strings.Repeat("2", 40), strings.Repeat("3", 40)

// upstream is a remote repo, by ref. Each commit has the same identity, with its own id as the soul.
type upstream map[string]string

func (u upstream) Resolve(_ context.Context, _, version string) (fs.FS, string, error) {
	commit := u[version]
	if version == commit1 || version == commit2 || version == commit3 {
		commit = version
	}
	if commit == "" {
		return nil, "", errors.New("unknown revision")
	}
	skills := "skills: [clawhub:weather, clawhub:@Acme/notes, clawhub:acme/exact@3.0.0]"
	return small.With("eng/SOUL.md", commit).Replace("eng/identity.yaml", "skills: []", skills).FS(), commit, nil
}

type locking struct {
	*testing.T
	repo   fakefleet.Repo
	remote upstream
	hub    *fakehub.Server
}

func newLocking(t *testing.T) *locking {
	l := &locking{T: t, remote: upstream{"v1": commit1, "": commit2}, hub: fakehub.Start()}
	t.Cleanup(l.hub.Close)
	l.hub.Publish("acme", "notes", "1.10")
	l.hub.Publish("other", "notes", "9.0.0")
	l.hub.Publish("sky", "weather", "2.0.0")
	l.repo = fakefleet.Repo{manifest: fakefleet.Header + `agents:
  - {name: a, identity: "https://example.com/a/b#eng", identityVersion: v1}
  - {name: b, identity: "https://example.com/a/b#eng"}
  - {name: c, identity: "https://example.com/a/b#eng", identityVersion: "` + commit3 + `"}
`}
	return l
}

func (l *locking) tree() fleet.Tree { return fleet.Tree{FS: l.repo.FS(), Remotes: l.remote} }

func (l *locking) try(update bool) ([]string, error) {
	lock, problems := fleet.Relock(l.Context(), l.tree(), clawhub.New(func(string) string { return l.hub.URL }), update)
	if problems.Failed() {
		return nil, problems.Err()
	}
	l.repo = l.repo.With(lock.Path, string(lock.Data))
	return lock.Changes, nil
}

func (l *locking) lock(update bool) []string {
	changes, err := l.try(update)
	require.NoError(l, err)
	return changes
}

func storedLock(t *testing.T) string {
	data, err := os.ReadFile("testdata/v1.lock")
	require.NoError(t, err)
	return string(data)
}

func TestLock_WritesTheStoredFormat(t *testing.T) {
	l := newLocking(t)
	assert.Len(t, l.lock(false), 4)
	assert.Equal(t, storedLock(t), l.repo[fleet.LockName])
}

func TestLock_HoldsTheFleetWhileItsSourcesMove(t *testing.T) {
	l := newLocking(t)
	l.repo[fleet.LockName] = "\uFEFF" + strings.ReplaceAll(storedLock(t), "\n", "\r\n")
	l.remote["v1"], l.remote[""] = commit3, commit3
	l.hub.Close()

	f, problems := fleet.Load(t.Context(), l.tree(), nil)
	require.NoError(t, problems.Err())
	for i, want := range []string{commit1, commit2, commit3} {
		assert.Equal(t, want, files(f.Hosts[i].Agents[0])["SOUL.md"])
		assert.Equal(t, want, fleet.Remotes(l.tree())[i].Version, "what a stranger's pull request may fetch")
	}
	for slug, want := range map[string]string{"@Acme/notes": "1.10", "weather": "2.0.0", "acme/notes@1.0.0": "1.0.0", "other/notes": ""} {
		assert.Equal(t, want, f.HubVersion(slug), slug)
	}
	assert.True(t, f.Reads(fleet.LockName))
	assert.Contains(t, f.Paths(), fleet.LockName)
	assert.Empty(t, l.lock(false))
}

func TestLock_MovesPinsOnlyOnUpdateAndAPlanShowsIt(t *testing.T) {
	l := newLocking(t)
	assert.Contains(t, new(plan.Planner).Trees(t.Context(), l.tree(), l.tree()).Unpinned, "https://example.com/a/b#eng")
	l.lock(false)
	before := l.tree()
	l.remote[""] = commit3
	l.hub.Publish("sky", "weather", "2.1.0")
	assert.Empty(t, l.lock(false))
	assert.Equal(t, []string{"identity https://example.com/a/b: 222222222222 → 333333333333", "skill weather: 2.0.0 → 2.1.0"}, l.lock(true))

	p := new(plan.Planner).Trees(t.Context(), before, l.tree())
	assert.Empty(t, p.Unpinned)
	assert.Contains(t, p.Text(), "remote source https://example.com/a/b#eng (333333333333)")

	l.repo = l.repo.Replace(manifest, "identityVersion: v1", "")
	assert.Equal(t, []string{"identity https://example.com/a/b at v1: no longer used"}, l.lock(false))
}

func TestLock_ABranchIsNoPinUntilItIsLocked(t *testing.T) {
	l := newLocking(t)
	l.repo, l.remote["main"] = l.repo.Replace(manifest, "v1", "main"), commit1
	unpinned := func() []string { return new(plan.Planner).Trees(t.Context(), l.tree(), l.tree()).Unpinned }
	assert.Contains(t, unpinned(), "https://example.com/a/b#eng at main")
	l.lock(false)
	assert.Empty(t, unpinned())
}

func TestLock_CannotOverruleACommitInTheManifest(t *testing.T) {
	l := newLocking(t)
	l.repo[fleet.LockName] = strings.Replace(storedLock(t), `"v1"`, `"`+commit3+`"`, 1)
	f, _ := fleet.Load(t.Context(), l.tree(), nil)
	assert.Equal(t, commit3, files(f.Hosts[2].Agents[0])["SOUL.md"])
}

func TestLock_RefusesAFileThatItCannotTrust(t *testing.T) {
	for _, c := range []struct{ old, text, want string }{
		{"version: 1\n", "version: 2\nskils: 1\n", "clawup.lock:2:10: a newer clawup wrote this file (format 2); upgrade clawup"},
		{commit2, "main", "clawup.lock:7:13: this is not a full commit id"},
		{`"2.0.0"`, `"--force"`, "clawup.lock:19:14: this is not one exact version"},
		{`"weather"`, `"@acme/notes"`, "clawup.lock:18:5: acme/notes is pinned twice"},
		{`identityVersion: "v1"`, "", "clawup.lock:9:5: https://example.com/a/b is pinned twice"},
	} {
		l := newLocking(t)
		l.repo[fleet.LockName] = strings.Replace(storedLock(t), c.old, c.text, 1)
		_, problems := fleet.Load(t.Context(), l.tree(), nil)
		require.ErrorContains(t, problems.Err(), c.want)
		_, err := l.try(true)
		require.EqualError(t, err, problems.Err().Error())
	}
}

func TestLock_FailsWhereASourceHasNoAnswer(t *testing.T) {
	for want, spoil := range map[string]func(*locking){
		"identity.yaml:7:10: cannot pin the skill weather: ClawHub cannot tell which": func(l *locking) { l.hub.Publish("rain", "weather", "1.0.0") },
		"has no published version": func(l *locking) { l.hub.Publish("sky", "weather", "") },
		"is not a version":         func(l *locking) { l.hub.Publish("sky", "weather", "1; reboot") },
		"asking ClawHub":           func(l *locking) { l.hub.Close() },
		"cannot fetch":             func(l *locking) { delete(l.remote, "v1") },
		"has no such skill": func(l *locking) {
			l.repo = small.Replace("eng/identity.yaml", "skills: []", "skills: [clawhub:sky/notes]")
		},
	} {
		l := newLocking(t)
		spoil(l)
		_, err := l.try(false)
		assert.ErrorContains(t, err, want)
	}
}
