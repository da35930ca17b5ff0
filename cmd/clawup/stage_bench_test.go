//go:build linux

package main_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/fake/served"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/secret"
)

// BenchmarkFleet times each command, flow and page of the built program on a deployed fleet.
// A row makes its own rounds, so run it with -benchtime 1x. docs/performance.md explains the columns.
func BenchmarkFleet(b *testing.B) {
	for _, size := range []fleetSize{{3, 3, 1}, {100, 10, 1}, {1000, 20, 1}, {100, 10, 10_000}} {
		b.Run(fmt.Sprintf("%d-agents-%d-commits", size.agents, size.commits), func(b *testing.B) {
			s := newStage(b, size)
			s.group("cli", func() { s.benchCommands(commandRows) })
			s.group("slash", s.benchSlashCommands)
			s.group("flow", s.benchFlows)
			s.group("page", s.benchPages)
			s.group("action", s.benchAction)
			s.group("teardown", func() { s.benchCommands(teardownRows) })
		})
	}
}

type fleetSize struct{ agents, hosts, commits int }

// stage is a fleet with its repo, a clone of that, its hosts and a work repo.
type stage struct {
	*testing.B // the innermost benchmark that is running
	fleetSize

	binary, dir string
	env         []string
	files       fakefleet.Repo
	key         *secret.Key
	github      *fakegithub.Server
	repo        *fakegithub.Repo
	shop        shop.Repo
	issues      *fakegithub.Issues
	cloud       *fakehost.Cloud
	app         *served.App
	marks       int
	firstApply  sample
	reached     atomic.Pointer[time.Time]
}

// The first agents get these roles, and are named for them.
var stageRoles = []string{"eng", "tester", "pm"}

var engSoul = fakefleet.Dir(0) + "/SOUL.md"

func stageFiles(size fleetSize) fakefleet.Repo {
	files := fakefleet.Files(size.agents)
	manifest := files["clawup.yaml"]
	for i := range size.agents {
		name := fakefleet.Name(i)
		if i < len(stageRoles) {
			name = "agent-" + stageRoles[i]
			files = files.Replace(fakefleet.Dir(i)+"/identity.yaml", "role: worker", "role: "+stageRoles[i])
		}
		manifest = strings.Replace(manifest, "name: "+fakefleet.Name(i), fmt.Sprintf("name: %s\n    host: h%d", name, i%size.hosts), 1)
	}
	manifest += "work: {repos: [acme/shop], checks: [" + shop.Check + "]}\ntasks: {system: github, repo: acme/shop, poll: 6h}\n"
	return files.With("clawup.yaml", manifest).
		Replace("clawup.yaml", "name: agent-eng", "name: agent-eng\n    envVars: {GH_TOKEN: \"${env:ENG_TOKEN}\"}").
		With(fakefleet.Dir(0)+"/evals.yaml", "evals:\n  - {name: knows its owner, prompt: Who, must: [Owner]}\n")
}

func newStage(b *testing.B, size fleetSize) *stage {
	s := &stage{B: b, fleetSize: size, binary: build(b), dir: filepath.Join(b.TempDir(), "fleet"), files: stageFiles(size), cloud: fakehost.Start(b)}
	var err error
	s.github, err = fakegithub.Start()
	require.NoError(b, err)
	b.Cleanup(s.github.Close)
	s.github.Hold()
	s.repo, s.shop = s.github.NewRepo("acme/fleet", fakegithub.RepoOptions{Private: true}), shop.NewRepo(s.github, "acme/shop")
	s.issues = s.github.ServeTickets()
	s.key, err = secret.GenerateKey()
	require.NoError(b, err)
	secrets := secret.NewFile(s.key)
	require.NoError(b, secrets.Set("ANTHROPIC_API_KEY", "a key for the model"))
	require.NoError(b, secrets.Set("ENG_TOKEN", s.shop.PersonalToken(shop.Engineer, fakegithub.Write)))
	files, err := fakegithub.FilesOf(s.files.With("secrets.yaml", string(secrets.Marshal())).FS())
	require.NoError(b, err)
	s.repo.Commit("main", "Start the fleet", files)
	// The manifest never changes, which makes the search for its earlier versions longest.
	for i := 1; i < size.commits; i++ {
		path := "NOTES.md"
		if i%10 == 0 {
			path = fakefleet.Dir(i/10%size.agents) + "/TOOLS.md"
		}
		s.repo.Commit("main", "Edit", s.edit(path))
	}
	s.github.TakeHeld()

	token := s.repo.PersonalToken(fakegithub.Maintainer, fakegithub.Admin)
	s.env = append(s.cloud.Environ(), "CLAWUP_KEY="+s.key.Reveal(), "GITHUB_API_URL="+s.github.URL, "GITHUB_SERVER_URL="+s.github.URL,
		"AWS_EC2_METADATA_DISABLED=true", "HTTPS_PROXY=http://127.0.0.1:9", "HOME="+b.TempDir(), "GH_TOKEN="+token)
	require.NoError(b, os.Mkdir(s.dir, 0o755))
	s.git("clone", "-q", strings.Replace(s.repo.CloneURL, "//", "//x:"+token+"@", 1), ".")
	s.git("remote", "set-url", "origin", s.repo.CloneURL)
	s.firstApply = s.clawup("apply --yes")
	for i := range stageRoles {
		s.host(i).Gateway.Answer(s.answer)
	}
	return s
}

