package tracker_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"

	fakelinear "github.com/clawup/clawup/internal/fake/linear"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/linear"
)

var linearSchema = sync.OnceValue(func() *ast.Schema {
	shared := os.Getenv("CLAWUP_TEST_SHARED")
	if shared == "" {
		return nil
	}
	return must(gqlparser.LoadSchema(&ast.Source{Input: string(must(os.ReadFile(filepath.Join(shared, "specs/linear-schema.graphql"))))}))
})

func checkSchema(t *testing.T, requests []fakelinear.Request) {
	if linearSchema() == nil {
		t.Log("the queries are not checked against the schema: CLAWUP_TEST_SHARED is not set")
		return
	}
	for _, sent := range requests {
		query, faults := gqlparser.LoadQueryWithRules(linearSchema(), sent.Query, nil)
		require.Empty(t, faults, sent.Query)
		_, err := validator.VariableValues(linearSchema(), query.Operations[0], sent.Variables)
		assert.NoError(t, err, sent.Query)
	}
}

func TestLinear_KeepsToItsTeamOrProject(t *testing.T) {
	s := startLinear(t)
	agents := map[string]string{"eng": s.AddUser("titus")}
	on := func(team, project string) tracker.Tracker {
		return must(linear.New(linear.Config{URL: s.URL, Team: team, Project: project, Agents: agents}))
	}
	inTeam, elsewhere, shop := s.Open("ENG", "titus", "Cart"), s.Open("OPS", "titus", "Payroll"), on("", "shop")
	inProject := must(shop.Create(t.Context(), by("", "a"), tracker.Draft{Title: "Prices"}))
	require.NoError(t, shop.Assign(t.Context(), by("", "a"), inProject, tracker.Assignee{Agent: "eng"}))
	assert.Empty(t, read(t, shop, inProject).Labels, "an agent keeps its user when that serves all")

	_, ids := list(t, shop, "")
	assert.Equal(t, []string{inProject}, ids)
	_, ids = list(t, on("ENG", ""), "")
	assert.ElementsMatch(t, []string{inTeam, inProject}, ids)
	assert.ErrorIs(t, shop.Move(t.Context(), by("", "a"), inTeam, "Done"), tracker.ErrNotFound)
	assert.ErrorIs(t, on("ENG", "").Move(t.Context(), by("", "a"), elsewhere, "Done"), tracker.ErrNotFound)
	for _, wrong := range []tracker.Tracker{on("EGN", ""), on("OPS", "Shop")} {
		_, err := wrong.List(t.Context(), "")
		assert.ErrorIs(t, err, tracker.ErrRefused)
	}
}

func TestLinear_MakesNoCallUntilItsLimitResets(t *testing.T) {
	s, reset := startLinear(t), time.Now().Add(20*time.Minute)
	board := must(linear.New(linear.Config{URL: s.URL, Team: "ENG", Token: s.AddUser("ada")}))
	s.Limit(reset)
	for range 2 {
		var limit *tracker.RateLimitError
		_, err := board.List(t.Context(), "")
		require.ErrorAs(t, err, &limit)
		assert.WithinDuration(t, reset, limit.Until, time.Minute)
	}
	assert.Len(t, s.Requests(), 1)
}

func TestLinear_AUserThatIsSharedAssignsNoAgent(t *testing.T) {
	s := startLinear(t)
	key := s.AddUser("ada")
	board := must(linear.New(linear.Config{URL: s.URL, Team: "ENG", Token: key, Agents: map[string]string{"eng": key}}))
	id := s.Open("ENG", "ada", "Mine")
	require.NoError(t, board.Assign(t.Context(), by("", "a"), id, tracker.Assignee{Person: "ada@example.com"}))
	assert.Equal(t, tracker.Assignee{Person: "ada"}, read(t, board, id).Assignee)
}

func TestLinear_AnAgentHasOnlyTheTicketsOfItsTeams(t *testing.T) {
	s := startLinear(t)
	const ops = "00000000-0000-4000-8000-000000000018"
	board := must(linear.New(linear.Config{URL: s.URL, Team: "ENG", Token: s.AddUser("ada"), Teams: map[string][]string{"pm": {ops}, "eng": {"eng"}}}))
	pms, stray := s.Open("OPS", "ada", "Payroll", "agent:pm"), s.Open("OPS", "ada", "Desks", "agent:eng")
	changes, _ := list(t, board, "")
	got := map[string]tracker.Assignee{}
	for _, ticket := range changes.Tickets {
		got[ticket.ID] = ticket.Assignee
	}
	assert.Equal(t, map[string]tracker.Assignee{pms: {Agent: "pm"}, stray: {Person: "eng"}}, got)
	assert.ErrorContains(t, board.Assign(t.Context(), by("", "a"), pms, tracker.Assignee{Agent: "eng"}), "eng takes no tickets of the team OPS")
	assert.Contains(t, read(t, board, must(board.Create(t.Context(), by("", "a"), tracker.Draft{Title: "Cart"}))).Key, "ENG-")

	must(board.Create(t.Context(), by("", "b"), tracker.Draft{Title: "Tax", Parent: pms}))
	parent := read(t, board, pms)
	assert.Equal(t, []string{"OPS", ops}, parent.Team)
	assert.WithinDuration(t, time.Now(), parent.Updated, time.Minute)
	require.Len(t, parent.Children, 1)
	assert.Equal(t, []any{"Tax", true}, []any{parent.Children[0].Title, parent.Children[0].Author.CanWrite})
}

func TestLinear_WithNoTeamNamedTakesTheOnlyOne(t *testing.T) {
	s := startLinear(t)
	board := must(linear.New(linear.Config{URL: s.URL, Token: s.AddUser("ada")}))
	_, err := board.List(t.Context(), "")
	assert.ErrorContains(t, err, "this account sees: ENG, OPS")

	s.RemoveTeam("OPS")
	id := must(board.Create(t.Context(), by("", "a"), tracker.Draft{Title: "Cart"}))
	_, ids := list(t, board, "")
	assert.Equal(t, []string{id}, ids)
}

func TestLinear_TheNextAgentsKeyServesAllWhenTheFirstIsRevoked(t *testing.T) {
	s := startLinear(t)
	keys := map[string]string{"eng": s.AddUser("titus"), "pm": s.AddUser("juno")}
	board := must(linear.New(linear.Config{URL: s.URL, Team: "ENG", Agents: keys}))
	id := s.Open("ENG", "juno", "Cart")
	require.NoError(t, board.Assign(t.Context(), by("pm", "a"), id, tracker.Assignee{Agent: "eng"}))
	s.Revoke(keys["eng"])
	assert.Empty(t, must(board.Lockouts(t.Context(), false)))
	assert.Len(t, must(board.Lockouts(t.Context(), true)), 1)
	assert.Equal(t, "eng", read(t, board, id).Assignee.Agent)

	s.Revoke(keys["pm"])
	_, err := board.Lockouts(t.Context(), true)
	assert.ErrorIs(t, err, tracker.ErrRefused)
}
