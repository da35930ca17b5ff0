package plan_test

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/plan"
	"github.com/clawup/clawup/internal/secret"
)

const (
	manifest = "clawup.yaml"
	engYAML  = "eng/identity.yaml"
)

var small = fakefleet.Small()

func between(t *testing.T, base, head fakefleet.Repo) *plan.Plan {
	t.Helper()
	return new(plan.Planner).Trees(t.Context(), fleet.Tree{FS: base.FS()}, fleet.Tree{FS: head.FS()})
}

func everyFormat(t *testing.T, p *plan.Plan) string {
	t.Helper()
	data, err := json.Marshal(p)
	require.NoError(t, err)
	return string(data) + p.Text() + p.Markdown(plan.MarkdownOptions{})
}

// withSecret returns the repo with a secrets.yaml, and again with a new value in it.
func withSecret(t *testing.T, repo fakefleet.Repo, name string) (before, rotated fakefleet.Repo) {
	t.Helper()
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	file := secret.NewFile(key)
	require.NoError(t, file.Set(name, "one"))
	before = repo.With(secret.FileName, string(file.Marshal()))
	require.NoError(t, file.Set(name, "two"))
	return before, repo.With(secret.FileName, string(file.Marshal()))
}

func TestPlan_SaysWhatHappensToTheAgent(t *testing.T) {
	base, rotated := withSecret(t, small.With("eng/BOOTSTRAP.md", "x\n"), "ANTHROPIC_API_KEY")
	for name, tt := range map[string]struct {
		head     fakefleet.Repo
		action   plan.Action
		restarts bool
		says     string
	}{
		"soul":         {base.Append("eng/SOUL.md", "Be brief.\n"), plan.Update, false, " You work for Owner.\n+Be brief.\n"},
		"new file":     {base.With("eng/notes.md", "x\n"), plan.Update, false, "notes.md (new)"},
		"binary file":  {base.With("eng/logo.png", "\x00\xff"), plan.Update, false, "binary or large file, 0 → 2 bytes"},
		"seeded file":  {base.With("eng/BOOTSTRAP.md", "y\n"), plan.Update, false, "BOOTSTRAP.md (for new agents only)"},
		"model":        {base.Append(manifest, "    model: anthropic/b\n"), plan.Update, false, "model anthropic/claude-opus-4-6 → anthropic/b"},
		"new provider": {base.Append(manifest, "    model: openai/b\n"), plan.Update, false, "! new access for agent-eng: secret OPENAI_API_KEY (not in secrets.yaml)"},
		"rotation":     {rotated, plan.Update, false, "new value for secret ANTHROPIC_API_KEY"},
		"emoji":        {base.Replace(engYAML, "mag", "memo"), plan.Update, true, `+          "emoji": "📝"`},
		"variable":     {base.Append(manifest, "    envVars: {LEVEL: debug}\n"), plan.Update, true, "environment: LEVEL"},
		"plugin":       {base.Append(engYAML, "plugins: [telegram]\n"), plan.Update, false, "; plugin telegram"},
		"hook":         {base.Append(manifest, "hooks: {preStart: 'true'}\n"), plan.Update, true, "! new access for agent-eng: hook fleet preStart"},
		"endpoint":     {base.Append(manifest, "modelProviders: {anthropic: {baseUrl: 'http://127.0.0.1:9'}}\n"), plan.Update, false, "new access for agent-eng: model endpoint http://127.0.0.1:9"},
		"checklist":    {base.With("eng/HEARTBEAT.md", "- look\n"), plan.Update, false, ": 96 wake-ups a day, each at least one call to anthropic/"},
		"no checklist": {base.Append("clawup.yaml", "    schedule: '* * * * *'\n"), plan.Update, false, "no heartbeat until HEARTBEAT.md"},
		"upgrade":      {base.Append(manifest, "openclawVersion: 2026.10.1\n"), plan.Update, true, "OpenClaw 2026.9.6 → 2026.10.1"},
		"type":         {base.Replace(manifest, "cpx22", "cpx32"), plan.Resize, true, "1 agent to resize · +€16.00 a month (€37.13 in all)"},
		"volume":       {base.Append(manifest, "    volumeSize: 120\n"), plan.Resize, false, "! resize agent-eng: the volume grows from 20 to 120 GB"},
		"architecture": {base.Replace(manifest, "cpx22", "cax21"), plan.Replace, true, "1 agent to replace · −€9.00 a month"},
		"region":       {base.Replace(manifest, "fsn1", "hel1"), plan.Replace, true, "its memory is copied to a new cpx22 machine in hel1"},
		"provider":     {base.Append(manifest, "    provider: aws\n"), plan.Replace, true, "1 agent to replace · −€19.99 and +$42.69 a month (€1.14 and $42.69 in all)"},
		"host":         {base.Append(manifest, "    host: other\n"), plan.Replace, true, "copied from the host agent-eng to the host other"},
		"rename":       {base.Append(manifest, "    name: lead\n    renamedFrom: agent-eng\n    host: agent-eng\n"), plan.Update, true, "it takes over the memory of agent-eng"},
		"network":      {base.Append(manifest, "network: tailscale\n"), plan.Update, false, "its public SSH port closes"},
		"allowances":   {base.Append(manifest, "    provider: local\n    allow: [files, shell]\n"), plan.Replace, true, "access to this computer's files, shell"},
		"no price":     {base.Replace(manifest, "cpx22", "ccx33"), plan.Resize, true, "without the ccx33 machines, whose price is unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			p := between(t, base, tt.head)
			require.NoError(t, p.Problems.Err())
			require.Len(t, p.Changes, 1)
			assert.Equal(t, tt.action, p.Changes[0].Action)
			assert.Equal(t, tt.restarts, p.Changes[0].Restarts)
			assert.Contains(t, p.Text(), tt.says)
		})
	}
}

