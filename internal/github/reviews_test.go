package github_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/github"
)

// numbered is 30 lines, each its number unless it is replaced.
func numbered(replaced map[int]string) fake.Files {
	var text strings.Builder
	for n := 1; n <= 30; n++ {
		line, found := replaced[n]
		if !found {
			line = fmt.Sprintln(n)
		}
		text.WriteString(line)
	}
	return fake.Files{"src/list": fake.Text(text.String())}
}

// newReview has a pull request with two hunks: lines 2 to 8 become 2 to 9, and 22 to 28 become 23 to 29.
func newReview(t *testing.T) world {
	w := newWorld(t)
	w.repo.Commit("main", "Add", numbered(nil))
	w.repo.Commit("work", "Edit", numbered(map[int]string{5: "five\n@@ -1,99 +1,99 @@\n", 25: "twenty-five\n"}))
	w.pull = w.repo.OpenPull(fake.PullOptions{Head: "work", Author: "ada"})
	return w
}

func (w world) threads(t *testing.T) []github.ReviewThread {
	t.Helper()
	threads, err := w.client.ReviewThreads(t.Context(), w.pull.Number)
	require.NoError(t, err)
	return threads
}

func (w world) remark(t *testing.T, user string, lines ...int) {
	t.Helper()
	var comments []fake.LineComment
	for _, line := range lines {
		comments = append(comments, fake.LineComment{Path: "src/list", Line: line, Body: "Why?"})
	}
	_, err := w.pull.Review(user, fake.ReviewComment, "", comments...)
	require.NoError(t, err)
}

func TestPull_TellsAForkAndKeepsLabels(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	fork := w.repo.Fork("visitor")
	head := fork.Commit("idea", "Try", fake.Files{"new": fake.Text("1")})
	pull := w.repo.OpenPull(fake.PullOptions{Head: "idea", From: fork, Title: "An idea", Draft: true})
	pull.Describe("It helps.")
	pull.Label("ada", "Bug")
	for _, name := range []string{"bug", "tester: a/b#c?", "tester: a/b#c?"} {
		require.NoError(t, w.client.AddLabel(ctx, pull.Number, name))
	}
	p, err := w.client.Pull(ctx, pull.Number)
	require.NoError(t, err)
	assert.Equal(t, github.Pull{
		Number: 2, URL: w.URL + "/acme/fleet/pull/2", Title: "An idea", Body: "It helps.", Open: true, Draft: true, Author: "visitor",
		Labels: []string{"Bug", "tester: a/b#c?"}, Head: head, HeadBranch: "idea", Fork: true,
		BaseTip: w.repo.Tip("main"), BaseBranch: "main", Repo: github.Settings{DefaultBranch: "main", Private: true},
		Commits: 1, Mergeable: p.Mergeable,
	}, p)
	assert.True(t, p.HasLabel("BUG"))
	for range 2 {
		require.NoError(t, w.client.RemoveLabel(ctx, pull.Number, "tester: a/b#c?"))
	}
	assert.Equal(t, []string{"Bug"}, pull.Labels())

	p, err = w.client.Pull(ctx, w.pull.Number)
	require.NoError(t, err)
	assert.False(t, p.Fork)
}

func TestDiff_TakesTheCommentsThatGitHubTakes(t *testing.T) {
	w := newReview(t)
	w.repo.Commit("work", "More", fake.Files{"README.md": fake.Deleted(), "READ": fake.Text("one"), "logo": fake.Text("\x00"), "new": fake.Text("1")})
	diff, err := w.client.Diff(t.Context(), w.pull.Number)
	require.NoError(t, err)
	require.Len(t, diff.Files, 4)
	assert.Equal(t, []github.ChangedFile{
		{Path: "READ"},
		{Path: "logo"},
		{Path: "new", Lines: []github.LineRange{{1, 1}}},
	}, diff.Files[:3])
	assert.Equal(t, [][]github.LineRange{{{2, 8}, {22, 28}}, {{2, 9}, {23, 29}}}, [][]github.LineRange{diff.Files[3].OldLines, diff.Files[3].Lines})

	const list = "src/list"
	for c, takes := range map[github.LineComment]bool{
		{Path: list, Line: 9}: true, {Path: list, Line: 10}: false, {Path: list, Line: 9, Old: true}: false, {Path: list, Line: 22, Old: true}: true,
		{Path: list, StartLine: 2, Line: 9}: true, {Path: list, StartLine: 9, Line: 9}: true, {Path: list, StartLine: 9, Line: 23}: false,
		{Path: "logo", Line: 1}: false, {Path: "other", Line: 1}: false, {Path: "new", Line: 1}: true, {Path: "new", Line: 1, Old: true}: false,
	} {
		assert.Equal(t, takes, diff.Takes(c), c)
		_, err := w.client.PostReview(t.Context(), w.pull.Number, github.NewReview{
			Kind: "test", Commit: w.pull.Head(), State: github.StateCommented, Comments: []github.LineComment{c},
		})
		if takes {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorIs(t, err, github.ErrOutsideDiff, c)
		}
	}
	assert.Len(t, w.pull.Reviews(), 5)
}

