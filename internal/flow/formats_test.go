package flow_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

func TestStoredAnswerIsRead(t *testing.T) {
	server, err := fake.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	repo := server.NewRepo("acme/shop", fake.RepoOptions{})
	repo.Commit("main", "Start", fake.Files{"a": fake.Text("1")})
	repo.Commit("edit", "Edit", fake.Files{"a": fake.Text("2")})
	pull := repo.OpenPull(fake.PullOptions{Head: "edit"})
	pull.Comment("bot", frozen.Marker(t, "answer under way"))

	gh := github.NewClient(github.Endpoints{API: server.URL}, "acme/shop", repo.PersonalToken("bot", fake.Write), "bot")
	thread, err := gh.Thread(t.Context(), pull.Number)
	require.NoError(t, err)
	answer := flow.AnswerIn(thread, gh, flow.Command{Comment: 34, Words: "stop", By: "ada"})
	assert.True(t, answer.Begun())
	assert.False(t, answer.Given())
	assert.Equal(t, map[int64]string{34: "ada"}, flow.Stops(thread))
	assert.Equal(t, frozen.Marker(t, "test check and label"), flow.TestCheck+" "+flow.ResolveLabel)
}
