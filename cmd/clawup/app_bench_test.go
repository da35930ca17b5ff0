//go:build linux

package main_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/dashboard"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/served"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/server"
)

const githubLatency = 100 * time.Millisecond

// serve replaces the App with a new one, which lasts to the end of the row. Its data folder is empty unless env names one.
func (s *stage) serve(env ...string) {
	if s.app != nil {
		s.app.Stop()
	}
	s.app = served.Start(s.B, s.binary, s.github, slices.Concat(s.env, []string{"GH_TOKEN=", "CLAWUP_URL=http://127.0.0.1:9"}, env)...).Connect()
}

func (s *stage) until(done func() bool) {
	for began := time.Now(); !done(); time.Sleep(min(10*time.Millisecond+time.Since(began)/20, 100*time.Millisecond)) {
		require.Less(s, time.Since(began), 5*time.Minute)
	}
}

func (s *stage) settle() {
	s.until(func() bool { return served.Metric(s, s.app.URL, "clawup_jobs_unfinished") == 0 })
}

// deliver sends the webhooks so far, and waits for their jobs. It drops those that the jobs cause.
func (s *stage) deliver() {
	require.NoError(s, s.github.Deliver(s.github.TakeHeld()...))
	s.settle()
	s.github.TakeHeld()
}

func (s *stage) propose() *fakegithub.Pull {
	branch := s.mark()
	s.repo.Commit(branch, "Edit", s.edit(engSoul))
	return s.repo.OpenPull(fakegithub.PullOptions{Head: branch})
}

func (s *stage) proposeWork(author string) *fakegithub.Pull {
	return s.shop.Propose(shop.Right, fakegithub.PullOptions{Head: s.mark(), Author: author})
}

// merge drops the pull request's own events, so that only the merge is told.
func (s *stage) merge(pull *fakegithub.Pull) string {
	s.github.TakeHeld()
	commit, err := pull.Merge()
	require.NoError(s, err)
	return commit
}

// closeAll leaves a new App no pull request to catch up on, but those to keep.
func (s *stage) closeAll(keep ...*fakegithub.Pull) {
	for _, pull := range slices.Concat(s.repo.Pulls(), s.shop.Pulls()) {
		if pull.IsOpen() && !slices.Contains(keep, pull) {
			pull.Close()
		}
	}
	s.github.TakeHeld()
}

// event is what a round waits for, and checks.
type event struct {
	// shown is in the first write to GitHub that counts. Without it, the moment at which a host is reached counts.
	shown string
	want  string // a regular expression, for some write to GitHub
}

// observe times an event, and what is written to GitHub, from the start of do.
func (s *stage) observe(e event, do func() (cpuMS float64)) sample {
	s.github.ResetCalls()
	s.reached.Store(nil)
	began := time.Now()
	cpu := do()
	calls := slices.DeleteFunc(s.github.Calls(), func(c fakegithub.Call) bool { return c.End.IsZero() })
	writes := slices.DeleteFunc(slices.Clone(calls), func(c fakegithub.Call) bool {
		return c.Method == http.MethodGet || c.Git || strings.HasSuffix(c.Path, "/graphql") && !strings.Contains(c.Body, "mutation")
	})
	if testing.Verbose() {
		for _, c := range calls {
			s.Logf("%6.0f %6.0f %s %s", ms(c.Start.Sub(began)), ms(c.End.Sub(began)), c.Method, c.Path)
		}
	}
	var all strings.Builder
	for _, c := range writes {
		fmt.Fprintf(&all, "%.2000s\n", c.Body)
	}
	require.Regexp(s, e.want, all.String())
	moment := s.reached.Load()
	if i := slices.IndexFunc(writes, func(c fakegithub.Call) bool { return strings.Contains(c.Body, e.shown) }); e.shown != "" && i >= 0 {
		moment = &writes[i].End
	}
	require.NotNil(s, moment, all.String())
	return sample{
		"ms": ms(moment.Sub(began)), "final-ms": ms(writes[len(writes)-1].End.Sub(began)), "cpu-ms": cpu,
		"calls": float64(len(calls)), "calls-in-a-row": float64(fakegithub.InARow(calls, *moment)),
	}
}

// appRow times the webhooks that cause raises. Its cold round is the first event of a new App.
func (s *stage) appRow(name string, cause func() event, keep ...*fakegithub.Pull) {
	s.row(name, func(cold bool) sample {
		defer s.closeAll(keep...)
		if s.github.SetLatency(githubLatency); cold {
			s.serve()
		}
		defer s.github.SetLatency(0)
		cpu := func() float64 { return 1000 * served.Metric(s, s.app.URL, "process_cpu_seconds_total") }
		before := cpu()
		return s.observe(cause(), func() float64 {
			s.deliver()
			return cpu() - before
		})
	})
}

