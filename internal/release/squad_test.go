package release_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/clawup/clawup/identities"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/release"
)

const (
	writer  = "  - {preset: writer, name: loki, host: agent-eng}\n"
	mission = "squads:\n  Agent-Eng:\n    mission: Sell hinges.\n"
)

func TestSquad_EachMemberGetsTheSharedPart(t *testing.T) {
	r, problems := render(t, small.Append("clawup.yaml", writer+mission))
	assert.Empty(t, problems)
	for _, a := range r.Agents {
		rules := file(&release.Release{Agents: []release.Agent{a}}, "AGENTS.md").Data
		for _, want := range []string{"Sell hinges.", "- `@loki`: Loki (writer). Turns a brief", "`@agent-eng`", "`~/shared/`", "ready for Owner"} {
			assert.Contains(t, rules, want, a.Name)
		}
	}
	assert.False(t, gjson.GetBytes(r.Config, "mcp").Exists())

	r, _ = render(t, local.Append("clawup.yaml", writer))
	assert.Contains(t, file(r, "AGENTS.md").Data, "`shared__write`")
	assert.True(t, gjson.GetBytes(r.Config, "mcp.servers.shared").Exists())
	assert.True(t, gjson.GetBytes(r.Config, "agents.entries.loki.tools.fs.workspaceOnly").Bool())
}

func TestSquad_OfOneIsNone(t *testing.T) {
	want, _ := render(t, local)
	got, problems := render(t, local.Append("clawup.yaml", mission))
	assert.Empty(t, problems)
	assert.Equal(t, want.Config, got.Config)
	assert.Equal(t, want.Agents[0].Files, got.Agents[0].Files)
}

func TestSquad_AManualReplacesTheRules(t *testing.T) {
	with := func(manual string) fakefleet.Repo {
		return small.Append("clawup.yaml", writer+mission+"    manual: "+manual+"\n").With("team/rules.md", "\uFEFFObey {{OWNER_NAME}}.\r\n").With(".env", "A=b")
	}
	f, set, problems := release.Load(t.Context(), fleet.Tree{FS: with("./team/rules.md").FS()}, nil)
	require.Empty(t, problems)
	rules := file(set.Releases[0], "AGENTS.md").Data
	assert.Contains(t, rules, "Sell hinges.")
	assert.Contains(t, rules, "\nObey Owner.\n")
	assert.NotContains(t, rules, "escalate")
	assert.True(t, f.Reads("team/rules.md"), "or an edit of it would get no plan")

	for manual, want := range map[string]string{"gone.md": `cannot read "gone.md"`, "../rules.md": "cannot read", ".env": "is not a Markdown file"} {
		f, _, problems := release.Load(t.Context(), fleet.Tree{FS: with(manual).FS()}, nil)
		require.ErrorContains(t, problems.Err(), want)
		assert.Equal(t, manual != "../rules.md", f.Reads(manual))
	}
	_, problems = render(t, small.Append("clawup.yaml", "squads: {studio: {mission: x}}\n"))
	assert.Contains(t, problems.String(), "no agent is in this squad")
}

func TestHeartbeat_IsStaggeredAndStaysWhenATeammateComes(t *testing.T) {
	crons := func(names ...string) map[string]string {
		repo := small.With("eng/HEARTBEAT.md", "- Look.\n")
		for _, name := range names {
			repo = repo.Append("clawup.yaml", "  - {identity: ./eng, host: agent-eng, name: "+name+"}\n")
		}
		r, _ := render(t, repo)
		byCron := map[string]string{}
		for _, s := range r.Schedules {
			byCron[s.Cron] = s.Key
		}
		return byCron
	}
	assert.Subset(t, crons("fury", "jarvis", "loki"), crons("jarvis", "loki"))
	var many []string
	for i := range 30 {
		many = append(many, fmt.Sprint("a", i))
	}
	assert.Len(t, crons(many[:14]...), 15, "no two share a minute while one is free")
	assert.Len(t, crons(many...), 15)
}

func TestHeartbeat_HasItsOwnModelAndReachesTheOwner(t *testing.T) {
	cheap := small.Append("clawup.yaml", "    plugins: {telegram: {allowFrom: [1234567890]}}\nheartbeatModel: kimi-code\n")
	r, _ := render(t, cheap)
	assert.NotContains(t, string(r.Config), "KIMI_API_KEY", "with no checklist, it is never called")

	cheap = cheap.With("eng/HEARTBEAT.md", "- Look.\n")
	r, _ = render(t, cheap)
	assert.Contains(t, r.Secrets, release.Secret{ID: "KIMI_API_KEY", Name: "KIMI_API_KEY"})
	assert.Equal(t, "https://api.kimi.com/coding/", gjson.GetBytes(r.Config, "models.providers.clawup-kimi.baseUrl").Str)
	s := r.Schedules[0]
	assert.Equal(t, []string{"clawup-kimi/kimi-for-coding", "telegram", "1234567890"}, []string{s.Model, s.Channel, s.To})

	cheap = cheap.Append("eng/identity.yaml", "heartbeatModel: gpt-5-mini\n")
	r, _ = render(t, cheap.Replace("clawup.yaml", "1234567890", `"*"`))
	assert.Equal(t, "openai/gpt-5-mini", r.Schedules[0].Model)
	assert.Empty(t, r.Schedules[0].Channel)
	r, _ = render(t, cheap.Replace("clawup.yaml", "    plugins:", "    heartbeatModel: claude-haiku-4-5\n    plugins:"))
	assert.Equal(t, "anthropic/claude-haiku-4-5", r.Schedules[0].Model)
}

func TestPersonality_EndsTheSoul(t *testing.T) {
	plain, _ := render(t, small)
	for _, name := range identities.Personalities {
		text, ok := identities.Personality(name)
		require.True(t, ok)
		r, _ := render(t, small.Append("clawup.yaml", "    personality: "+strings.ToUpper(name)+"\n"))
		assert.Equal(t, file(plain, "SOUL.md").Data+"\n"+text, file(r, "SOUL.md").Data)
	}
	_, _, problems := release.Load(t.Context(), fleet.Tree{FS: small.Append("clawup.yaml", "    personality: sceptical\n").FS()}, nil)
	require.ErrorContains(t, problems.Err(), `did you mean "skeptical"?`)
}