func TestPlan_SaysWhatAnOlderOpenClawTakesAway(t *testing.T) {
	rising := []string{"2026.9.6", "2026.9.10-alpha.3", "2026.9.10-beta.2", "2026.9.10-beta.10", "2026.9.10", "2026.9.10-1", "2026.10.1"}
	at := func(i int) fakefleet.Repo { return small.Append(manifest, "openclawVersion: "+rising[i]+"\n") }
	for i := range len(rising) - 1 {
		assert.NotContains(t, between(t, at(i), at(i+1)).Text(), "out of use")
		assert.Contains(t, between(t, at(i+1), at(i)).Text(), "since the upgrade from "+rising[i]+" go out of use")
	}
}

func TestPlan_NamesSkillsAndPluginsWithNoPin(t *testing.T) {
	repo := small.Replace(engYAML, "[]", "['clawhub:acme/tides', 'clawhub:notes@1.0.0']").Append(manifest, "    plugins: {archive: {}, slack: {}}\n")
	p := between(t, repo, repo)
	assert.Equal(t, []string{"clawhub:acme/tides", "plugin archive"}, p.Unpinned)
	assert.Contains(t, p.Text(), "when the host's programs change: clawhub:acme/tides. Run clawup lock")
	assert.Contains(t, p.Text(), "a new OpenClaw: plugin archive. To pin one, give it a version")
	assert.NotContains(t, p.Text(), "every deploy")
}

func TestPlan_ShowsWhatAHookRuns(t *testing.T) {
	hooked := small.Append(engYAML, "hooks: {preStart: echo one}\n")
	assert.Contains(t, between(t, fakefleet.Repo{"README.md": "x"}, hooked).Text(), "+echo one\n")
	assert.Empty(t, between(t, hooked, hooked).Diffs)
	p := between(t, hooked, hooked.Replace(engYAML, "one", "ghp_0123456789abcdefghij"))
	assert.Contains(t, p.Text(), "=== hook identity preStart (agent-eng)\n@@ -1 +1 @@\n-echo one\n+echo [redacted]\n")
}

func TestPlan_RefusesWhatWouldLoseMemoryOrMachines(t *testing.T) {
	base, _ := withSecret(t, small, "A")
	another, _ := withSecret(t, small, "A")
	for want, head := range map[string]fakefleet.Repo{
		"clawup.yaml:8:17: the volume of agent-eng has 20 GB, and a volume cannot shrink; set volumeSize: 20": base.Append(manifest, "    volumeSize: 10\n"),
		"secrets.yaml no longer has the fleet id":                                                             another,
		"clawup.yaml:8:18: agent-eng is still in the fleet":                                                   base.Append(manifest, "    renamedFrom: agent-eng\n"),
		"b takes over the memory of a already":                                                                base.Append(manifest, "  - {preset: pm, name: b, renamedFrom: a}\n  - {preset: pm, name: c, renamedFrom: a}\n"),
		"give its agents one region":                                                                          base.Append(manifest, "    region: hel1\n  - {preset: pm, host: agent-eng, region: nbg1}\n"),
	} {
		require.ErrorContains(t, between(t, base, head).Problems.Err(), want)
	}

	onOwnMachine := base.Append(manifest, "    provider: ssh\nmachines: {agent-eng: {address: box.invalid, hostKey: "+hostKey+"}}\n")
	require.NoError(t, between(t, base, onOwnMachine).Problems.Err())
	require.ErrorContains(t, between(t, onOwnMachine, base).Problems.Err(), "clawup needs the address of agent-eng")
}

