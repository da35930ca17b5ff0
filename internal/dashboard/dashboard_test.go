package dashboard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/plan"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/store"
)

func TestPagesShowTheLastSightAndCallNoHost(t *testing.T) {
	t.Parallel()
	r := newRig(t, folder(t))
	deployment := r.fill(3)
	require.NoError(t, r.keep(t.Context(), repo, madeUp(120).sight()))

	page := r.page(home)
	assert.Equal(t, 100, rowsIn(page))
	assert.Regexp(t, `(?s)114 <small>of 120.*3 down.*5 drifted.*3 paused.*€2,536\.08.*1 host rolled back, 2 updated.*agent-0001.*agent-0051.*agent-0000.*agent-0002`, page)
	for query, rows := range map[string]int{"page=2": 20, "page=99": 20, "page=x": 100, "show=trouble": 8, "show=busy": 40, "q=TESTER+down": 1, "q=%3Cb%3E": 0} {
		assert.Equal(t, rows, rowsIn(r.page(home+"?"+query)), query)
	}
	agent := r.page(Path + "/fleets/ACME/Fleet/agents/agent-0000")
	assert.Regexp(t, `(?s)breaker is open.*refuses \[redacted\].*budget of 400k.*&lt;i&gt;SOUL.*ENG-41 <small>12 turns.*shop/pull/400.*ENG-41.*In review`, agent)
	assert.Equal(t, daysKept, strings.Count(agent, `rx="2"`))
	assert.Regexp(t, `(?s)Rolled back.*exited with status 1.*bad key \[redacted\].*With a restart`, r.page(deployment))
	assert.Contains(t, r.page(home+"/plans/"+commit), "<ins>+&lt;script&gt;You answer to")
	for _, path := range []string{"/agents/nobody", "/deployments/none", "/plans/none", "/plans/" + commit + "?page=2", "/x"} {
		assert.Equal(t, http.StatusNotFound, r.get(home+path).Code, path)
	}
	assert.Zero(t, r.opens.Load())
}

func TestOneReplicaLooksWhenASightIsDueAndAFailureKeepsTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := folder(t)
		a, b := newRig(t, records), newRig(t, records)
		require.NoError(t, a.keep(t.Context(), repo, madeUp(3).sight()))
		time.Sleep(time.Hour)
		assert.Zero(t, a.opens.Load(), "nobody has looked")
		a.mu.Lock()
		assert.Nil(t, a.lookouts[repo].sight, "an idle server holds nothing")
		a.mu.Unlock()

		for _, replica := range []*rig{a, b, a} {
			assert.Contains(t, replica.page(home), "1 h ago")
		}
		synctest.Wait()
		assert.EqualValues(t, 1, a.opens.Load()+b.opens.Load())
		assert.Regexp(t, `(?s)1 h ago.*look at the fleet failed.*refuses \[redacted\].*agent-0002`, b.page(home))

		time.Sleep(time.Minute)
		_, err := a.Gauges(t.Context())
		require.NoError(t, err)
		synctest.Wait()
		assert.EqualValues(t, 1, a.opens.Load()+b.opens.Load(), "a scraper sets a slower pace")
	})
}

func TestAccessIsAskedForAgainAndADoubtRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, folder(t)).as(Visitor{Login: "writer"})
		var revoked, outage atomic.Bool
		r.MayView = func(context.Context, string, Visitor) (bool, error) {
			if outage.Load() {
				return true, errors.New("GitHub is down")
			}
			return !revoked.Load(), nil
		}
		after := func(wait time.Duration) int {
			time.Sleep(wait)
			defer synctest.Wait()
			return r.get(home + "/deployments").Code
		}
		assert.Equal(t, http.StatusOK, after(0))
		outage.Store(true)
		assert.Equal(t, []int{200, 503}, []int{after(3 * time.Minute), after(3 * time.Minute)})
		outage.Store(false)
		assert.Equal(t, http.StatusOK, after(0))
		revoked.Store(true)
		assert.Equal(t, []int{200, 404}, []int{after(3 * time.Minute), after(0)})
		revoked.Store(false)
		assert.Equal(t, []int{200, 403}, []int{after(time.Hour), after(sessionLife)})
	})
}

