//go:build e2e && linux

package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	fakepostgres "github.com/clawup/clawup/internal/fake/postgres"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/server"
	"github.com/clawup/clawup/internal/store"
)

// BenchmarkWebhookBurstOnPostgres is BenchmarkWebhookBurst with the database on the same machine.
func BenchmarkWebhookBurstOnPostgres(b *testing.B) {
	database := fakepostgres.Start(b)
	benchBurst(b, func() string { return database.NewDatabase(b) })
}

// replica is another App on the same database, which is not started.
func (a *app) replica() *app {
	other := *a
	other.config.DataDir = a.t.TempDir()
	return &other
}

func TestReplicas(t *testing.T) {
	t.Parallel()
	database := fakepostgres.Start(t)
	shared := func(t *testing.T) *app {
		t.Parallel()
		a := newApp(t, private, fleetOf("eng"))
		a.config.DatabaseURL = database.NewDatabase(t)
		return a
	}

	t.Run("a plan gives way to one that another replica was told of", func(t *testing.T) {
		a := shared(t).start()
		stall := a.github.Inject(fake.Fault{Path: "git-upload-pack", StallReply: true, Times: 1})
		pull := a.open("edit", file("eng/SOUL.md", "First try.\n"))
		a.await(stall.Hit())
		a.replica().start()
		a.waitCheck(a.repo.Amend("edit", "Try again", file("eng/SOUL.md", "Second try.\n")), gitops.PlanCheck)
		stall.Clear()
		assert.Contains(t, a.comment(pull, "plan").Body, "+Second try.")
	})

	t.Run("a job is left for a replica that serves its repo", func(t *testing.T) {
		a := shared(t).start()
		stall := a.github.Inject(fake.Fault{Path: "/pulls/", Stall: true})
		pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
		a.await(stall.Hit())
		a.stop()
		stall.Clear()
		old := a.replica()
		old.config.Repos = []string{"acme/other"}
		old.start().until("it has passed the job on", func() bool { return strings.Contains(old.log.String(), "not in CLAWUP_REPOS") })
		assert.Contains(t, a.start().comment(pull, "plan").Body, "+Be brief.")
	})

	t.Run("a replica knows of a work repo that another was told of", func(t *testing.T) {
		t.Parallel()
		w := newWorking(t)
		w.config.DatabaseURL = database.NewDatabase(t)
		other := w.replica().start()
		w.start().settle()
		w.name("acme/shop")
		w.settle()
		w.stop()
		w.github.SendWebhooksTo(other.url + server.HookPath)
		assert.Equal(t, waits, other.tests(w.shop, guestsPull(w.shop, "raise").Head()))
	})

	t.Run("a plan shows what another replica's sweep found", func(t *testing.T) {
		a := shared(t).withCloud()
		a.config.SweepEvery = time.Hour
		a.start().settle()
		other, err := store.Open(t.Context(), t.TempDir(), a.config.DatabaseURL, a.config.Log)
		require.NoError(t, err)
		defer other.Close()
		a.until("it has read the facts once", func() bool {
			read := false
			require.NoError(t, other.UpdateWatch(t.Context(), "acme/fleet", func(state string) (string, error) {
				read = state != ""
				return strings.Replace(state, `"hosts":{}`, `"hosts":{"eng":{"fault":"its gateway is down"}}`, 1), nil
			}))
			return read
		})
		assert.Contains(t, a.comment(a.open("edit", file("eng/SOUL.md", "Be brief.\n")), "plan").Body, "its gateway is down")
	})
}