// deploy merges an edit and has the App deploy it, after which a new App finds the tip applied.
func (s *stage) deploy(env ...string) (merged *fakegithub.Pull) {
	merged = s.propose()
	s.merge(merged)
	s.serve(env...)
	s.deliver()
	return merged
}

func (s *stage) benchSlashCommands() {
	s.deploy() // or each apply would look far back for the one before it
	merged := s.deploy()
	open, work := s.propose(), s.proposeWork(shop.Writer)
	s.deliver()
	s.app.Stop()
	for _, r := range []struct {
		words, want string
		on          *fakegithub.Pull
		before      func()
	}{
		{words: "help", want: "/clawup plan", on: open},
		{words: "plan", want: "made anew", on: open},
		{words: "ask agent-eng Why?", want: "The sides differ", on: open},
		{words: "preview", want: "1 passed", on: open},
		{words: "status", want: "All is well", on: open},
		{words: "apply", want: "up to date", on: merged},
		{words: "rollback", want: "Opened #", on: merged},
		{words: "restart agent-eng", want: "Restarted", on: open},
		{words: "logs agent-eng", want: "the gateway of", on: open},
		{words: "adopt agent-eng", want: "Opened #", on: open, before: s.editAsAgent},
		{words: "lock", want: "No pin needs", on: open},
		{words: "spend", want: "(?i)tokens", on: open},
		{words: "resume", want: "circuit breaker is open", on: open},
		{words: "test", want: "Passed", on: work},
		{words: "resolve", want: "summary", on: work, before: func() { s.remark(work); s.github.TakeHeld() }},
		{words: "stop", want: "(?i)stop", on: work},
	} {
		s.appRow(r.words, func() event {
			if r.before != nil {
				r.before()
			}
			return event{fmt.Sprintf("clawup:answer-%d ", r.on.Comment(fakegithub.Maintainer, "/clawup "+r.words).ID), r.want}
		}, open, work)
	}
	s.closeAll()
}

func (s *stage) remark(pull *fakegithub.Pull) {
	_, err := pull.Review(fakegithub.Maintainer, fakegithub.ReviewComment, "", fakegithub.LineComment{Path: shop.Program, Line: 3, Body: "Is this in euros?"})
	require.NoError(s, err)
}

func (s *stage) causePlan() event {
	s.propose()
	return event{"clawup:plan", "1 agent to update"}
}

func (s *stage) causeApply() event {
	s.merge(s.propose())
	mark, ctx := fmt.Sprintf("mark-%d\n", s.marks), s.Context()
	go func() {
		for nap.For(ctx, 5*time.Millisecond) {
			if soul, _ := s.host(0).ReadFile("agent-eng", "SOUL.md"); strings.Contains(soul, mark) {
				s.reach()
				return
			}
		}
	}()
	return event{want: `Deployed: \d+ agents? updated`}
}

func (s *stage) benchFlows() {
	s.row("first apply", func(cold bool) sample {
		if !cold {
			return nil
		}
		return s.firstApply
	})
	s.deploy()
	s.row("health", func(bool) sample {
		return s.clawup("health", "CLAWUP_LISTEN="+strings.TrimPrefix(s.app.URL, "http://"))
	})
	var data string
	s.row("serve", func(cold bool) sample {
		if s.app.Stop(); cold {
			data = "CLAWUP_DATA_DIR=" + s.TempDir()
		}
		began := time.Now()
		s.serve(data)
		return sample{"ms": ms(time.Since(began))}
	})
	s.appRow("plan", s.causePlan)
	s.appRow("apply", s.causeApply)
	s.appRow("tester", func() event {
		s.proposeWork(shop.Writer)
		return event{want: "Passed"}
	})
	s.appRow("resolver", func() event {
		pull := s.proposeWork(shop.Engineer)
		s.github.TakeHeld()
		s.remark(pull)
		return event{want: "That name is older"}
	})
	s.appRow("ticket", func() event {
		s.issues.Open(s.shop.Repo, fakegithub.Maintainer, "Count", "agent:agent-pm")
		return event{want: shop.Noted}
	})
	s.benchSweep()
}