// severable drops writes while it is cut.
type severable struct {
	Records
	cut atomic.Bool
}

func (s *severable) Put(ctx context.Context, shelf store.Shelf, records ...store.Record) error {
	if s.cut.Load() {
		return nil
	}
	return s.Records.Put(ctx, shelf, records...)
}

func TestProgressReachesAnotherReplicaAndADeadApplyShows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line := &severable{Records: folder(t)}
		a, b := newRig(t, line), newRig(t, line.Records)
		hear, end := a.Deploying(repo, commit)
		hear(reconcile.HostReport{Host: "eng", Outcome: reconcile.Unchanged})
		end(controller.Applied{})
		assert.Contains(t, b.page(home+"/deployments"), "No apply has changed a host")

		hear, end = a.Deploying(repo, commit)
		hear(reconcile.HostReport{Host: "eng", Outcome: reconcile.Working})
		time.Sleep(10 * time.Minute)
		assert.Regexp(t, `(?s)Deploying.*1 host under way`, b.page(home+"/deployments"))
		line.cut.Store(true) // to the others, it has died
		time.Sleep(2 * time.Minute)
		assert.Regexp(t, `(?s)Interrupted.*1 host unfinished`, b.page(home+"/deployments"))
		line.cut.Store(false)
		end(controller.Applied{Err: &reconcile.ConfirmationError{Deed: "retire all"}})
		a.as(Visitor{Key: a.LinkKey.Recipient()})
		assert.Contains(t, a.page(home+"/deployments"), waiting)
	})
}

func TestADeploymentNamesOnlyTheAgentsOfASquadThatChanged(t *testing.T) {
	r := newRig(t, folder(t))
	_, end := r.Deploying(repo, commit)
	squad := reconcile.HostReport{Host: "studio", Agents: []string{"eng", "pm"}, Untouched: []string{"pm"}, Outcome: reconcile.Updated}
	end(controller.Applied{Report: reconcile.Report{Hosts: []reconcile.HostReport{squad}}})
	list, err := r.deployments(t.Context(), repo, 1)
	require.NoError(t, err)
	page := r.page(home + "/deployments/" + list[0].ID)
	assert.Contains(t, page, "/agents/eng")
	assert.NotContains(t, page, "/agents/pm")
}

func TestALinkWorksOnceForItsFleetWhileItIsFresh(t *testing.T) {
	t.Parallel()
	r, now := newRig(t, folder(t)), time.Now()
	spend := func(link, site string) *httptest.ResponseRecorder {
		w, req := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, Path+"/link", strings.NewReader(url.Values{"link": {link}}.Encode()))
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		req.Header.Set("Sec-Fetch-Site", site)
		r.ServeHTTP(w, req)
		return w
	}
	good := Link("", r.LinkKey, "ACME/fleet", now)
	assert.Equal(t, http.StatusForbidden, spend(good, "cross-site").Code)
	assert.Equal(t, home, spend(good, "same-origin").Header().Get("Location"))
	other, err := secret.GenerateKey()
	require.NoError(t, err)
	for link, why := range map[string]string{
		good:                       "has been used",
		"":                         "cut short",
		Link("", other, repo, now): "not made with the key",
		strings.Replace(Link("", r.LinkKey, "acme/other", now), "other", "fleet", 1): "not made with the key",
		Link("", r.LinkKey, "acme/other", now):                                       "does not deploy",
		Link("", r.LinkKey, repo, now.Add(-11*time.Minute)):                          "lasts 10 minutes",
		Link("", r.LinkKey, repo, now.Add(time.Hour)):                                "clock",
	} {
		w := spend(link, "same-origin")
		assert.Contains(t, w.Body.String(), why)
		assert.Empty(t, w.Header().Get("Set-Cookie"))
	}
}

func TestALinksSessionEndsWithItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, folder(t))
		var rotated atomic.Bool
		r.MayView = func(context.Context, string, Visitor) (bool, error) { return !rotated.Load(), nil }
		r.page(home + "/deployments")
		rotated.Store(true)
		time.Sleep(rightStale + time.Second)
		assert.Equal(t, []int{404, 403}, []int{r.get(home + "/deployments").Code, r.get(Path).Code})

		rekeyed := newRig(t, r.Records)
		rekeyed.cookie = r.cookie
		assert.Equal(t, http.StatusForbidden, rekeyed.get(home+"/deployments").Code)
	})
}

func TestASignInLeadsOnlyToAPage(t *testing.T) {
	assert.Equal(t, "/fleets/a/.github/plans/7c", onward("/fleets/a/.github/plans/7c"))
	for _, next := range []string{"", "//example.com", "/fleets/../../x", `/fleets/a/\x`, "/fleets/a\n"} {
		assert.Equal(t, "/", onward(next), next)
	}
}

func TestSheetsHoldEveryRowOfALongPlan(t *testing.T) {
	p := &plan.Plan{}
	for i := range 2000 {
		p.Changes = append(p.Changes, plan.Change{Agent: fmt.Sprint("agent-", i), Action: plan.Update})
	}
	var rows []plan.Row
	sheets := sheetsOf(p, strings.Clone)
	for _, s := range sheets {
		rows = append(rows, s.Rows...)
	}
	assert.Greater(t, len(sheets), 1)
	assert.Equal(t, p.Outline().Rows, rows)
}

func TestLocalAnswersOnlyAtLoopbackAndToItsLink(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	links, ended := make(chan string), make(chan error, 1)
	config := newRig(t, folder(t)).Config
	go func() { ended <- ServeLocal(ctx, config, 0, func(link string) { links <- link }) }()
	link := <-links
	base, _, _ := strings.Cut(link, "/link#")
	jar, _ := cookiejar.New(nil)
	status := func(host, path string, form url.Values) int {
		req, err := http.NewRequest(map[bool]string{true: "GET", false: "POST"}[form == nil], base+path, strings.NewReader(form.Encode()))
		require.NoError(t, err)
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if host != "" {
			req.Host = host
		}
		resp, err := (&http.Client{Jar: jar}).Do(req)
		require.NoError(t, err)
		defer resp.Body.Close()
		return resp.StatusCode
	}
	assert.Equal(t, []int{200, 200, 403}, []int{status("", "/link", nil), status("localhost:1", "/link", nil), status("rebound.example", "/link", nil)})
	assert.Equal(t, []int{403, 200, 200}, []int{status("", "/", nil), status("", "/link", url.Values{"link": {link}}), status("", "/", nil)})
	assert.Empty(t, jar.Cookies(&url.URL{Scheme: "http", Host: "127.0.0.1:1", Path: Path}), "another program on loopback gets no cookie")
	stop()
	assert.NoError(t, <-ended)
}

// BenchmarkPage has the App's database behind it. "first" is a replica's first page of a sight, which it has to decode.
func BenchmarkPage(b *testing.B) {
	for _, agents := range []int{3, 100, 1000} {
		db, err := store.Open(b.Context(), b.TempDir(), "", slog.New(slog.DiscardHandler))
		require.NoError(b, err)
		r := newRig(b, db)
		deployment := r.fill(agents)
		for _, page := range [][2]string{
			{"fleet", home}, {"first", home}, {"filter", home + "?q=tester"}, {"agent", home + "/agents/agent-0000"}, {"deployment", deployment}, {"plan", home + "/plans/" + commit},
		} {
			b.Run(fmt.Sprintf("%s/agents=%d", page[0], agents), func(b *testing.B) {
				for r.page(page[1]); b.Loop(); r.page(page[1]) {
					if page[0] == "first" {
						r.hold(repo, nil)
					}
				}
			})
		}
		r.Close()
		require.NoError(b, db.Close())
	}
}
