package dashboard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/plan"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/spend"
	"github.com/clawup/clawup/internal/store"
)

const (
	repo, home = "acme/fleet", Path + "/fleets/acme/fleet"
	commit     = "7c1f09ab52e3d4466f0a8b9c1d2e3f4a5b6c7d8e"
	hidden     = "a-secret-value"
)

// rig is a dashboard whose fleet cannot be opened, so that it has only the records that a test gives it.
type rig struct {
	*Dashboard
	t      testing.TB
	opens  atomic.Int32
	cookie *http.Cookie
}

func newRig(t testing.TB, records Records) *rig {
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	r := &rig{t: t}
	r.Dashboard = New(Config{
		Fleets: []string{repo}, Records: records, LinkKey: key, GitHub: "https://github.example", Log: slog.New(slog.DiscardHandler),
		Redactor: secret.NewRedactor(hidden),
		Open: func(context.Context, string) (*controller.Fleet, error) {
			r.opens.Add(1)
			return nil, errors.New("the cloud refuses " + hidden)
		},
	})
	t.Cleanup(r.Close)
	return r.as(Visitor{Key: key.Recipient()})
}

func (r *rig) as(v Visitor) *rig {
	w := httptest.NewRecorder()
	require.NoError(r.t, r.begin(w, httptest.NewRequest(http.MethodGet, "/", nil), session{v, []string{repo}}, "/"))
	var err error
	r.cookie, err = http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	require.NoError(r.t, err)
	return r
}

func (r *rig) get(path string) *httptest.ResponseRecorder {
	w, req := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
	req.AddCookie(r.cookie)
	r.ServeHTTP(w, req)
	return w
}

func (r *rig) page(path string) string {
	r.t.Helper()
	w := r.get(path)
	require.Equal(r.t, http.StatusOK, w.Code, path)
	return w.Body.String()
}

func folder(t testing.TB) Records { return store.Folder(t.TempDir()) }

// madeUp is a busy fleet. Of each 50 agents, the first is paused, has a queue and has edited a file, and the second is down.
func madeUp(agents int) findings {
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now()
	calendar := spend.Calendar{Now: now.UTC(), Days: daysKept}
	f := findings{at: now, files: &fleet.Fleet{}, ledgers: map[string]*queue.Ledger{}, redact: secret.NewRedactor(hidden).Redact, site: "https://github.example"}
	var tallies []spend.Agent
	for i := range agents {
		name, id := fakefleet.Name(i), &identity.Identity{}
		id.Emoji = []string{"wrench", "mag", "telescope"}[i%3]
		f.files.Hosts = append(f.files.Hosts, &fleet.Host{Name: name, Agents: []*fleet.Agent{{
			Name: name, DisplayName: fmt.Sprint("Agent ", i), Role: []string{"engineer", "tester", "researcher"}[i%3], Enabled: i%50 != 7,
			Model: "anthropic/claude-sonnet-4-5", Identity: id,
		}}})
		h := reconcile.HostStatus{
			Host: name, Provider: "hetzner", State: reconcile.StateCurrent, Agents: []string{name}, Commit: commit, Healthy: true,
			Machine: &reconcile.MachineStatus{Type: "cpx22", Region: "fsn1", Running: true}, Volume: &reconcile.VolumeStatus{SizeGB: 20},
		}
		var turns []spend.Turn
		for j := 60; j >= 0; j-- {
			r := run.Info{
				Agent: name, Subject: fmt.Sprint("acme/shop#", 400-j/3), Began: now.Add(-time.Duration(j*j)*11*time.Minute - time.Minute),
				State: run.Finished, Tokens: run.Tokens{Input: random.IntN(90_000)},
			}
			if j == 0 && i%3 == 2 {
				r.State = run.Active
			} else if j%5 == 1 {
				r.Subject = "ticket:id-1"
			}
			f.runs, turns = append(f.runs, r), append(turns, spend.Turn{Subject: r.Subject, Began: r.Began, Ended: r.Began, Tokens: spend.Tokens(r.Tokens)})
		}
		tally := calendar.Tally(name, nil, turns)
		switch i % 50 {
		case 0:
			tally.Budget, tally.Used, tally.Paused = 400_000, 412_000, true
			h.Edited = []reconcile.EditedFile{{Agent: name, Path: "<i>SOUL</i>.md"}}
			f.ledgers[name] = &queue.Ledger{Breaker: &queue.Breaker{Since: now.Add(-time.Hour), Reason: "the model refuses " + hidden}, Tickets: map[string][]*queue.Item{
				"id-1": {{Ticket: "id-1", Key: "ENG-41", Phase: queue.Awaiting, Added: now.Add(-30 * time.Hour), Build: &queue.Build{Repo: "acme/shop", Pull: 398}}},
				"id-2": {{Ticket: "id-2", Key: "ENG-44", Phase: queue.Queued, Added: now.Add(-2 * time.Hour)}},
				"id-3": {{Ticket: "id-3", Key: "ENG-45", Phase: queue.Blocked, Added: now.Add(-time.Hour)}},
			}}
		case 1:
			h.Healthy, h.Fault, h.Problem = false, reconcile.GatewayDown, "connection refused"
		case 30:
			h.State = reconcile.StateOutdated
		}
		f.status.Hosts, tallies = append(f.status.Hosts, h), append(tallies, tally)
	}
	f.spend = calendar.Report(tallies)
	return f
}

// fill records an apply that fails on one host, a plan that makes the agents, and a sight of them. It returns the apply's page.
func (r *rig) fill(agents int) (deployment string) {
	var report reconcile.Report
	for i := range agents {
		name := fakefleet.Name(i)
		report.Hosts = append(report.Hosts, reconcile.HostReport{Host: name, Agents: []string{name}, Outcome: reconcile.Updated, Restarted: i%2 == 0, Took: 4 * time.Second})
	}
	report.Hosts[1].Outcome, report.Hosts[1].Failure = reconcile.RolledBack, &reconcile.Failure{
		What: "the gateway exited with status 1", Running: "the release before", Next: "Mend it, and comment `/clawup apply`.", Detail: "bad key " + hidden,
	}
	_, end := r.Deploying(repo, commit)
	end(controller.Applied{Report: report})
	before := fakefleet.Files(2)
	after := fakefleet.Files(min(agents, 100)).Replace(fakefleet.Dir(0)+"/SOUL.md", "You work for", "<script>You answer to")
	p := new(plan.Planner).Trees(r.t.Context(), fleet.Tree{FS: before.FS()}, fleet.Tree{FS: after.FS()})
	require.False(r.t, p.Failed(), p.Problems)
	require.NoError(r.t, r.KeepPlan(r.t.Context(), repo, commit, p))
	require.NoError(r.t, r.keep(r.t.Context(), repo, madeUp(agents).sight()))
	list, err := r.deployments(r.t.Context(), repo, 1)
	require.NoError(r.t, err)
	return home + "/deployments/" + list[0].ID
}

func rowsIn(page string) int { return strings.Count(page, `<th scope="row">`) }
