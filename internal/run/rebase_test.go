package run_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/run"
)

// rebase opens a run that moves head to the tip of main.
func (w *world) rebase(id, head string) (*run.Run, run.Rebased) {
	spec := w.spec(id)
	spec.Head, spec.Base = head, w.repo.Tip("main")
	r := w.open(spec)
	rebased, err := r.Rebase(w.t.Context())
	require.NoError(w.t, err)
	return r, rebased
}

// shows returns what a command prints in a copy of the commit.
func (w *world) shows(r *run.Run, commit run.Commit, command string) string {
	report, err := r.Check(w.t.Context(), run.Checks{Commit: commit.ID, Checks: []string{command}})
	require.NoError(w.t, err)
	return report.Commands[0].Output
}

// writes makes the agent write the files in each task's data.
func (w *world) writes() (ask func(r *run.Run, step string, files map[string]string) fakegateway.Turn) {
	w.answer(func(turn fakegateway.Turn) (string, error) {
		var files map[string]string
		assert.NoError(w.t, turn.Data(&files))
		for path, text := range files {
			assert.NoError(w.t, turn.Write(path, text))
		}
		return say("done"), nil
	})
	return func(r *run.Run, step string, files map[string]string) fakegateway.Turn {
		t := task(step)
		t.Data = files
		_, err := r.Ask(w.t.Context(), t)
		require.NoError(w.t, err)
		turns := w.host.Gateway.Turns()
		return turns[len(turns)-1]
	}
}

func TestRun_MakesABranchInTwoTriesAndRebasesItThroughAConflict(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	ask := w.writes()
	spec := w.spec("new")
	spec.Head = w.base
	r := w.open(spec)
	var commit run.Commit
	for _, try := range []struct {
		step   string
		files  map[string]string
		passes bool
	}{{"one", map[string]string{"price": "4\n", "note": "x"}, false}, {"two", map[string]string{"price": "3\n"}, true}} {
		assert.Contains(t, ask(r, try.step, try.files).Message, "a new branch at "+w.base)
		var err error
		commit, err = r.Commit(ctx, draft(try.step))
		require.NoError(t, err)
		report, err := r.Check(ctx, run.Checks{Commit: commit.ID, Checks: []string{"grep 3 price && cat note"}})
		require.NoError(t, err)
		require.Equal(t, try.passes, report.Passed())
	}
	_, err := r.Rebase(ctx)
	assert.ErrorContains(t, err, "must come before")
	require.NoError(t, r.Push(ctx, run.Push{Commit: commit.ID, Branch: "ticket", Create: true}))
	require.NoError(t, r.Finish(ctx))

	head := commit.ID
	base := w.repo.Commit("main", "Go on", fakegithub.Files{
		"price": fakegithub.Text("5\n"), ".github/ci.yml": fakegithub.Text("key: " + modelKey),
	})
	r, rebased := w.rebase("rebase", head)
	assert.Equal(t, run.Rebased{Conflicts: []string{"price"}}, rebased)
	_, err = r.Commit(ctx, draft("early"))
	assert.Equal(t, &run.RefusedError{Reason: `"price" still has conflict markers`}, err)
	turn := ask(r, "look", nil)
	assert.Contains(t, turn.Message, "on top of the new base "+base)
	price, err := os.ReadFile(filepath.Join(turn.Dir(), "price"))
	require.NoError(t, err)
	assert.Equal(t, "<<<<<<< HEAD\n5\n=======\n3\n>>>>>>> "+head+"\n", string(price))
	ask(r, "rename", map[string]string{"price": "8\n", "note": string(price)})
	_, err = r.Commit(ctx, draft("renamed"))
	assert.ErrorContains(t, err, "conflict markers")
	ask(r, "resolve", map[string]string{"note": "x"})

	r, again := w.rebase("rebase", head) // another controller, which must leave the agent's work
	assert.Equal(t, rebased, again)
	commit, err = r.Commit(ctx, draft("resolved"))
	require.NoError(t, err)
	assert.Equal(t, []string{"note", "price"}, commit.Paths)
	assert.Equal(t, base+"\n8\n", w.shows(r, commit, "git log -1 --format=%P; cat price"))
	ask(r, "stray", map[string]string{".github/ci.yml": "mine"})
	_, err = r.Commit(ctx, draft("stray"))
	assert.ErrorContains(t, err, `may not change ".github/ci.yml"`)

	w.repo.Commit("ticket", "A person's", fakegithub.Files{"other": fakegithub.Text("x")})
	assert.ErrorIs(t, r.Push(ctx, run.Push{Commit: commit.ID, Branch: "ticket"}), run.ErrMoved)
	w.repo.ForcePush("ticket", head)
	require.NoError(t, r.Push(ctx, run.Push{Commit: commit.ID, Branch: "ticket"}))
	assert.Equal(t, commit.ID, w.repo.Tip("ticket"))
}

func TestRebase_KeepsPeoplesCommitsAndOutlastsItsMachine(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	base := w.repo.Commit("main", "Go on", fakegithub.Files{"other": fakegithub.Text("main\n")})
	_, rebased := w.rebase("one", w.head)
	assert.Zero(t, rebased)
	require.NoError(t, os.RemoveAll(w.host.Path("/var/cache/clawup")))

	r, _ := w.rebase("one", w.head)
	merge := draft("merge")
	merge.Email = fakegithub.Maintainer + "@users.noreply.example.com" // as with the person's own token
	commit, err := r.Commit(ctx, merge)
	require.NoError(t, err)
	assert.Equal(t, w.head+" "+base+"\n2\nmain\n", w.shows(r, commit, "git log -1 --format=%P; cat price other"))
	require.NoError(t, r.Push(ctx, run.Push{Commit: commit.ID, Branch: "fix"}))
	require.NoError(t, r.Finish(ctx))

	r, rebased = w.rebase("two", commit.ID)
	assert.True(t, rebased.Current)
	commit, err = r.Commit(ctx, draft("nothing"))
	require.NoError(t, err)
	assert.Zero(t, commit)
}

func TestRebase_SaysWhenItsCommitWentWithTheMachine(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.repo.Commit("main", "Go on", fakegithub.Files{"other": fakegithub.Text("main\n")})
	r, _ := w.rebase("one", w.head)
	commit, err := r.Commit(ctx, draft("merge"))
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(w.host.Path("/var/cache/clawup")))

	r, _ = w.rebase("one", w.head)
	assert.ErrorIs(t, r.Push(ctx, run.Push{Commit: commit.ID, Branch: "fix"}), run.ErrGone)
}
