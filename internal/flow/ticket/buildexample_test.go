//go:build e2e || long

package ticket

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakelinear "github.com/clawup/clawup/internal/fake/linear"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/linear"
)

// The original's example has no tasks key: its board comes from the plugin's entries, and each agent has a user of its own on Linear.
func TestBuild_TheOriginalsExampleRoutesTickets(t *testing.T) {
	t.Parallel()
	from := os.Getenv("CLAWUP_TEST_SHARED")
	if from == "" {
		t.Skip("CLAWUP_TEST_SHARED does not name the folder that holds corpus/multi-agent")
	}
	// The hosts are deployed with plain identities, which takes less time.
	plain := teamFiles().With("clawup.yaml", "stackName: team-a\nprovider: hetzner\nregion: ash\ninstanceType: cpx41\nownerName: Owner\n"+
		"agents: [{identity: ./pm}, {identity: ./eng}, {identity: ./tester}]\n")
	var s site
	defer s.close()
	require.NoError(t, s.deploy(plain))
	w := withGitHub(rigAt(t, &s))
	for _, agent := range []string{pm, eng, tester} {
		s.cloud.Host("team-a-" + agent + "-ash").Gateway.Answer(w.answer)
	}

	// It gets only its secrets, and a way to its hosts that needs no tailnet.
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(from, "corpus", "multi-agent"))))
	manifest, err := os.ReadFile(filepath.Join(dir, "clawup.yaml"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "clawup.yaml"), append(manifest, "\nnetwork: public\n"...), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, secret.FileName), []byte(s.files[secret.FileName]), 0o644))
	board := fakelinear.Start("AGE")
	defer board.Close()
	keys := map[string]string{"PM_LINEAR_API_KEY": board.AddUser("juno"), "ENG_LINEAR_API_KEY": board.AddUser("titus"), "TESTER_LINEAR_API_KEY": board.AddUser("scout")}
	s.config.Getenv = func(name string) string { return map[string]string{"LINEAR_API_URL": board.URL}[name] }
	s.config.Fallback = func(name string) (string, error) {
		if strings.HasSuffix(name, "_LINEAR_API_KEY") || name == "LINEAR_API_KEY" {
			return keys[name], nil
		}
		return "planted-" + name, nil
	}
	w.config.Open = func(ctx context.Context, _ string) (*controller.Fleet, error) {
		return s.config.Open(ctx, fleet.Tree{FS: os.DirFS(dir)}, "")
	}
	w.config.Board = func(ctx context.Context, _ string, f *controller.Fleet) (tracker.Tracker, error) {
		return f.Board(ctx, controller.BoardAccess{})
	}
	w.restart()
	opened, err := w.config.Open(t.Context(), "")
	require.NoError(t, err)
	w.repo = w.hub.NewRepo(opened.Files.Work.Repos[0].Name, fakegithub.RepoOptions{Private: true})
	opened.Close()
	w.ada, err = linear.New(linear.Config{URL: board.URL, Team: "AGE", Token: board.AddUser("ada"), Agents: map[string]string{
		pm: keys["PM_LINEAR_API_KEY"], eng: keys["ENG_LINEAR_API_KEY"], tester: keys["TESTER_LINEAR_API_KEY"],
	}})
	require.NoError(t, err)

	wish := board.Open("AGE", "ada", shop.Wish)
	require.NoError(t, w.ada.Assign(t.Context(), byAda(), wish, tracker.Assignee{Person: "juno"}))
	w.story(wish)
	assert.Equal(t, "pm-queue-handler", w.turns(pm)[0].Skill())
	assert.Equal(t, "eng-queue-handler", w.turns(eng)[0].Skill())
}

func TestBuild_OnTheProviderLocalOnlyWithoutChecks(t *testing.T) {
	for entry, says := range map[string]string{
		"    allow: [shell, files]\nwork: {repos: [acme/shop], checks: [make]}\n": "remove `work.setup` and `work.checks`",
		"work: {repos: [acme/shop]}\n":                                            "allow: [shell, files]",
		"    allow: [shell, files]\nwork: {repos: [acme/shop]}\n":                 "",
	} {
		repo := fakefleet.Small().With("clawup.yaml", "stackName: team\nprovider: local\nownerName: Owner\nagents:\n  - identity: ./eng\n"+entry)
		files, releases, problems := release.Load(t.Context(), fleet.Tree{FS: repo.FS()}, nil)
		require.False(t, problems.Failed(), problems.String())
		w := withGitHub(&rig{t: t})
		tip := w.hub.NewRepo("acme/shop", fakegithub.RepoOptions{}).Commit("main", "Start", fakegithub.Files{"price": fakegithub.Text("1\n")})
		o := &office{flow: w.flow, log: slog.New(slog.DiscardHandler), fleet: &controller.Fleet{Files: files}, runs: &run.Runner{Fleet: files, Releases: releases}}

		start, err := (&post{office: o, agent: files.AllAgents()[0]}).beginBuild(t.Context(), &queue.Item{Key: "T-1"}, tracker.Thread{})
		require.NoError(t, err)
		assert.Contains(t, start.Fault, says)
		assert.Equal(t, says == "", start.Fault == "" && start.Head == tip, "%+v", start)
	}
}
