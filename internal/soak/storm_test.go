//go:build e2e && linux

// Package soak_test puts the built App through a storm, and then looks at what it has left on the stand-ins.
package soak_test

import (
	"flag"
	"math/rand/v2"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/fake/machine"
	"github.com/clawup/clawup/internal/secret"
)

// The defaults are the short form. `make soak` sets the full one.
var (
	seed   = flag.Uint64("seed", 1, "of the storm's choices")
	agents = flag.Int("agents", 9, "in the fleet at first")
	hosts  = flag.Int("hosts", 3, "that share them")
	pulls  = flag.Int("pulls", 60, "to open, of which most are merged")
	kills  = flag.Int("kills", 10, "of the App")
)

const (
	// Lulls come this often while the App is being killed. Each ends in every check, so that no later push hides a fault.
	killsPerLull = 5
	// The App then lives through this many equal stretches, and is measured after each.
	stretches = 4
)

func TestMain(m *testing.M) { machine.Main(m) }

type storm struct {
	*testing.T
	random  *rand.Rand
	weather *weather
	github  *fakegithub.Server
	repo    *fakegithub.Repo
	cloud   *fakehost.Cloud
	post    *post
	app     *app
	roster  *roster
	diary   *diary
	people  *people
	sites   []*httptest.Server
}

func newStorm(t *testing.T) *storm {
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	s := &storm{T: t, random: rand.New(rand.NewPCG(*seed, 0)), weather: newWeather(*seed), cloud: fakehost.Start(t)}

	site := httptest.NewUnstartedServer(nil)
	s.github = fakegithub.New("http://" + site.Listener.Addr().String())
	site.Config.Handler = s.weather.overHTTP("GitHub", s.github)
	site.Start()
	t.Cleanup(site.Close)
	t.Cleanup(s.github.Close)
	s.github.ServeIssues()
	s.github.Hold()
	s.repo = s.github.NewRepo("acme/fleet", fakegithub.RepoOptions{Private: true})

	api := httptest.NewServer(s.weather.overHTTP("Hetzner", s.cloud.API))
	t.Cleanup(api.Close)
	s.sites = []*httptest.Server{site, api}
	s.roster = newRoster(t, s.random, key)
	s.app = newApp(t, s.github, "CLAWUP_KEY="+key.Reveal(), "HCLOUD_TOKEN="+s.cloud.Token, "HCLOUD_ENDPOINT="+api.URL,
		"ALL_PROXY="+s.weather.overSSH(t, s.cloud.Proxy))
	s.post = &post{github: s.github, app: s.app, random: rand.New(rand.NewPCG(*seed, 1))}
	s.diary = &diary{cloud: s.cloud, pages: map[int][]string{}}
	s.people = &people{storm: s, commands: map[*fakegithub.Pull]int{}}

	s.repo.Commit("main", "Add the fleet", s.roster.files())
	s.app.start()
	s.lull(s.fleetFaults)
	t.Cleanup(s.diary.keep())
	return s
}

func TestStorm(t *testing.T) {
	s := newStorm(t)
	stretch := *pulls / 10
	rough := *pulls - stretches*stretch

	s.post.loses = true
	for kill := 1; kill <= *kills; kill++ {
		endsInLull := kill%killsPerLull == 0 || kill == *kills
		s.blow(kill*rough / *kills - s.people.opened)
		if kill == *kills/2 {
			s.people.retireMost()
		}
		if endsInLull {
			s.people.mend()
			s.post.flush()
		}
		s.await(s.random.IntN(s.callsPerApply()))
		s.app.Kill()
		s.post.carry() // to nobody
		s.app.start()
		if endsInLull { // the start has brought the round of catching up, which otherwise comes every five minutes
			s.lull(s.fleetFaults, s.memoryFaults, s.githubFaults)
		}
	}

	// From here on, the App must get by without a restart.
	s.post.loses = false
	var used []usage
	for i := range stretches {
		if i == 0 {
			s.fillDisk(stretch)
		} else {
			s.blow(stretch)
		}
		s.people.mend()
		s.lull(s.fleetFaults, s.memoryFaults, s.githubFaults)
		s.hangUp()
		used = append(used, s.app.usage())
		t.Logf("stretch %d: %+v", i+1, used[i])
	}
	// The timer of a failed call runs to its end, and a collection may be two minutes away. A leak outlasts both.
	for began := time.Now(); growth(used) != nil && time.Since(began) < 150*time.Second; {
		used[stretches-1] = s.app.usage()
	}
	require.Empty(t, growth(used))
	t.Logf("%d pull requests, %d merged; %d kills; %s; %s; %d memory files", s.people.opened, s.people.merged, *kills, s.post, s.weather, s.diary.count())

	t.Run("each check can fail", s.sabotage)
}

// blow opens pull requests faster than the App can follow, so that most changes meet an apply under way.
func (s *storm) blow(pulls int) {
	for range pulls {
		s.people.act()
		s.post.carry()
		s.await(s.random.IntN(s.callsPerApply()))
	}
}

// hangUp empties the App's pools of idle connections, whose size is chance. One with an unread answer stays open on its side.
// It would hide a pool that each job makes and drops, so no more may be open than the App's own pools hold.
func (s *storm) hangUp() {
	require.Less(s, s.app.usage().Files, 80)
	for _, site := range s.sites {
		site.CloseClientConnections()
	}
}

func (s *storm) callsPerApply() int { return 60 + 2**hosts }

// fillDisk has the App's disk fill up in the middle of its work, and stay full for some pull requests.
func (s *storm) fillDisk(pulls int) {
	s.blow(pulls / 2)
	free := s.app.fillDisk()
	for range pulls - pulls/2 {
		s.people.act()
		s.post.carry()
		time.Sleep(time.Second) // no call may come to wait for
	}
	s.post.flush()
	require.NotEmpty(s, s.post.refused, "the full disk has kept no webhook from being stored")
	free()
	s.post.redeliver()
}

// await returns after so many outside calls, or when the App has no job left. Unlike a time, that holds on any machine.
func (s *storm) await(calls int) {
	for until := s.weather.calls() + calls; s.weather.calls() < until && s.busy(); {
		time.Sleep(10 * time.Millisecond)
	}
}

// busy reports whether the App has jobs. It makes time pass for those that wait, and for the stand-ins' rate limits.
func (s *storm) busy() bool {
	s.cloud.API.SetBudget(3600)
	s.github.ResetCalls()
	if s.weather.quietFor() < 100*time.Millisecond {
		return true
	}
	require.Less(s, s.weather.quietFor(), 3*time.Minute, "the App has jobs, and does nothing")
	time.Sleep(100 * time.Millisecond)
	s.app.hurry()
	return s.app.metric("clawup_jobs_unfinished") != 0
}

func (s *storm) rest() {
	s.post.flush()
	for began := time.Now(); s.busy(); time.Sleep(10 * time.Millisecond) {
		require.Less(s, time.Since(began), 15*time.Minute, "the App does not come to rest")
	}
}

// lull pushes nothing, and waits until the checks find no fault. Calls go on failing meanwhile.
func (s *storm) lull(checks ...func() faults) {
	s.Helper()
	for {
		s.rest()
		var found faults
		for _, check := range checks {
			found = append(found, check()...)
		}
		if found == nil {
			s.Logf("all is well after %d pull requests", s.people.opened)
			return
		}
		if s.weather.quietFor() > 30*time.Second {
			s.Fatalf("after %d pull requests:\n%s", s.people.opened, strings.Join(found[:min(len(found), 30)], "\n"))
		}
		time.Sleep(time.Second)
	}
}
