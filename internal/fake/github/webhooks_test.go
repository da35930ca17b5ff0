package github_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	sdk "github.com/google/go-github/v62/github"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/github"
)

// listen returns a func that takes the webhooks that have arrived, verified and parsed by GitHub's SDK.
func (s *site) listen() func() []any {
	arrived := make(chan any, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		payload, err := sdk.ValidatePayload(r, []byte(s.WebhookSecret))
		assert.NoError(s, err)
		event, err := sdk.ParseWebHook(sdk.WebHookType(r), payload)
		assert.NoError(s, err)
		arrived <- event
	}))
	s.Cleanup(receiver.Close)
	s.SendWebhooksTo(receiver.URL)
	return func() (events []any) {
		for len(arrived) > 0 {
			events = append(events, <-arrived)
		}
		return events
	}
}

func TestWebhooks_TellOfAForcePushAndAMergeThroughTheQueue(t *testing.T) {
	s := newSite(t)
	take := s.listen()

	before, after := s.pull.Head(), s.repo.Amend("feature", "again", file("new", "1"))
	events := take()
	require.Len(t, events, 2)
	assert.True(t, events[0].(*sdk.PushEvent).GetForced())
	moved := events[1].(*sdk.PullRequestEvent)
	assert.Equal(t, []string{"synchronize", before, after}, []string{moved.GetAction(), moved.GetBefore(), *moved.PullRequest.Head.SHA})
	assert.Equal(t, s.repo.InstallationID, moved.GetInstallation().GetID())

	group, err := s.pull.Enqueue()
	require.NoError(t, err)
	events = take()
	require.Len(t, events, 2)
	asked := events[1].(*sdk.MergeGroupEvent).GetMergeGroup()
	assert.Equal(t, github.MergeGroup{Ref: asked.GetHeadRef(), Head: asked.GetHeadSHA(), Base: asked.GetBaseSHA()}, group)
	assert.Equal(t, group.Head, s.repo.Tip(group.Ref))

	merged, err := s.pull.Merge()
	require.NoError(t, err)
	assert.Equal(t, group.Head, merged)
	events = take()
	require.Len(t, events, 3)
	closed := events[0].(*sdk.PullRequestEvent).GetPullRequest()
	assert.Equal(t, []any{true, merged}, []any{closed.GetMerged(), closed.GetMergeCommitSHA()})
	assert.True(t, events[1].(*sdk.PushEvent).GetDeleted())
	assert.Equal(t, merged, events[2].(*sdk.PushEvent).GetAfter())
}

func TestWebhooks_CanBeHeldReorderedAndDoubled(t *testing.T) {
	s := newSite(t)
	take := s.listen()
	s.Hold()
	a, b := s.repo.Commit("main", "a", file("a", "")), s.repo.Commit("main", "b", file("b", ""))
	held := s.TakeHeld()
	c := s.repo.Commit("main", "c", file("c", ""))
	assert.Empty(t, take())

	require.NoError(t, s.Deliver(held[1], held[0], held[0]))
	require.NoError(t, s.Release())
	d := s.repo.Commit("main", "d", file("d", ""))
	var order []string
	for _, event := range take() {
		order = append(order, event.(*sdk.PushEvent).GetAfter())
	}
	assert.Equal(t, []string{b, a, a, c, d}, order)
}

// Fields that GitHub sends, but that none of its examples shows.
var unexampled = []string{"pull_request.changes", "issue_comment.issue.pull_request", "merge_group.merge_group"}

func TestWebhooks_HaveTheShapeOfGitHubsExamples(t *testing.T) {
	shared := os.Getenv("CLAWUP_TEST_SHARED")
	if shared == "" {
		t.Skip("CLAWUP_TEST_SHARED is not set")
	}
	s := newSite(t)
	s.repo.Commit("feature", "more", file("new", "1"))
	s.pull.Comment("visitor", "hello")
	s.repo.Rerequest(got(s.api.Checks.CreateCheckRun(t.Context(), owner, name, sdk.CreateCheckRunOptions{
		Name: "plan", HeadSHA: s.pull.Head(), Conclusion: new("success"), Output: &sdk.CheckRunOutput{Title: new("t"), Summary: new("s")},
	})).GetID())
	s.pull.Close()
	s.pull.Reopen()
	s.repo.ForcePush("other", "main")
	s.pull.Retarget("other")
	_, err := s.pull.Enqueue()
	require.NoError(t, err)
	_, err = s.pull.Merge()
	require.NoError(t, err)

	seen := map[string]bool{}
	for _, d := range s.Deliveries() {
		seen[d.Event] = true
		pattern := d.Event + ".*json"
		if d.Event == "merge_group" { // it has no example, but the same envelope
			pattern = "check_suite.*json"
		}
		names, err := filepath.Glob(filepath.Join(shared, "specs/github-webhooks", pattern))
		require.NoError(t, err)
		var examples []any
		for _, name := range names {
			data, err := os.ReadFile(name)
			require.NoError(t, err)
			examples = append(examples, decode(t, data))
		}
		assertShape(t, d.Event, decode(t, d.Body), examples)
	}
	assert.Equal(t, []string{"check_run", "issue_comment", "merge_group", "pull_request", "push"}, slices.Sorted(maps.Keys(seen)))
}

func decode(t *testing.T, data []byte) (value any) {
	require.NoError(t, json.Unmarshal(data, &value))
	return value
}

// assertShape checks that the examples have the field, with its type wherever neither side is null.
func assertShape(t *testing.T, path string, sent any, examples []any) {
	if slices.Contains(unexampled, path) || !assert.NotEmpty(t, examples, "GitHub sends no %s", path) || sent == nil {
		return
	}
	for _, example := range examples {
		if example != nil {
			assert.IsType(t, example, sent, path)
		}
	}
	fields, _ := sent.(map[string]any)
	for key, value := range fields {
		var below []any
		for _, example := range examples {
			object, _ := example.(map[string]any)
			if field, found := object[key]; found {
				below = append(below, field)
			}
		}
		assertShape(t, path+"."+key, value, below)
	}
}
