package fleet_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
)

func onlyHost(t *testing.T, repo fakefleet.Repo) *fleet.Host {
	t.Helper()
	f, problems := load(t, repo)
	require.NoError(t, problems.Err())
	require.Len(t, f.Hosts, 1)
	return f.Hosts[0]
}

func onlyAgent(t *testing.T, repo fakefleet.Repo) *fleet.Agent {
	t.Helper()
	return onlyHost(t, repo).Agents[0]
}

func files(a *fleet.Agent) map[string]string {
	filled := map[string]string{}
	for _, f := range a.Identity.Files {
		filled[f.Path] = f.Fill(a.Vars)
	}
	return filled
}

func TestOverrides_AgentBeatsIdentityBeatsFleet(t *testing.T) {
	h := onlyHost(t, small)
	assert.Equal(t, []any{"agent-eng", "cpx22", 20, "anthropic/claude-opus-4-6"}, []any{h.Name, h.Type, h.VolumeGB, h.Agents[0].Model})

	repo := small.With(manifest, "defaultModel: openai/fleet\n"+small[manifest])
	assert.Equal(t, "openai/fleet", onlyAgent(t, repo).Model)

	repo = repo.Append(engYAML, "model: google/identity\ninstanceType: cx33\ndeps: [gh]\n")
	h = onlyHost(t, repo)
	assert.Equal(t, []any{"cx33", "google/identity", []string{"gh"}}, []any{h.Type, h.Agents[0].Model, h.Agents[0].Deps})

	h = onlyHost(t, repo.Append(manifest, "    model: openrouter/v/agent\n    instanceType: cax21\n    volumeSize: 30.5\n    displayName: Ada\n    role: lead\n    deps: []\n"))
	a := h.Agents[0]
	assert.Equal(t, []any{"cax21", 31, "openrouter/v/agent", "Ada", "lead"}, []any{h.Type, h.VolumeGB, a.Model, a.DisplayName, a.Role})
	assert.Empty(t, a.Deps)
}

func TestOverrides_AnIdentitysTypeOfAnotherCloudGivesWay(t *testing.T) {
	assert.Equal(t, "cpx22", onlyHost(t, small.Append(engYAML, "instanceType: t3.large\n")).Type)
}

func TestVariables_LaterSourcesWinAndValuesStayText(t *testing.T) {
	a := onlyAgent(t, small.
		With("eng/SOUL.md", "{{OWNER_NAME}}|{{TIMEZONE}}|{{WORKING_HOURS}}|{{AGENT_NAME}}|{{AGENT_ROLE}}|{{A}}|{{B}}|{{{A}}}|{{ A }}|{{NONE}}").
		Append(manifest, "    envVars: {AGENT_ROLE: boss, A: 1.10}\ntimezone: UTC\ntemplateVars: {OWNER_NAME: Zoë, AGENT_NAME: lost, A: lost, B: '$1 {{A}}'}\n"))
	assert.Equal(t, "Zoë|UTC|9am-6pm|Eng|boss|1.10|$1 {{A}}|{1.10}|{{ A }}|{{NONE}}", files(a)["SOUL.md"])
}

func TestWorkspace_HoldsWhatTheIdentityShows(t *testing.T) {
	const binary = "\x89PNG\r\n\x00{{OWNER_NAME}}"
	a := onlyAgent(t, small.
		With("shared/AGENTS.md", "shared\n").With("eng/AGENTS.md", fakefleet.Link("../shared/AGENTS.md")).
		With("eng/tools.md", "\uFEFFtools\r\n").
		With("eng/.env", "K=v").With("eng/.git/config", "x").
		With("eng/plugins/notes.txt", "kept\r\n").
		With("eng/Skills/a b/skill.md", "---\ndescription: Use when: {{OWNER_NAME}} asks\nlicense: MIT\n---\n").
		With("eng/logo.png", binary))
	assert.Equal(t, map[string]string{
		"AGENTS.md": "shared\n", "SOUL.md": "You work for Owner.\n", "TOOLS.md": "tools\n", "plugins/notes.txt": "kept\r\n", "logo.png": binary,
		"skills/a b/SKILL.md": "---\ndescription: Use when: Owner asks\nlicense: MIT\n---\n",
	}, files(a))
}

