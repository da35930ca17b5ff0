package doctor_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/doctor"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fake "github.com/clawup/clawup/internal/fake/github"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/server"
)

const (
	hookSecret    = "the-webhook-secret"
	hetznerToken  = "a-token-for-writing"
	readOnlyToken = "a-token-for-reading"
)

// world is a sound setup, for a test to break.
type world struct {
	t       *testing.T
	github  *fake.Server
	repo    *fake.Repo
	hetzner *fakehetzner.Cloud
	secrets *secret.File
	env     map[string]string
	hook    string
}

func serve(t *testing.T, handler http.Handler) string {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return web.URL
}

func answering(t *testing.T, status int, body string) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
}

func newWorld(t *testing.T, hook string) *world {
	gh, _ := fake.StartEnterprise(14, false)
	t.Cleanup(gh.Close)
	gh.WebhookSecret = hookSecret
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	w := &world{t: t, github: gh, repo: gh.NewRepo("acme/fleet", fake.RepoOptions{Private: true}), secrets: secret.NewFile(key), hook: hook}
	w.hetzner = fakehetzner.New(fakehetzner.Options{Token: hetznerToken, ReadOnlyToken: readOnlyToken})
	t.Cleanup(w.hetzner.Close)
	w.env = map[string]string{
		"CLAWUP_APP_ID": fmt.Sprint(gh.AppID), "CLAWUP_APP_PRIVATE_KEY": string(gh.PrivateKey()), "CLAWUP_WEBHOOK_SECRET": hookSecret,
		"CLAWUP_REPOS": "acme/fleet", "GITHUB_SERVER_URL": gh.URL, "CLAWUP_DATA_DIR": filepath.Join(t.TempDir(), "data"),
		"CLAWUP_KEY": key.Reveal(), "HCLOUD_TOKEN": hetznerToken, "HCLOUD_ENDPOINT": serve(t, w.hetzner), "AWS_EC2_METADATA_DISABLED": "true",
	}
	gh.SendWebhooksTo(hook)
	require.NoError(t, w.secrets.Set("ANTHROPIC_API_KEY", "a-model-key"))
	w.commit(fakefleet.Small())
	w.repo.SetRules("main", fake.Rule{Type: "pull_request"}, fake.Rule{Type: "required_status_checks", Checks: []string{"clawup/plan"}})
	return w
}

func (w *world) commit(repo fakefleet.Repo) {
	files, err := fake.FilesOf(repo.With(secret.FileName, string(w.secrets.Marshal())).FS())
	require.NoError(w.t, err)
	w.repo.Commit("main", "Change the fleet", files)
}

func (w *world) manifest(lines string) { w.commit(fakefleet.Small().Append("clawup.yaml", lines)) }

func (w *world) getenv(name string) string { return w.env[name] }

func (w *world) setAll(variables []string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		w.env[name] = value
	}
}

// examine returns the report, a finding to a line. It also holds the doctor to changing nothing and showing no secret.
func (w *world) examine(ctx context.Context) string {
	w.github.ResetCalls()
	var text strings.Builder
	for _, f := range doctor.App(ctx, w.getenv).Checks {
		assert.NotContains(w.t, f.Message, "\n")
		fmt.Fprintf(&text, "%s %s: %s\n", f.Status, f.Check, f.Message)
	}
	for _, call := range w.github.Calls() {
		assert.True(w.t, call.Method == http.MethodGet || call.Git || strings.Contains(call.Path, "/access_token"), call.Path)
		// A board is read with the flow's own token, which shows that the App can have it.
		assert.NotContains(w.t, strings.ReplaceAll(call.Body, `"issues":"write"`, ""), "write")
	}
	assert.Empty(w.t, w.hetzner.Writes())
	for name, value := range w.env {
		if value != "" && (strings.Contains(name, "KEY") || strings.Contains(name, "TOKEN") || strings.Contains(name, "SECRET")) {
			assert.NotContains(w.t, text.String(), value)
		}
	}
	assert.NotContains(w.t, text.String(), "hunter2")
	return text.String()
}

// clawup runs a real App that serves another repo, and returns its webhook URL.
func clawup(t *testing.T) string {
	env := maps.Clone(newWorld(t, "").env)
	env["CLAWUP_REPOS"] = "acme/other"
	config, err := server.FromEnv(func(name string) string { return env[name] })
	require.NoError(t, err)
	config.Listener, err = net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	config.SweepEvery, config.CatchUpEvery, config.Log = 0, 0, slog.New(slog.NewTextHandler(io.Discard, nil))
	ended := make(chan error)
	go func() { ended <- server.Run(t.Context(), config) }()
	t.Cleanup(func() { assert.NoError(t, <-ended) })
	return "http://" + config.Listener.Addr().String() + server.HookPath
}

