package original_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/original"
	"github.com/clawup/clawup/internal/problem"
)

const identityPlugins = "plugins: [slack, telegram]\npluginDefaults:\n  slack: {groupPolicy: open, historyLimit: 5}\n  telegram: {dmPolicy: pairing}\n"

func load(t *testing.T, manifest string) *fleet.Fleet {
	t.Helper()
	repo := fakefleet.Small().Append("eng/identity.yaml", identityPlugins).With("clawup.yaml", manifest)
	f, problems := fleet.Load(t.Context(), fleet.Tree{FS: repo.FS()}, nil)
	require.NoError(t, problems.Err(), manifest)
	return f
}

func fold(t *testing.T, manifest, overlay string) (string, problem.List) {
	t.Helper()
	folded, problems := original.Fold([]byte(manifest), load(t, manifest), map[string]original.File{"slack": {Name: "slack.yaml", Data: []byte(overlay)}})
	return string(folded), problems
}

func upgrade(t *testing.T, old string) string {
	t.Helper()
	manifest, problems := original.Upgrade(original.File{Name: "old", Data: []byte(old)}, "/fleet")
	require.NoError(t, problems.Err())
	return string(manifest)
}

func TestFold_EditsOnlyItsOwnLines(t *testing.T) {
	const (
		overlay = "agents:\n  eng: {groupPolicy: allowlist}\n  pm: {groupPolicy: disabled}\n"
		slack   = "        groupPolicy: allowlist\n        historyLimit: 5\n"
		both    = "    plugins:\n      slack:\n" + slack + "      telegram: {}\n"
		entry   = "  - identity: ./eng # ours\n"
	)
	for name, c := range map[string]struct{ before, after string }{
		"no map":          {entry + "\n  # Next\n  - preset: pm\n", entry + both + "\n  # Next\n  - preset: pm\n"},
		"no last break":   {"  - identity: ./eng", "  - identity: ./eng\n" + both},
		"a block of text": {entry + "    soulContent: |\n      Hi\n\n      # Rules\ntimezone: UTC\n", entry + "    soulContent: |\n      Hi\n\n      # Rules\n" + both + "timezone: UTC\n"},
		"a flow map":      {entry + "    plugins: {slack: {}, telegram: {}}\n    role: eng\n", entry + both + "    role: eng\n"},
		"an empty config": {
			entry + "    plugins:\n      slack: # chat\n      # Why\n      telegram: {dmPolicy: open}\n",
			entry + "    plugins:\n      slack: # chat\n" + slack + "      # Why\n      telegram: {dmPolicy: open}\n",
		},
		"a config wins":  {entry + "    plugins:\n      slack: {mode: socket}\n", ""},
		"not selected":   {entry + "    plugins:\n      telegram: {}\n", ""},
		"another's role": {entry + "    role: qa\n", ""},
	} {
		for _, saved := range []func(string) string{
			func(text string) string { return text },
			func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			t.Run(name, func(t *testing.T) {
				before, after := saved(fakefleet.Header+"agents:\n"+c.before), saved(fakefleet.Header+"agents:\n"+c.after)
				if c.after == "" {
					after = before
				}
				got, problems := fold(t, before, saved(overlay))
				require.NoError(t, problems.Err())
				assert.Equal(t, after, got)
				again, _ := fold(t, got, overlay)
				assert.Equal(t, got, again)
			})
		}
	}
}

func TestFold_MeansWhatTheOriginalDid(t *testing.T) {
	manifest, _ := fold(t, fakefleet.Header+"agents:\n- identity: ./eng\n- identity: ./eng\n  name: a\n", "agents: {ENG: {groupPolicy: allowlist, textChunkLimit: 4000, groups: {-100: '123'}}}")
	for _, a := range load(t, manifest).AllAgents() {
		require.Len(t, a.Plugins, 2)
		assert.Subset(t, a.Plugins[0].Config, map[string]any{"mode": "socket", "groupPolicy": "allowlist"})
		assert.Equal(t, json.Number("4000"), a.Plugins[0].Config["textChunkLimit"])
		assert.Equal(t, json.Number("5"), a.Plugins[0].Config["historyLimit"])
		assert.Equal(t, map[string]any{"-100": "123"}, a.Plugins[0].Config["groups"])
		assert.Equal(t, "pairing", a.Plugins[1].Config["dmPolicy"])
	}
}

func TestFold_LeavesSecretsOut(t *testing.T) {
	manifest, problems := fold(t, fakefleet.Small()["clawup.yaml"], `shared: &shared {signingSecret: hunter1}
agents:
  eng:
    <<: *shared
    botToken: hunter2 # or hunter3
    headers: {Authorization: Bearer hunter4}
    apiKeys: [hunter5]
    proxy: http://me:hunter6@proxy.test
    hook: https://hooks.test/hunter7aaaaaaaaaaaaaaaaaaaaa
    password: 20202020
    userTokenReadOnly: true
    maxTokens: 4096
    channel: C0123456789
`)
	assert.NotRegexp(t, "hunter|2020", manifest+problems.String())
	assert.Contains(t, problems.String(), "slack.yaml:5:15: warning: this looks like a secret")
	for _, line := range []string{"botToken: ${env:ENG_SLACK_BOT_TOKEN}", "userTokenReadOnly: true", "maxTokens: 4096", "channel: C0123456789"} {
		assert.Contains(t, manifest, line)
	}
	assert.Len(t, problems, 7)
	load(t, manifest)
}