func TestWorkspace_OfAnIdentityAtTheTopLeavesOutTheFleetsFiles(t *testing.T) {
	a := onlyAgent(t, fakefleet.Repo{manifest: strings.Replace(small[manifest], "./eng", ".", 1), "identity.yaml": small[engYAML], "SOUL.md": "x"})
	assert.Equal(t, map[string]string{"SOUL.md": "x"}, files(a))
}

func TestWorkspace_OfAnAgentWrittenInTheManifest(t *testing.T) {
	a := onlyAgent(t, fakefleet.Repo{manifest: fakefleet.Header + "agents:\n  - {name: own, preset: null, role: poet, soulContent: 'Be {{OWNER_NAME}}'}\n"})
	assert.Equal(t, "Be {{OWNER_NAME}}", files(a)["SOUL.md"])
	assert.Contains(t, files(a)["IDENTITY.md"], "poet")
}

func TestPlugins_TheAgentsMapSelectsAndReplaces(t *testing.T) {
	repo := small.Append(engYAML, "plugins: [slack, telegram]\npluginDefaults:\n  slack: {groupPolicy: open, agentId: x, dm: {enabled: true, policy: pairing}}\n")
	slack := func(repo fakefleet.Repo, plugins int) map[string]any {
		a := onlyAgent(t, repo)
		require.Len(t, a.Plugins, plugins)
		delete(a.Plugins[0].Config, "botToken")
		delete(a.Plugins[0].Config, "appToken")
		return a.Plugins[0].Config
	}
	defaults := map[string]any{"mode": "socket", "allowBots": true, "groupPolicy": "open", "dmPolicy": "pairing"}
	assert.Equal(t, defaults, slack(repo, 2))
	assert.Equal(t, defaults, slack(repo.Append(manifest, "    plugins:\n      slack:\n"), 1))
	assert.Equal(t, map[string]any{"mode": "socket", "allowBots": false, "dm": map[string]any{"enabled": false}},
		slack(repo.Append(manifest, "    plugins:\n      slack: {allowBots: false, dm: {enabled: false}}\n"), 1))
	assert.Empty(t, onlyAgent(t, repo.Append(manifest, "    plugins: {}\n")).Plugins)
}

func TestSecrets_EachHostGetsOnlyWhatItsAgentsNeed(t *testing.T) {
	f, problems := load(t, small.
		Append(engYAML, "deps: [gh, brave-search]\nplugins: [slack, openclaw-linear, notion]\nrequiredSecrets: [fooApiKey]\nbackupModel: openai/x\n").
		With("eng/plugins/notion.yaml", "name: notion\ndisplayName: Notion\ninstallable: true\nconfigPath: plugins.entries\n"+
			"secrets:\n  key: {envVar: NOTION_KEY, scope: global, isSecret: true}\n").
		Append(manifest, `    envVars:
      DB: ${env:PROD_DB}
    secrets:
      slackBotToken: ${env:MY_BOT}
      linearApiKey: ${env:ENG_LINEAR_API_KEY}
  - preset: pm
secrets:
  hcloudToken: ${env:HCLOUD_TOKEN}
  tailscaleApiKey: ${env:TAILSCALE_API_KEY}
  anthropicApiKey: ${env:TEAM_CLAUDE}
  braveApiKey: ${env:BRAVE_API_KEY}
  notionKey: ${env:NOTION_KEY}
  sentryDsn: ${env:SENTRY}
`))
	require.Empty(t, problems)
	needs := func(h *fleet.Host) (all []string) {
		for _, s := range h.Agents[0].Secrets {
			if s.InEnv {
				all = append(all, s.Name+" as "+s.Variable)
			} else {
				all = append(all, s.Name)
			}
		}
		return all
	}
	assert.ElementsMatch(t, []string{
		"TEAM_CLAUDE", "OPENAI_API_KEY", "BRAVE_API_KEY", "MY_BOT", "ENG_SLACK_APP_TOKEN", "NOTION_KEY as NOTION_KEY",
		"ENG_GITHUB_TOKEN as GITHUB_TOKEN", "ENG_FOO_API_KEY as FOO_API_KEY", "PROD_DB as DB", "SENTRY as SENTRY_DSN",
	}, needs(f.Hosts[0]))
	assert.ElementsMatch(t, []string{"TEAM_CLAUDE", "SENTRY as SENTRY_DSN"}, needs(f.Hosts[1]))
}

