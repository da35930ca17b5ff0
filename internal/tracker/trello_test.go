package tracker_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	faketrello "github.com/clawup/clawup/internal/fake/trello"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/trello"
)

func startTrello(t *testing.T, lists ...string) (*faketrello.Server, tracker.Tracker) {
	s := faketrello.Start(lists...)
	t.Cleanup(s.Close)
	return s, must(trello.New(trello.Config{URL: s.URL, Board: faketrello.Board, Key: faketrello.Key, Token: s.AddMember("ada", "admin")}))
}

func TestTrello_RegistersItsWebhookOnce(t *testing.T) {
	s, board := startTrello(t, "To Do")
	mux := http.NewServeMux()
	mux.HandleFunc("HEAD /hook", func(http.ResponseWriter, *http.Request) {})
	app := httptest.NewServer(mux)
	defer app.Close()
	hooks := board.(tracker.Hookable)
	s.DropReplies(1)
	require.Error(t, hooks.RegisterHook(t.Context(), app.URL+"/hook"))
	require.NoError(t, hooks.RegisterHook(t.Context(), app.URL+"/hook"))
	assert.ErrorContains(t, hooks.RegisterHook(t.Context(), app.URL+"/wrong"), "did not return 200")
	assert.Equal(t, []string{app.URL + "/hook"}, s.Hooks())
}

func TestTrello_MovesToTheNearestOfAUsualState(t *testing.T) {
	for review, lists := range map[string][]string{"Doing": {"To Do", "Doing", "Closed"}, "Code Review": {"To Do", "Doing", "Code Review", "Closed"}} {
		s, board := startTrello(t, lists...)
		id := s.Open("To Do", "ada", "Cart")
		for _, move := range [][2]string{{"In Progress", "Doing"}, {"In Review", review}, {"Done", "Closed"}} {
			require.NoError(t, board.Move(t.Context(), by("", move[0]), id, move[0]))
			assert.Equal(t, move[1], read(t, board, id).State.Name)
		}
		assert.ErrorIs(t, board.Move(t.Context(), by("", "a"), id, "Cancelled"), tracker.ErrRefused)
	}
}