func TestFold_ReportsWhatItCannotDo(t *testing.T) {
	const overlay = "agents: {eng: {mode: http}}"
	for _, c := range []struct{ agents, overlay, problem string }{
		{"  - {identity: ./eng}\n", overlay, "clawup.yaml:7:5: the plugin overlays cannot be added"},
		{"  - &eng\n    identity: ./eng\n  - <<: *eng\n    name: qa\n    role: qa\n", overlay, "without YAML anchors"},
		{"  - identity: ./eng\n", "agents:\n  eng: hunter2\n", "slack.yaml:2:8: "},
		{"  - identity: ./eng\n", "agents: [", "invalid YAML"},
		{"  - identity: ./eng\n    plugins: {slack: {mode: http}}\n", "# Nothing yet\n", "warning: this map selects the agent's plugins, so it will not have its identity's telegram"},
	} {
		before := fakefleet.Header + "agents:\n" + c.agents
		after, problems := fold(t, before, c.overlay)
		assert.Equal(t, before, after)
		require.Len(t, problems, 1)
		assert.Contains(t, problems.String(), c.problem)
	}
}

func TestUpgrade_ListsReplaceTheIdentitys(t *testing.T) {
	manifest := upgrade(t, fakefleet.Header+`githubRepo: https://github.com/acme/shop
agents:
  # The first
  - {name: a, role: eng, preset: null, identity: /fleet/eng, soulContent: Unused, plugins: [telegram], deps: [gh]}
  - name: b
    role: eng
    identity: ./eng
    plugins: []
    envVars: {NPM_TOKEN: hunter2, GIT_AUTHOR_NAME: Titus}
`)
	assert.Contains(t, manifest, "# The first")
	assert.NotRegexp(t, "hunter2|Unused", manifest)
	f := load(t, manifest)
	a, b := f.AllAgents()[0], f.AllAgents()[1]
	assert.Equal(t, fleet.NetworkTailscale, f.Network)
	assert.Equal(t, "https://github.com/acme/shop", a.Vars["GITHUB_REPO"])
	assert.Equal(t, []string{"gh"}, a.Deps)
	require.Len(t, a.Plugins, 1)
	assert.Equal(t, "pairing", a.Plugins[0].Config["dmPolicy"])
	assert.Empty(t, b.Plugins)
	assert.Equal(t, map[string]string{"GIT_AUTHOR_NAME": "Titus"}, b.Env)
	assert.Contains(t, b.Secrets, fleet.Secret{Variable: "NPM_TOKEN", Name: "ENG_NPM_TOKEN", InEnv: true})
}

func TestUpgrade_KeepsTextAsItWas(t *testing.T) {
	for _, text := range []string{"  indented\nline", "\nafter a break\n\n", "tab\tand space \nnext", "no", "1e3", "a: b # c", "crab 🦀\r\nline"} {
		manifest := upgrade(t, fmt.Sprintf(`{"stackName":"s","region":"us-east-1","instanceType":"t3.medium","ownerName":"O","agents":[{"name":"a","soulContent":%q}]}`, text))
		assert.Equal(t, text, load(t, manifest).Agents[0].SoulContent)
	}
}

func TestUpgrade_RefusesOtherFiles(t *testing.T) {
	for _, text := range []string{"", "[1]", `{"name": "a package"}`, `{"stackName": "s", "agents": 3}`, "{"} {
		manifest, problems := original.Upgrade(original.File{Name: "old", Data: []byte(text)}, "/fleet")
		assert.Nil(t, manifest)
		assert.ErrorContains(t, problems.Err(), "old:1:")
	}
}

func TestFind_TakesTheNewestForm(t *testing.T) {
	home := fakefleet.Repo{".agent-army/configs/team.json": "", ".clawup/configs/Team.yaml": "", ".clawup/configs/Team/plugins/slack.yaml": ""}.FS()
	for want, dir := range map[string]fakefleet.Repo{
		"~/.clawup/configs/Team.yaml": {},
		"agent-army.json":             {"agent-army.json": ""},
		"agent-army.yaml":             {"agent-army.json": "", "agent-army.yaml": ""},
	} {
		found, err := original.Find(dir.FS(), home, "")
		require.NoError(t, err)
		assert.Equal(t, want, found.Name)
	}
	overlays, err := original.Overlays(home, "team")
	require.NoError(t, err)
	assert.Contains(t, overlays, "slack")
}