func TestSchedule_TakesTheOwnersZoneAndCountsItsRuns(t *testing.T) {
	a := onlyAgent(t, small.Append(manifest, "    schedule: 5,35  9-17 * * MON-FRI\ntimezone: PST (America/Los_Angeles)\n"))
	assert.Equal(t, fleet.Schedule{Cron: "5,35 9-17 * * mon-fri", Timezone: "America/Los_Angeles", PerDay: 18}, a.Schedule)
}

// repos is a Resolver over repos in memory, by URL and version.
type repos map[string]fakefleet.Repo

func (r repos) Resolve(_ context.Context, url, version string) (fs.FS, string, error) {
	if repo, ok := r[url+"@"+version]; ok {
		return repo.FS(), "c0ffee", nil
	}
	return nil, "", errors.New("HTTP 500")
}

func TestRemoteIdentity_IsReadAtItsVersionAndFolder(t *testing.T) {
	remotes := repos{
		"https://example.com/a/b@v1": small.With("eng/SOUL.md", "one"),
		"git@example.com:a/b.git@":   {"identity.json": "{\n\t\"name\": \"top\", \"displayName\": \"T\", \"role\": \"t\", \"emoji\": \"x\", \"description\": \"d\",\n\t\"volumeSize\": 5, \"skills\": [], \"templateVars\": []\n}", "SOUL.md": "tip"},
	}
	from := func(entry string) (*fleet.Fleet, error) {
		repo := fakefleet.Repo{manifest: fakefleet.Header + "agents:\n  - " + entry + "\n"}
		f, problems := fleet.Load(t.Context(), fleet.Tree{FS: repo.FS(), Remotes: remotes}, nil)
		return f, problems.Err()
	}
	f, err := from(`{identity: "https://example.com/a/b#eng", identityVersion: v1}`)
	require.NoError(t, err)
	assert.Equal(t, "one", files(f.Hosts[0].Agents[0])["SOUL.md"])

	f, err = from("identity: git@example.com:a/b.git")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"SOUL.md": "tip"}, files(f.Hosts[0].Agents[0]))
	assert.Equal(t, 10, f.Hosts[0].VolumeGB, "Hetzner's smallest volume")

	_, err = from(`{identity: "https://example.com/a/b#../eng", identityVersion: v1}`)
	require.ErrorContains(t, err, "outside the repo")
	_, err = from(`identity: https://example.com/a/b#eng`)
	require.EqualError(t, err, "clawup.yaml:7:15: cannot fetch https://example.com/a/b#eng: HTTP 500")
}

func TestReads_KnowsTheFleetsFilesFromOthers(t *testing.T) {
	f, _ := load(t, small.With("shared/AGENTS.md", "x").With("eng/AGENTS.md", fakefleet.Link("../shared/AGENTS.md")))
	for path, want := range map[string]bool{
		"clawup.yaml": true, "secrets.yaml": true, "eng/new.md": true, "eng": true, "shared/AGENTS.md": true,
		"README.md": false, "engine/x": false, "shared/other.md": false, "docs/clawup.yaml": false,
	} {
		assert.Equal(t, want, f.Reads(path), path)
	}
}
