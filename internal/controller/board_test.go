package controller_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakelinear "github.com/clawup/clawup/internal/fake/linear"
	faketrello "github.com/clawup/clawup/internal/fake/trello"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/tracker"
)

// boardFleet opens fleets with one key, and the variables as they are then.
type boardFleet struct {
	t   *testing.T
	env map[string]string
}

func newBoardFleet(t *testing.T) boardFleet {
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	return boardFleet{t, map[string]string{secret.KeyVariable: key.Reveal(), "HCLOUD_TOKEN": "unused", "HCLOUD_ENDPOINT": "http://127.0.0.1:1"}}
}

func (b boardFleet) open(lines string) (controller.Config, *controller.Fleet) {
	config, err := controller.FromEnv(func(name string) string { return b.env[name] })
	require.NoError(b.t, err)
	repo := fakefleet.Small().Append("clawup.yaml", lines).With(secret.FileName, string(secret.NewFile(config.Key).Marshal()))
	f, err := config.Open(b.t.Context(), fleet.Tree{FS: repo.FS()}, "")
	require.NoError(b.t, err)
	b.t.Cleanup(f.Close)
	return config, f
}

func (b boardFleet) probe(lines string, access controller.BoardAccess) string {
	config, f := b.open(lines)
	found, err := config.BoardProbe(f.Files, "", access).Run(b.t.Context())
	if err != nil {
		return "fault: " + err.Error()
	}
	return found
}

func TestBoard_OnLinearWithAnAgentsOwnKey(t *testing.T) {
	s, b := fakelinear.Start(), newBoardFleet(t)
	defer s.Close()
	b.env["LINEAR_API_URL"] = s.URL
	const lines = "    plugins: {openclaw-linear: {}}\ntemplateVars: {LINEAR_TEAM: ENG}\n"
	config, f := b.open(lines)
	assert.Equal(t, []string{"ENG_LINEAR_API_KEY"}, config.MissingBoardSecrets(f.Files))
	assert.NotContains(t, config.MissingSecrets(f.Files), "ENG_LINEAR_API_KEY")
	_, err := f.Board(t.Context(), controller.BoardAccess{})
	assert.ErrorIs(t, err, tracker.ErrRefused)
	assert.ErrorContains(t, err, "clawup secrets set ENG_LINEAR_API_KEY")
	before, _ := f.BoardStamp()

	b.env["CLAWUP_SECRET_ENG_LINEAR_API_KEY"], b.env["CLAWUP_SECRET_ENG_LINEAR_WEBHOOK_SECRET"] = s.AddUser("titus"), "signs"
	board, err := f.Board(t.Context(), controller.BoardAccess{})
	require.NoError(t, err)
	id := s.Open("ENG", "titus", "Cart")
	require.NoError(t, board.Assign(t.Context(), tracker.Write{Key: "a"}, id, tracker.Assignee{Person: "titus"}))
	thread, err := board.Read(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, "agent-eng", thread.Assignee.Agent)
	hooks, _ := f.BoardHookSecrets()
	assert.Equal(t, []string{"signs"}, hooks)

	stamp := func(lines string) string {
		_, f := b.open(lines)
		stamp, err := f.BoardStamp()
		require.NoError(t, err)
		return stamp
	}
	assert.NotEqual(t, before, stamp(lines))
	assert.Equal(t, stamp(lines), stamp(lines+"userNotes: Hello\n"))
	assert.NotEqual(t, stamp(lines), stamp(lines+"tasks: {system: linear, project: Shop}\n"))

	none := controller.BoardAccess{}
	assert.Equal(t, "1 open ticket in Linear", b.probe(lines, none))
	assert.Contains(t, b.probe(lines+"tasks: {system: linear, team: EGN}\n", none), `sees no team on Linear with the key "EGN"`)
	assert.Contains(t, b.probe(lines+"tasks: {system: linear, states: {done: Shipped}}\n", none), `fault: set tasks.states.done: refused: the board has no state "Shipped"`)
}

func TestBoardProbe_OnTrelloAndInFiles(t *testing.T) {
	s, b, none := faketrello.Start("To Do", "Doing", "Done"), newBoardFleet(t), controller.BoardAccess{}
	defer s.Close()
	b.env["TRELLO_API_URL"] = s.URL
	const lines = "tasks: {system: trello, board: " + faketrello.Board + "}\n"
	assert.Contains(t, b.probe(lines, none), "fault: the task system needs TRELLO_API_KEY, TRELLO_TOKEN")
	b.env["CLAWUP_SECRET_TRELLO_API_KEY"], b.env["CLAWUP_SECRET_TRELLO_TOKEN"] = faketrello.Key, "ATTArevoked0123456789"
	assert.Contains(t, b.probe(lines, none), "Trello answered 401")
	assert.NotContains(t, b.probe(lines, none), "revoked")
	b.env["CLAWUP_SECRET_TRELLO_TOKEN"] = s.AddMember("ada", "admin")
	assert.Equal(t, `0 open tickets in Trello; "Doing" stands for "In Progress"; "Doing" stands for "In Review"`, b.probe(lines, none))

	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "tasks"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tasks", "cart.md"), []byte("---\npriority: soon\n---\n"), 0o644))
	assert.Contains(t, b.probe("tasks: {system: file}\n", controller.BoardAccess{Dir: dir}), "fault: a ticket cannot be read: tasks/cart.md:2:11")
}

func TestBoardProbe_OnGitHubWithTheUsersToken(t *testing.T) {
	s, err := fakegithub.Start()
	require.NoError(t, err)
	defer s.Close()
	repo, b, none := s.NewRepo("acme/tickets", fakegithub.RepoOptions{}), newBoardFleet(t), controller.BoardAccess{}
	repo.Commit("main", "Start", fakegithub.Files{"tasks/cart.md": fakegithub.Text("---\n---\n")})
	s.ServeTickets().Open(repo, "ada", "Cart")
	b.env["GITHUB_API_URL"], b.env["GITHUB_SERVER_URL"] = s.URL, s.URL
	const issues, files = "tasks: {system: github, repo: acme/tickets}\n", "tasks: {system: file, repo: acme/tickets}\n"
	assert.Contains(t, b.probe(issues, none), controller.ErrNoGitHub.Error())

	b.env["GITHUB_TOKEN"] = repo.PersonalToken("ada", fakegithub.Write)
	assert.Equal(t, "1 open ticket in GitHub Issues", b.probe(issues, none))
	assert.Equal(t, "1 open ticket in Markdown files", b.probe(files, controller.BoardAccess{Dir: t.TempDir()}))
}