var hostKey = host.AuthorizedKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))

func TestPlan_SaysWhenTheApplyWillWait(t *testing.T) {
	base, _ := withSecret(t, small, "A")
	four := base.Append(manifest, "  - {preset: pm}\n  - {preset: tester}\n  - {preset: pm, name: other}\n")
	assert.Contains(t, between(t, four, base).Text(), "will wait for a confirmation, because it retires most of the fleet")
	assert.Empty(t, between(t, four, four.Replace(manifest, "  - {preset: pm}\n  - {preset: tester}\n", "")).Notes)
	assert.Contains(t, between(t, base, base.Replace(manifest, "team", "crew")).Text(), "because a new stackName moves every agent")
}

func TestPlan_OfABrokenFleetRetiresNothing(t *testing.T) {
	for _, head := range []fakefleet.Repo{{"README.md": "x"}, small.With(manifest, ""), small.With(manifest, "a: ["), small.Replace(manifest, "agents", "agent")} {
		p := between(t, small, head)
		assert.True(t, p.Failed())
		assert.Empty(t, p.Changes)
		assert.Equal(t, "1 error, so nothing can be deployed", p.Headline())
	}
}

func TestPlan_CanMendABrokenBase(t *testing.T) {
	p := between(t, small.Append(manifest, "    modle: x\n"), small)
	assert.False(t, p.Failed())
	assert.Empty(t, p.Changes)
	assert.Contains(t, p.Text(), "The base has errors")
}

func TestPlan_CreatesAndRetires(t *testing.T) {
	first := between(t, fakefleet.Repo{"README.md": "x"}, small)
	assert.Equal(t, "1 agent to create · +€21.13 a month (€21.13 in all)", first.Headline())
	assert.Empty(t, first.Notes)

	renamed := between(t, small, small.Append(manifest, "    name: lead\n"))
	assert.Equal(t, "1 agent to retire, 1 to create · +€1.15 a month (€22.28 in all)", renamed.Headline(), "the old volume is still paid for")
	assert.Contains(t, renamed.Problems.String(), "lead looks like agent-eng under a new name, and would start with no memory; to keep the memory, add renamedFrom: agent-eng")
	renamed = between(t, small, small.Append(manifest, "    name: lead\n    displayName: Lead\n"))
	assert.Contains(t, renamed.Problems.String(), "lead looks like agent-eng under a new name")
	renamed = between(t, small, small.Append(manifest, "    name: lead\n    role: lead\n    renamedFrom: agent-egn\n"))
	assert.Contains(t, renamed.Problems.String(), `clawup.yaml:10:18: warning: the fleet has no agent-egn now, so lead may start with no memory; did you mean "agent-eng"?`)
}

func TestPlan_AVolumeKeepsItsSizeWhenItsLargestAgentLeaves(t *testing.T) {
	p := between(t, small.Append(manifest, "  - {preset: pm, host: agent-eng, volumeSize: 120}\n"), small)
	require.NoError(t, p.Problems.Err())
	assert.Contains(t, p.Headline(), "still €26.85 a month")
}

func TestPlan_ASquadMateGainsTheNewcomersSecrets(t *testing.T) {
	p := between(t, small, small.Append(manifest, "  - {preset: pm, host: agent-eng, volumeSize: 20, deps: [gh]}\n"))
	require.Len(t, p.Changes, 2)
	assert.Equal(t, plan.Create, p.Changes[0].Action)
	assert.Equal(t, []plan.Access{{Kind: "secret", Name: "PM_GITHUB_TOKEN", Note: "not in secrets.yaml"}}, p.Changes[1].Access)
	assert.True(t, p.Changes[1].Restarts)
}

func TestPlan_AnEditInASquadNamesOnlyItsAgent(t *testing.T) {
	squad := small.Append(manifest, "  - {preset: pm, host: agent-eng}\n")
	p := between(t, squad, squad.Append(engYAML, "model: anthropic/b\n"))
	require.Len(t, p.Changes, 1)
	require.Len(t, p.Diffs, 1)
	assert.Equal(t, []string{"agent-eng"}, p.Diffs[0].Agents)
}