func TestDiff_SaysWhenGitHubStopsListing(t *testing.T) {
	w, files := newWorld(t), fake.Files{}
	for i := range 3000 {
		files[fmt.Sprint("many/", i)] = fake.Text("\x00")
	}
	w.repo.Commit("edit", "Many", files)
	diff, err := w.client.Diff(t.Context(), w.pull.Number)
	require.NoError(t, err)
	assert.Equal(t, 3000, len(diff.Files))
}

func TestClosedIssues_AreThoseOfTheSameRepo(t *testing.T) {
	w := newWorld(t)
	number := w.pull.LinkIssue(w.repo, "ada", "Sum", "- adds up")
	w.pull.LinkIssue(w.NewRepo("acme/plans", fake.RepoOptions{Private: true}), "ada", "Private", "")
	w.pull.LinkIssue(w.NewRepo("other/open", fake.RepoOptions{}), "ada", "Public", "")
	seesAll := github.NewClient(w.client.Endpoints, "acme/fleet", w.repo.PersonalToken(fake.Maintainer, fake.Admin), fake.Maintainer)
	for _, client := range []*github.Client{w.client, seesAll} {
		issues, err := client.ClosedIssues(t.Context(), w.pull.Number)
		require.NoError(t, err)
		assert.Equal(t, []github.ClosedIssue{{Number: number, URL: fmt.Sprint(w.URL, "/acme/fleet/issues/", number), Author: "ada", Title: "Sum", Body: "- adds up"}}, issues)
	}
	_, err := w.client.ClosedIssues(t.Context(), 99)
	assert.ErrorIs(t, err, github.ErrGone)
}

func TestReviews_AreOwnOnlyWithMarkerAndAuthor(t *testing.T) {
	w, ctx := newReview(t), t.Context()
	first := w.pull.Head()
	w.repo.Commit("work", "More", fake.Files{"new": fake.Text("1")})
	posted, err := w.client.PostReview(ctx, w.pull.Number, github.NewReview{Kind: "test", Commit: first, State: github.StateChangesRequested, Text: "No."})
	require.NoError(t, err)
	_, err = w.pull.Review("visitor", fake.Approve, "<!-- clawup:test -->\nYes.")
	require.NoError(t, err)

	reviews, err := w.client.Reviews(ctx, w.pull.Number)
	require.NoError(t, err)
	own := reviews[0]
	assert.Equal(t, posted, own)
	assert.Equal(t, []any{"No.", github.StateChangesRequested}, []any{own.Text, own.State})
	assert.Equal(t, []any{true, false, ""}, []any{reviews[1].Marked, reviews[1].Own, reviews[1].Kind})

	for range 2 {
		require.NoError(t, w.client.DismissReview(ctx, w.pull.Number, reviews[0], "A later commit passes."))
		reviews, err = w.client.Reviews(ctx, w.pull.Number)
		require.NoError(t, err)
		assert.Equal(t, github.StateDismissed, reviews[0].State)
	}
}

func TestPostReview_NamesARefusal(t *testing.T) {
	w := newWorld(t)
	old := w.repo.Commit("mine", "Edit", fake.Files{"new": fake.Text("1")})
	pull := w.repo.OpenPull(fake.PullOptions{Head: "mine", Author: w.AppSlug + "[bot]"})
	post := func(state github.ReviewState) error {
		_, err := w.client.PostReview(t.Context(), pull.Number, github.NewReview{Kind: "test", Commit: old, State: state, Text: strings.Repeat("x", github.RoomAfter("test"))})
		return err
	}
	assert.ErrorIs(t, post(github.StateApproved), github.ErrOwnPull)
	assert.ErrorIs(t, post(github.StateChangesRequested), github.ErrOwnPull)
	assert.NoError(t, post(github.StateCommented))
	w.repo.Amend("mine", "Again", fake.Files{"new": fake.Text("2")})
	assert.ErrorIs(t, post(github.StateCommented), github.ErrStaleCommit)
}

func TestStartWorkflow_SendsDeclaredInputs(t *testing.T) {
	w := newWorld(t)
	w.repo.Commit("main", "Add", fake.Files{".github/workflows/work.yml": fake.Text("on:\n  workflow_dispatch:\n    inputs: {pull: {}}\n")})
	client := github.NewClient(w.client.Endpoints, "acme/fleet", w.repo.PersonalToken("ada", fake.Write), "ada")
	require.NoError(t, client.StartWorkflow(t.Context(), "work.yml", "main", map[string]string{"pull": "7"}))
	assert.ErrorContains(t, client.StartWorkflow(t.Context(), "work.yml", "main", map[string]string{"other": "7"}), "Unexpected inputs")
	assert.Equal(t, []fake.WorkflowStart{{File: "work.yml", Ref: "main", Inputs: map[string]string{"pull": "7"}}}, w.repo.WorkflowStarts())
}