// A case breaks one thing, and names the line that must report it. Only a line that starts with "fault" may be a fault.
type cases map[string]func(*world)

func (c cases) run(t *testing.T) {
	hook := clawup(t)
	for want, spoil := range c {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t, hook)
			spoil(w)
			report := w.examine(t.Context())
			assert.Regexp(t, "(?m)^"+want, report)
			if !strings.HasPrefix(want, "fault") {
				assert.NotRegexp(t, "(?m)^fault", report)
			}
		})
	}
}

func set(name, value string) func(*world) { return func(w *world) { w.env[name] = value } }

func edit(change func(*fake.Settings)) func(*world) {
	return func(w *world) { w.github.EditApp(change) }
}

func rules(list ...fake.Rule) func(*world) {
	return func(w *world) { w.repo.SetRules("main", list...) }
}

func workOn(repo string, options fake.RepoOptions) func(*world) {
	return func(w *world) {
		w.github.NewRepo(repo, options)
		w.manifest("work: {repos: [" + repo + "]}\n")
	}
}

func TestApp(t *testing.T) {
	t.Parallel()
	cases{
		"ok permissions(.*\n)+ok ping(.*\n)+ok acme/fleet: branch(.*\n)+ok acme/fleet: hetzner": func(*world) {},

		"fault variables: CLAWUP_APP_ID.*\nskipped app":                                    set("CLAWUP_APP_ID", "Iv1.abc"),
		"fault variables: CLAWUP_APP_PRIVATE_KEY is not an":                                set("CLAWUP_APP_PRIVATE_KEY", "hunter2"),
		"fault variables: CLAWUP_KEY is not a fleet key":                                   set("CLAWUP_KEY", "hunter2"),
		"fault app: .* does not accept .* App 7: compare":                                  set("CLAWUP_APP_ID", "7"),
		"fault app: .* is not GitHub's API":                                                func(w *world) { w.env["GITHUB_API_URL"] = w.github.URL },
		"fault app: .* does not answer":                                                    func(w *world) { w.github.Close() },
		"fault acme/typo: the App is not installed.*/github-apps/clawup/installations/new": set("CLAWUP_REPOS", "acme/fleet,acme/typo"),
		"fault app: .* clock is 1h0m0s off": func(w *world) {
			w.github.Inject(fake.Fault{Status: 401, Header: http.Header{"Date": {time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}}})
		},
		"fault data folder: this user cannot write": set("CLAWUP_DATA_DIR", filepath.Join(os.DevNull, "data")),
		"fault database: check CLAWUP_DATABASE_URL": func(w *world) {
			gone := httptest.NewServer(nil)
			gone.Close()
			w.env["CLAWUP_DATABASE_URL"] = strings.Replace(gone.URL, "http://", "postgres://app:hunter2@", 1) + "/db"
		},

		`fault permissions: the App lacks Contents \(Read and write\), for.*/settings/apps/clawup/permissions`: edit(func(s *fake.Settings) {
			s.Asked.Permissions["contents"] = fake.Read
		}),
		"fault permissions: the App lacks the Push event":      edit(func(s *fake.Settings) { s.Asked.Events = s.Asked.Events[:7] }),
		"warning permissions: the App lacks Merge queues":      edit(func(s *fake.Settings) { delete(s.Asked.Permissions, "merge_queues") }),
		`warning permissions: .* not need workflows \(write\)`: edit(func(s *fake.Settings) { s.Asked.Permissions["workflows"] = fake.Write }),
		"fault acme/fleet: acme has not accepted Issues":       edit(func(s *fake.Settings) { delete(s.Accepted.Permissions, "issues") }),
		"fault acme/fleet: the App is suspended":               edit(func(s *fake.Settings) { s.Suspended = true }),
		"warning acme/fleet: the App can write to every repo":  edit(func(s *fake.Settings) { s.AllRepos = true }),

		"warning acme/fleet: branch: main is not protected":    rules(),
		"warning acme/fleet: branch: main does not require":    rules(fake.Rule{Type: "pull_request"}),
		"fault acme/fleet: branch: main requires clawup/apply": rules(fake.Rule{Type: "required_status_checks", Checks: []string{"clawup/plan", "clawup/apply"}}),
		"fault acme/fleet: branch: main has a merge queue": func(w *world) {
			rules(fake.Rule{Type: "merge_queue"})(w)
			w.github.EditApp(func(s *fake.Settings) { s.Accepted.Events = nil })
		},
		"warning acme/fleet: branch: main does not require clawup/plan": func(w *world) { // a server with no rulesets
			w.github.Inject(fake.Fault{Path: "/rules/", Status: http.StatusNotFound})
			w.repo.Protect("main")
		},
		"ok acme/fleet: work on acme/shop":                                                  workOn("acme/shop", fake.RepoOptions{}),
		"fault acme/fleet: work on acme/shop: the App is not installed":                     workOn("acme/shop", fake.RepoOptions{NotInstalled: true}),
		"fault acme/fleet: work on other/shop: .* cannot write to other/shop, such as acme": workOn("other/shop", fake.RepoOptions{}),
		"fault acme/fleet: work on other/board: .* cannot write to other/board": func(w *world) {
			w.github.NewRepo("other/board", fake.RepoOptions{})
			w.manifest("tasks: {system: github, repo: other/board}\n")
		},
		"fault acme/empty: fleet: .*push the fleet": func(w *world) {
			w.env["CLAWUP_REPOS"] = w.github.NewRepo("acme/empty", fake.RepoOptions{}).FullName
		},
	}.run(t)
}

