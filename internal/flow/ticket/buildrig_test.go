package ticket

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/queue"
)

const finished = `{"pullRequest": {"title": "Raise the price", "description": "It is higher now."}}`

// workshop is a rig with a work repo, in which the file price has 1.
type workshop struct {
	*rig
	hub  *fakegithub.Server
	repo *fakegithub.Repo
}

var workshops atomic.Int32

// newWorkshop takes the one check of a private repo, or "".
func newWorkshop(t *testing.T, check string, tasks ...string) *workshop {
	return newWorkshopIn(newRig(t, tasks...), fakegithub.RepoOptions{Private: true}, check)
}

func newWorkshopIn(r *rig, options fakegithub.RepoOptions, check string) *workshop {
	w := withGitHub(r)
	w.repo = w.hub.NewRepo(fmt.Sprint("acme/shop-", workshops.Add(1)), options)
	w.repo.Commit("main", "Start", fakegithub.Files{"price": fakegithub.Text("1\n")})
	if check != "" {
		check = fmt.Sprintf("%q", check)
	}
	r.files = r.files.Append("clawup.yaml", "work:\n  repos: ["+w.repo.FullName+"]\n  checks: ["+check+"]\n")
	return w
}

func withGitHub(r *rig) *workshop {
	hub, err := fakegithub.Start()
	require.NoError(r.t, err)
	r.t.Cleanup(hub.Close)
	app, err := github.NewApp(github.Endpoints{API: hub.URL, Server: hub.URL}, hub.AppID, hub.PrivateKey())
	require.NoError(r.t, err)
	r.config.WorkRepo = func(ctx context.Context, _, repo string) (*github.Client, error) { return app.ClientFor(ctx, repo) }
	r.restart()
	return &workshop{rig: r, hub: hub}
}

// edit is one turn of the engineer: a file that it writes, unless the path is empty, and its result. No text removes the file.
type edit struct{ path, text, result string }

// edits has the engineer take these turns, and the last one from then on.
func (w *workshop) edits(edits ...edit) {
	var taken atomic.Int32
	w.script(eng, func(turn fakegateway.Turn) (string, error) {
		switch e := edits[min(int(taken.Add(1)), len(edits))-1]; {
		case e.path == "":
			return e.result, nil
		case e.text == "":
			return e.result, os.Remove(filepath.Join(turn.Dir(), e.path))
		default:
			return e.result, turn.Write(e.path, e.text)
		}
	})
}

func (w *workshop) item(ticket string) *queue.Item { return w.ledger(eng).Holding(ticket) }

// pull is the repo's only pull request.
func (w *workshop) pull() *fakegithub.Pull {
	w.t.Helper()
	require.Len(w.t, w.repo.Pulls(), 1)
	return w.repo.Pulls()[0]
}

func (w *workshop) conclude(p *fakegithub.Pull) {
	w.follow(flow.Conclude{Pull: flow.Pull{Origin: github.Origin{Repo: w.repo.FullName}, Number: p.Number, Fleet: home.Repo}})
}

func (w *workshop) said(ticket string) string { return strings.Join(w.comments(ticket), "\n") }

func (w *workshop) file(rev, path string) string { return w.repo.Files(rev)[path].Data }

// waitFor makes a ticket wait for a new one, and returns what closes that.
func (w *workshop) waitFor(ticket string) (done func()) {
	blocker := w.open("", "Somebody else's")
	require.NoError(w.t, w.ada.Block(w.t.Context(), byAda(), ticket, blocker))
	w.follow(hint(ticket))
	return func() { require.NoError(w.t, w.ada.Move(w.t.Context(), byAda(), blocker, "Done")) }
}