func TestPlan_ShowsASharedChangeOnce(t *testing.T) {
	base := small.With("eng/SOUL.md", "I am {{AGENT_NAME}}.\n")
	for i := range 30 {
		base = base.Append(manifest, fmt.Sprintf("  - {identity: ./eng, name: a%d, displayName: N%[1]d}\n", i))
	}
	p := between(t, base, base.Append("eng/SOUL.md", "Be brief.\n"))
	require.Len(t, p.Changes, 31)
	comment := p.Markdown(plan.MarkdownOptions{Limit: 65536})
	assert.Equal(t, 1, strings.Count(comment, "+Be brief."))
	assert.Equal(t, 1, strings.Count(comment, "| update |"))
}

func TestPlan_NeverShowsASecret(t *testing.T) {
	const literal, inConfig, pasted = "a-plain-value-0123", "p4ss w0rd", "ghp_0123456789abcdefghij"
	base := small.Append(manifest, "    envVars:\n      SERVICE: "+literal+"\n    plugins:\n      other: {password: "+inConfig+"}\n").
		With("eng/SOUL.md", "Call it with {{SERVICE}}.\nOr with "+pasted+".\n")
	swapped := base.Replace(manifest, literal, "${env:SERVICE}").Replace(manifest, inConfig, `"${env:OTHER}"`).Replace("eng/SOUL.md", pasted, "nothing")
	for name, p := range map[string]*plan.Plan{
		"removed":     between(t, base, swapped),
		"added":       between(t, swapped, base),
		"created":     between(t, fakefleet.Repo{"README.md": "x"}, base),
		"broken base": between(t, base.Append(manifest, "    modle: x\n"), swapped),
	} {
		shown := everyFormat(t, p)
		require.Contains(t, shown, "Call it with [redacted]", name)
		for _, value := range []string{literal, inConfig, pasted} {
			assert.NotContains(t, shown, value, name)
		}
	}
}

func TestPlan_NamesExactlyTheAgentsThatDiffer(t *testing.T) {
	type agent struct{ soul, model int }
	draw := func(t *rapid.T) (fakefleet.Repo, map[string]agent) {
		repo, agents := fakefleet.Repo{manifest: fakefleet.Header + "agents:\n"}, map[string]agent{}
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 4, rapid.ID).Draw(t, "names") {
			a := agent{rapid.IntRange(0, 1).Draw(t, "soul"), rapid.IntRange(0, 1).Draw(t, "model")}
			agents[name] = a
			repo = repo.Append(manifest, fmt.Sprintf("  - {name: %s, identity: ./%[1]s, model: anthropic/m%d}\n", name, a.model)).
				With(name+"/identity.yaml", fakefleet.Identity(name)).With(name+"/SOUL.md", fmt.Sprint(a.soul))
		}
		return repo, agents
	}
	seeded(t)
	rapid.Check(t, func(rt *rapid.T) {
		base, before := draw(rt)
		head, after := draw(rt)
		want, got := map[string]plan.Action{}, map[string]plan.Action{}
		for name := range before {
			want[name] = plan.Retire
		}
		for name, a := range after {
			if old, existed := before[name]; !existed {
				want[name] = plan.Create
			} else if want[name] = plan.Update; old == a {
				delete(want, name)
			}
		}
		p := between(t, base, head)
		for _, c := range p.Changes {
			got[c.Agent] = c.Action
		}
		assert.Equal(rt, want, got)
		assert.False(rt, slices.ContainsFunc(p.Changes, func(c plan.Change) bool { return c.Restarts }))
	})
}

func TestPlan_OrderOfAgentsChangesNothing(t *testing.T) {
	const pm, tester = "  - {preset: pm, host: squad}\n", "  - {preset: tester, host: squad}\n"
	p := between(t, small.Append(manifest, pm+tester), small.Replace(manifest, "agents:\n", "agents:\n"+tester+pm))
	require.NoError(t, p.Problems.Err())
	assert.Empty(t, p.Changes)
}

func TestPlan_NamesAFileThatPassesItsCapOnlyOnceItIsFilledIn(t *testing.T) {
	long := small.Append(manifest, "templateVars:\n  TEAM: "+strings.Repeat("N", 40)+"\n")
	p := between(t, long, long.With("eng/USER.md", strings.Repeat("{{TEAM}}", 101)))
	assert.Contains(t, p.Problems.String(), "USER.md has 4040 characters with its variables filled in, and OpenClaw cuts it to a fixed 4000")
}
