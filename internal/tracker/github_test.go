package tracker_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/tracker"
	issues "github.com/clawup/clawup/internal/tracker/github"
)

func TestGitHub_WhatTheBotWroteWithNoMarkStartsNoAgent(t *testing.T) {
	h := startGitHub(t)
	all, board := h.ServeIssues(), must(issues.New(h.client, nil))
	for _, text := range []string{"A host is down.", "@eng it still is."} {
		require.NoError(t, h.client.AddToIssue(t.Context(), "alerts", "Alerts", text))
	}
	require.Len(t, all(), 1)
	assert.Equal(t, "@eng it still is.", all()[0].Texts[1])
	_, ids := list(t, board, "")
	got := read(t, board, ids[0])
	assert.False(t, got.Author.CanWrite || got.Comments[0].Author.CanWrite || got.Comments[0].Own)
}

func TestGitHub_ARightThatIsTakenAwayCountsAtOnce(t *testing.T) {
	h := startGitHub(t)
	h.ServeTickets().Open(h.repo, "ada", "Cart", "agent:eng", "status: needs info", "Priority: Low")
	board := must(issues.New(h.client, nil))
	changes, ids := list(t, board, "")
	ticket := changes.Tickets[0]
	assert.True(t, ticket.Author.CanWrite)
	assert.Equal(t, tracker.State{Name: "needs info", Type: tracker.Triage}, ticket.State)
	assert.Equal(t, tracker.Low, ticket.Priority)
	assert.Less(t, ticket.Priority.Rank(), tracker.NoPriority.Rank())
	h.repo.Grant("ada", fakegithub.Read)
	assert.False(t, read(t, board, ids[0]).Author.CanWrite)
}

func TestGitHub_TellsWhatIsSilentWhatItSplitAndWhoseAHandleIs(t *testing.T) {
	w := onGitHub(t)
	spoken := w.open("ada", "Cart")
	w.comment(spoken, "ada", "Go on.")
	made := must(w.Create(t.Context(), by("pm", "a"), tracker.Draft{Title: "Schema", Parent: spoken}))
	changes, _ := list(t, w, "")
	assert.Equal(t, map[string]bool{spoken: false, made: true}, changes.Silent)
	assert.Equal(t, []bool{false, true}, []bool{read(t, w, spoken).Split, read(t, w, made).Split})
	assert.Equal(t, map[string]string{"titus": "eng"}, read(t, w, spoken).Handles)
}

func TestGitHub_ReadsATicketsPartsSideBySide(t *testing.T) {
	h := startGitHub(t)
	h.ServeTickets().Open(h.repo, "ada", "Cart", "agent:eng")
	board := must(issues.New(h.client, nil))
	_, ids := list(t, board, "")
	var held []*fakegithub.Injected
	for _, part := range []string{"/permission$", "/parent$", "/blocked_by$", "/comments$"} {
		held = append(held, h.Inject(fakegithub.Fault{Path: part, Stall: true}))
	}
	go func() { // none is answered until all have come
		for _, call := range held {
			select {
			case <-call.Hit():
			case <-t.Context().Done():
			}
		}
		for _, call := range held {
			call.Clear()
		}
	}()
	assert.True(t, read(t, board, ids[0]).Author.CanWrite)
}