func TestSignIn(t *testing.T) {
	t.Parallel()
	with := func(variables ...string) func(*world) {
		return func(w *world) {
			w.setAll(append([]string{
				"CLAWUP_URL=" + strings.TrimSuffix(w.hook, server.HookPath), "CLAWUP_CLIENT_ID=" + fake.ClientID, "CLAWUP_CLIENT_SECRET=" + w.github.ClientSecret,
			}, variables...))
		}
	}
	cases{
		"warning sign-in: sessions travel":                  with(),
		"fault sign-in: CLAWUP_CLIENT_ID is not this App's": with("CLAWUP_CLIENT_ID=Iv1.other"),
		"fault sign-in: .*incorrect_client_credentials":     with("CLAWUP_CLIENT_SECRET=hunter2"),
		"warning sign-in: .* not as the dashboard does":     with("CLAWUP_URL=" + answering(t, http.StatusForbidden, "no")),
	}.run(t)
}

func TestWebhook(t *testing.T) {
	t.Parallel()
	to := func(status int) func(*world) {
		return func(w *world) {
			w.github.SendWebhooksTo(answering(w.t, status, "hello") + server.HookPath + "?token=hunter2")
		}
	}
	cases{
		"fault webhook: the App has no webhook": func(w *world) { w.github.SendWebhooksTo("") },
		"fault webhook: GitHub does not sign":   edit(func(s *fake.Settings) { s.NoSecret = true }),
		"fault webhook: GitHub sends forms":     edit(func(s *fake.Settings) { s.FormEncoded = true }),
		"warning webhook: .* in the clear":      func(*world) {},
		"fault ping: .* another webhook secret": set("CLAWUP_WEBHOOK_SECRET", "hunter2-hunter2"),
		"fault ping: .* and clawup listens at":  func(w *world) { w.github.SendWebhooksTo(strings.TrimSuffix(w.hook, server.HookPath)) },
		"fault ping: .* 200 OK, and not as":     to(http.StatusOK),
		"fault ping: .* 401 Unauthorized, and":  to(http.StatusUnauthorized),
		"fault ping: .* redirects":              to(http.StatusFound),
		"fault ping: .* does not answer from here": func(w *world) {
			w.github.SendWebhooksTo(strings.Replace(w.hook, "http:", "https:", 1) + "?token=hunter2")
			w.github.EditApp(func(s *fake.Settings) { s.InsecureSSL = true })
			assert.Contains(w.t, w.examine(w.t.Context()), "warning webhook: GitHub does not check the certificate")
		},
		"fault deliveries: .* different webhook secrets": func(w *world) {
			w.github.WebhookSecret = "another"
			w.manifest("# edited\n")
		},
		`fault deliveries: .* failed \(Invalid HTTP Response: 502\)`: func(w *world) {
			to(http.StatusBadGateway)(w)
			w.manifest("# edited\n")
		},
		"warning deliveries: the latest arrived, but 1 of the last 3 failed": func(w *world) {
			to(http.StatusBadGateway)(w)
			w.manifest("# edited\n")
			w.github.SendWebhooksTo(w.hook)
			w.manifest("# edited again\n")
		},
		"skipped deliveries: GitHub has sent no event": func(w *world) {
			w.github.AgeDeliveries(30 * 24 * time.Hour)
			w.github.SendWebhooksTo("")
			require.Error(w.t, w.github.Deliver(fake.Delivery{ID: "first", Event: "ping", Body: []byte("{}")}))
			w.github.SendWebhooksTo(w.hook)
		},
	}.run(t)
}

func TestApp_AServiceThatHangsHoldsUpNoOtherCheck(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	hook, branch := w.github.Inject(fake.Fault{Path: "/hook/config", Stall: true}), w.github.Inject(fake.Fault{Path: "/rules/", Stall: true})
	ctx, giveUp := context.WithCancel(t.Context())
	go func() {
		<-hook.Hit()
		<-branch.Hit()
		giveUp()
	}()
	report := w.examine(ctx)
	assert.Contains(t, report, "fault webhook: no answer in time")
	assert.Contains(t, report, "ok acme/fleet: the App is installed")
}
