package fleet_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fleet"
)

func withWork(t *testing.T, lines string) *fleet.Fleet {
	t.Helper()
	f, problems := load(t, small.Append(manifest, lines))
	require.NoError(t, problems.Err())
	return f
}

func TestWork_DefaultsToTheRepoOfTheTemplates(t *testing.T) {
	for written, want := range map[string]string{
		"acme/shop":                               "acme/shop",
		"https://github.com/Acme/shop.js":         "Acme/shop.js",
		"https://ghe.invalid:8443/acme/shop.git/": "acme/shop",
		"git@github.com:acme/shop.git":            "acme/shop",
		"github.com/acme/shop":                    "acme/shop",
		"https://github.com/acme":                 "",
		"https://github.com/acme/shop/tree/main":  "",
		"https://me:secret@github.com/acme/shop":  "",
		"acme/..":                                 "",
		"ask the owner":                           "",
	} {
		f, problems := load(t, small.Append(manifest, "templateVars: {GITHUB_REPO: '"+written+"'}\n"))
		assert.NotContains(t, problems.String(), "work", written)
		work := fleet.Work{ChecksTimeout: 20 * time.Minute, TurnTimeout: 30 * time.Minute, BuildTimeout: 2 * time.Hour, Rounds: 3}
		if want != "" {
			work.Repos = []fleet.WorkRepo{{Name: want}}
		}
		assert.Equal(t, work, f.Work, written)
	}
	assert.Empty(t, withWork(t, "templateVars: {GITHUB_REPO: acme/shop}\nwork: {repos: []}\n").Work.Repos)
}

func TestWork_ARepoKeepsWhatItDoesNotReplace(t *testing.T) {
	f := withWork(t, `    maxRuns: 5
templateVars: {GITHUB_REPO: acme/unlisted}
work:
  repos: [{name: acme/site, checks: [npm test]}, Acme/Shop, {name: acme/docs, setup: [], checks: []}]
  setup: [make deps]
  checks: [make test, true]
  checksTimeout: 1h 30m
  turnTimeout: 90S
  buildTimeout: 3h
  approve: yes
  rounds: 1
  reviewBots: ["Rabbit[bot]", "@rabbit", lint]
`)
	shop := fleet.WorkRepo{Name: "Acme/Shop", Setup: []string{"make deps"}, Checks: []string{"make test", "true"}}
	assert.Equal(t, fleet.Work{
		Repos:         []fleet.WorkRepo{{Name: "acme/docs"}, shop, {Name: "acme/site", Setup: shop.Setup, Checks: []string{"npm test"}}},
		ChecksTimeout: 90 * time.Minute, TurnTimeout: 90 * time.Second, BuildTimeout: 3 * time.Hour, Approve: true, Rounds: 1, ReviewBots: []string{"lint[bot]", "rabbit[bot]"},
	}, f.Work)
	found, _ := f.Work.Repo("acme/SHOP")
	assert.Equal(t, shop, found)
	assert.True(t, f.Work.IsReviewBot("RABBIT[bot]"))
	assert.False(t, f.Work.IsReviewBot("rabbit"), "a person can have the bot's name")
	assert.Equal(t, []int{5, 2}, []int{f.AllAgents()[0].MaxRuns, onlyAgent(t, small).MaxRuns})
}

func TestWork_FaultsHaveAPlaceAndAMend(t *testing.T) {
	for written, want := range map[string]string{
		`repos: [shop]`:                       "9:11: this must be one repo as owner/name",
		`repos: [acme/*]`:                     "9:11: this must be one repo as owner/name",
		`repos: [[a/b]]`:                      "9:11: this must be one repo as owner/name",
		`repos: [a/b, {name: A/B}]`:           "9:23: A/B is under repos twice",
		`repos: [{name: a/b, cheks: [make]}]`: `9:23: unknown key "cheks"; did you mean "checks"?`,
		`repos: [{checks: [make]}]`:           "9:11: name is missing",
		`repos: a/b`:                          "9:10: repos must be a list",
		`checks: make test`:                   "9:11: checks must be a list",
		`checks: [make, ""]`:                  "9:18: this command is empty",
		`setup: ["login ${env:TOKEN}"]`:       "9:11: setup and checks run a pull request's code",
		`checksTimeout: 20`:                   "9:18: this must be a time from 1s to 6h with its unit",
		`turnTimeout: 7h`:                     "9:16: this must be a time from 1s to 6h",
		`rounds: 0`:                           "9:11: rounds must be a number above 0",
		`rounds: 21`:                          "9:11: rounds is at most 20",
		`reviewBots: ["*"]`:                   "9:16: this must be the login of one GitHub App",
		`aprove: true`:                        `9:3: unknown key "aprove"; did you mean "approve"?`,
		`checks: [make]`:                      "8:1: warning: work has no effect without a repo",
	} {
		_, problems := load(t, small.Append(manifest, "work:\n  "+written+"\n"))
		assert.Contains(t, problems.String(), "clawup.yaml:"+want, written)
	}
}

func TestWork_GoesToEnabledAgentsThatCanDoIt(t *testing.T) {
	names := func(agents []*fleet.Agent) (names []string) {
		for _, a := range agents {
			names = append(names, a.Name)
		}
		return names
	}
	const others = `  - {preset: eng, name: ada, role: Tester}
  - {preset: tester, name: off, enabled: false}
  - {preset: pm}
`
	f := withWork(t, others+"  - {preset: eng, name: zed, role: builder}\n")
	assert.Equal(t, []string{"ada"}, names(f.Testers()))
	assert.Equal(t, []string{"agent-eng", "zed"}, names(f.Resolvers()))
	for preferred, want := range map[string]string{"": "agent-eng", "Zed": "zed", "ada": "ada", "off": "agent-eng", "agent-pm": "agent-eng"} {
		assert.Equal(t, want, f.Resolver(preferred).Name, preferred)
	}
	assert.Equal(t, []string{"ada"}, names(withWork(t, "    enabled: false\n"+others).Resolvers()))
	assert.Nil(t, withWork(t, "    enabled: false\n").Resolver("agent-eng"))
}
