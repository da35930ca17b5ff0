//go:build e2e && linux

package soak_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
)

// sabotage stops the App and spoils a fleet that has passed, to see each check notice.
func (s *storm) sabotage(t *testing.T) {
	s.app.Stop()
	notices := func(found faults, text string) {
		t.Helper()
		assert.Contains(t, strings.Join(found, "\n"), text)
	}
	remembering := s.roster.those(func(a *agent) bool { return !a.retired && len(s.diary.of(a)) > 0 })
	require.NotEmpty(t, remembering)
	a := remembering[0]
	h := s.cloud.Host(serverName(a.squad.name, a.squad.region))

	require.NoError(t, os.Remove(h.WorkspacePath(a.name(), s.diary.of(a)[0])))
	notices(s.memoryFaults(), a.name()+" has lost 1 of")
	require.NoError(t, h.WriteFile(a.name(), "SOUL.md", "stale"))
	notices(s.fleetFaults(), "SOUL.md of "+a.name())
	h.Crash()
	notices(s.fleetFaults(), "runs []")

	for _, other := range s.roster.agents {
		other.model = "anthropic/claude-unheard-of"
	}
	a.squad.name = "elsewhere"
	s.roster.newSecret()
	s.roster.places = map[string]bool{}
	s.repo.Commit("main", "What no App hears of", s.roster.settings())
	for _, text := range []string{"the tip's apply", "lacks its server", "the server team-squad", "the volume team-squad", "tip's config", "tip's secret"} {
		notices(s.fleetFaults(), text)
	}

	unplanned := s.people.open("What no App plans", fakegithub.Files{a.path("USER.md"): s.roster.prose()})
	s.people.reviews, s.people.commands[unplanned] = []review{{unplanned, a}}, 1
	for _, text := range []string{"should have one plan", "the plan check", "has 1 commands"} {
		notices(s.githubFaults(), text)
	}
	assert.Len(t, growth([]usage{{80, 20, 5, 30, 80}, {110, 40, 40, 60, 120}}), 5)
}