// benchSweep runs the App inside the test, since the program sweeps at most once a minute. The App times the job itself.
func (s *stage) benchSweep() {
	var address string
	var sweeps, spent float64
	s.row("sweep", func(cold bool) sample {
		if cold {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(s, err)
			config := server.Config{
				AppID: s.github.AppID, PrivateKey: s.github.PrivateKey(), WebhookSecret: s.github.WebhookSecret, Repos: []string{s.repo.FullName},
				GitHub: github.Endpoints{API: s.github.URL}, DataDir: s.TempDir(), Listener: listener, Log: slog.New(slog.DiscardHandler),
				SweepEvery: 500 * time.Millisecond, Grace: time.Millisecond,
				Controller: controller.Config{Key: s.key, HetznerToken: s.cloud.Token, HetznerEndpoint: s.cloud.URL, Dial: s.cloud.Dial},
			}
			s.github.SetLatency(githubLatency)
			ended := make(chan error)
			go func(ctx context.Context) { ended <- server.Run(ctx, config) }(s.Context())
			s.Cleanup(func() { s.github.SetLatency(0); require.NoError(s, <-ended) })
			address, sweeps, spent = "http://"+listener.Addr().String(), 0, 0
		}
		metric := func(part string) float64 {
			return served.Metric(s, address, "clawup_job_duration_seconds_"+part+`{kind="sweep",result="done"}`)
		}
		sweepsBefore, spentBefore := sweeps, spent
		s.until(func() bool { return metric("count") > sweeps })
		sweeps, spent = metric("count"), metric("sum")
		return sample{"ms": 1000 * (spent - spentBefore) / (sweeps - sweepsBefore)}
	})
}

// benchPages keeps the App's data, which the pages are made from. A cold round is a new process's first page.
func (s *stage) benchPages() {
	data := "CLAWUP_DATA_DIR=" + s.TempDir()
	s.deploy(data)
	s.repo.Commit("long", "Edit", fakegithub.Files{engSoul: fakegithub.Text(strings.Repeat("One more rule to follow.\n", 9000))})
	long := s.repo.OpenPull(fakegithub.PullOptions{Head: "long"}).Head()
	s.deliver()
	s.closeAll()
	s.github.SetLatency(githubLatency)
	defer s.github.SetLatency(0)

	jar, err := cookiejar.New(nil)
	require.NoError(s, err)
	client := &http.Client{Jar: jar}
	signIn, err := client.PostForm(s.app.URL+dashboard.Path+"/link", url.Values{"link": {dashboard.Link(s.app.URL, s.key, s.repo.FullName, time.Now())}})
	require.NoError(s, err)
	signIn.Body.Close()
	const home = "/fleets/acme/fleet"
	open := func(path string) string { return served.Get(s, client, s.app.URL+dashboard.Path+path) }
	s.until(func() bool { return strings.Contains(open(home), "Seen ") })
	deployment := regexp.MustCompile(`/deployments/[^"]+`).FindString(open(home + "/deployments"))
	require.NotEmpty(s, deployment)

	for _, page := range []struct{ name, path, want string }{
		{"sign-in", "/link", "<form"},
		{"fleet", home, "/agents/agent-"},
		{"filter", home + "?q=tester", "agent-tester"},
		{"agent", home + "/agents/agent-eng", "Seen "},
		{"log", home + "/agents/agent-eng/log", "agent-eng"},
		{"deployments", home + "/deployments", deployment},
		{"deployment", home + deployment, "h0"},
		{"plan", home + "/plans/" + long, "One more rule"},
	} {
		s.row(page.name, func(cold bool) sample {
			if cold {
				s.serve(data)
			}
			began := time.Now()
			text := open(page.path)
			took := time.Since(began)
			require.Contains(s, text, page.want)
			return sample{"ms": ms(took)}
		})
	}
}

// benchAction has only cold rounds, since a runner keeps no cache.
func (s *stage) benchAction() {
	for _, r := range []struct {
		name, event, workflow string
		cause                 func() event
	}{
		{"plan", "pull_request", "clawup-plan.yml", s.causePlan},
		{"apply", "push", "clawup-deploy.yml", s.causeApply},
		{"status", "issue_comment", "clawup-command.yml", func() event {
			s.propose().Comment(fakegithub.Maintainer, "/clawup status")
			return event{"clawup:answer", "Runs what the repo says"}
		}},
		{"sweep", "schedule", "clawup-deploy.yml", nil},
	} {
		s.row(r.name, func(cold bool) sample {
			if !cold {
				return nil
			}
			defer s.closeAll()
			dir := s.TempDir()
			act := func(payload []byte, want string) sample {
				require.NoError(s, os.WriteFile(filepath.Join(dir, "event.json"), payload, 0o600))
				s.github.SetLatency(githubLatency)
				defer s.github.SetLatency(0)
				return s.time(commandRow{line: "action", want: want}, "GITHUB_ACTIONS=true", "GITHUB_EVENT_NAME="+r.event, "GITHUB_EVENT_PATH="+dir+"/event.json",
					"GITHUB_REPOSITORY=acme/fleet", "GITHUB_RUN_ID=1", "RUNNER_TEMP="+dir, "GH_TOKEN=",
					"INPUT_TOKEN="+s.repo.WorkflowToken(fakegithub.JobPermissions(os.DirFS("../../action/workflows"), r.workflow), false))
			}
			if r.cause == nil {
				return act([]byte("{}"), "No drift")
			}
			return s.observe(r.cause(), func() float64 { return act(s.github.LastEvent(r.event), "")["cpu-ms"] })
		})
	}
}