// host is that of the i-th agent.
func (s *stage) host(i int) *fakehost.Host {
	return s.cloud.Host(fmt.Sprintf("bench-h%d-fsn1", i%s.hosts))
}

// reach notes the first moment of a round at which a turn begins, or an edit is on its host.
func (s *stage) reach() { s.reached.CompareAndSwap(nil, new(time.Now())) }

func (s *stage) answer(turn fakegateway.Turn) (string, error) {
	s.reach()
	if turn.Dir() == "" || turn.Agent == "agent-pm" {
		return shop.Acknowledge(turn)
	}
	return shop.Answer(turn)
}

// mark is a word that is new each time.
func (s *stage) mark() string {
	s.marks++
	return fmt.Sprint("mark-", s.marks)
}

// edit adds a new line to a file.
func (s *stage) edit(path string) fakegithub.Files {
	return fakegithub.Files{path: fakegithub.Text(s.files[path] + s.mark() + "\n")}
}

// editAsAgent has the engineer change a file of git's, until the row ends.
func (s *stage) editAsAgent() {
	was, err := s.host(0).ReadFile("agent-eng", "IDENTITY.md")
	require.NoError(s, err)
	require.NoError(s, s.host(0).WriteFile("agent-eng", "IDENTITY.md", was+s.mark()+"\n"))
	s.Cleanup(func() { require.NoError(s, s.host(0).WriteFile("agent-eng", "IDENTITY.md", was)) })
}

func (s *stage) git(args ...string) {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = s.dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	require.NoError(s, err, string(out))
}

func (s *stage) group(name string, rows func()) {
	outer := s.B
	outer.Run(name, func(b *testing.B) {
		s.B = b
		b.Cleanup(func() { s.B = outer })
		rows()
	})
}

// sample is one round's figures, by column. Its wait is under "ms".
type sample map[string]float64

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// A row has up to three warm rounds, and begins no further one once they have taken half a second.
const mostRounds, roundsFor = 3, 500 * time.Millisecond

// row reports a cold round, and the median one of the warm rounds that follow. A nil sample says that there is no warm round.
func (s *stage) row(name string, round func(cold bool) sample) {
	s.group(name, func() {
		for s.Loop() {
			cold := round(true)
			var warm []sample
			for began := time.Now(); len(warm) < mostRounds && time.Since(began) < roundsFor; {
				next := round(false)
				if next == nil {
					break
				}
				warm = append(warm, next)
			}
			s.report(cold, warm)
		}
	})
}

func (s *stage) report(cold sample, warm []sample) {
	s.ReportMetric(0, "ns/op") // it would count what a round prepares
	s.ReportMetric(cold["ms"], "cold-ms")
	shown := cold
	if len(warm) > 0 {
		slices.SortFunc(warm, func(a, b sample) int { return cmp.Compare(a["ms"], b["ms"]) })
		shown = warm[len(warm)/2]
		s.ReportMetric(shown["ms"], "warm-ms")
	}
	for column, value := range shown {
		if column != "ms" {
			s.ReportMetric(value, column)
		}
	}
}
