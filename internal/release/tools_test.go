package release_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/release"
)

func withEntry(line string) fakefleet.Repo { return small.Append("clawup.yaml", "    "+line+"\n") }

func withPlugin(lines string) fakefleet.Repo {
	return withEntry("plugins: {archive: {}}").
		With("eng/plugins/archive.yaml", "name: archive\ndisplayName: Archive\ninstallable: true\nconfigPath: plugins.entries\nsecrets: {}\n"+lines)
}

func TestTools_ThatCannotBeInstalledAreErrorsWithAPlace(t *testing.T) {
	for want, repo := range map[string]fakefleet.Repo{
		"clawup.yaml:8:12: go needs one exact version, such as go@1.26.8":      withEntry("deps: [go@1.26]"),
		"clawup.yaml:8:12: node needs one exact version":                       withEntry("deps: [node@../../x]"),
		"clawup.yaml:8:12: clawup knows python 3.12.14 and 3.13.16":            withEntry("deps: [python@3.9.1]"),
		"clawup.yaml:8:12: brave-search takes no version":                      withEntry("deps: [brave-search@1.0.0]"),
		"clawup.yaml:8:16: go is listed with two versions":                     withEntry("deps: [go, go@1.25.1]"),
		`clawup.yaml:8:16: "openssh-server-" is not a system package`:          withEntry("packages: [openssh-server-]"),
		`clawup.yaml:8:16: "-oDebug=1" is not a system package`:                withEntry("packages: [-oDebug=1]"),
		`the host "agent-eng" has one version of go, and agent-eng asks for 1`: withEntry("deps: [go]").Append("clawup.yaml", "  - {preset: pm, host: agent-eng, deps: [go@1.25.1]}\n"),
		"the plugin archive needs one exact version":                           withPlugin("version: latest\n"),
		"must each look like the name of an npm package":                       withPlugin("package: --link\n"),
	} {
		_, _, problems := release.Load(t.Context(), fleet.Tree{FS: repo.FS()}, nil)
		assert.ErrorContains(t, problems.Err(), want)
	}
}

func TestToolchains_AreThoseOfTheHostsArchitecture(t *testing.T) {
	r, _ := render(t, withEntry("deps: [Python@3.13.9+20251031, node@v22.1.0]").Append("clawup.yaml", "    instanceType: cax21\n    codingAgent: none\n"))
	require.Len(t, r.Tools.Programs, 2)
	assert.Equal(t, "https://nodejs.org/dist/v22.1.0/node-v22.1.0-linux-arm64.tar.gz", r.Tools.Programs[0].Ref)
	assert.Contains(t, r.Tools.Programs[1].Ref, "/20251031/cpython-3.13.9+20251031-aarch64-unknown-linux-gnu-install_only.tar.gz")
	assert.Contains(t, r.Agents[0].Grants, release.Grant{Kind: release.GrantDep, Name: "node@22.1.0"})
}

func TestCodingAgent_BringsAKeyOnlyIfItIsNamed(t *testing.T) {
	repo := withEntry("model: openai/gpt-5")
	r, _ := render(t, repo)
	assert.Len(t, r.Secrets, 1)
	assert.Empty(t, r.Tools.Launchers[0].Key)

	r, _ = render(t, repo.Append("eng/identity.yaml", "codingAgent: claude-code\n"))
	assert.Len(t, r.Secrets, 2)
	assert.Equal(t, "ANTHROPIC_API_KEY", r.Tools.Launchers[0].Key)

	r, _ = render(t, small.Append("clawup.yaml", "modelProviders: {anthropic: {baseUrl: 'https://proxy.invalid/v1/'}}\n"))
	assert.Contains(t, r.Tools.Launchers[0].Env, release.EnvVar{Name: "ANTHROPIC_BASE_URL", Value: "https://proxy.invalid"})

	r, _ = render(t, local)
	assert.Empty(t, r.Tools.Programs)
	r, _ = render(t, local.Append("clawup.yaml", "    allow: [shell]\n"))
	assert.Len(t, r.Tools.Programs, 1)
}

func TestPluginsAndSkills_ArePinnedOrNamed(t *testing.T) {
	r, _ := render(t, withPlugin("").Replace("eng/identity.yaml", "[]", "['clawhub:acme/tides', 'clawhub:notes@1.0.0']"))
	assert.Equal(t, []string{"plugin archive", "clawhub:acme/tides"}, r.Agents[0].UnpinnedTools)

	r, _ = render(t, withPlugin("package: '@acme/archive'\nversion: 1.4.0\n"))
	assert.Empty(t, r.Agents[0].UnpinnedTools)
	assert.Contains(t, r.Agents[0].Grants, release.Grant{Kind: release.GrantPluginPackage, Name: "npm:@acme/archive@1.4.0"})

	r, _ = render(t, withEntry("plugins: {slack: {}, telegram: {}, openclaw-linear: {}}").Append("clawup.yaml", "openclawVersion: 2026.10.1\n"))
	assert.Equal(t, []release.Plugin{{ID: "slack", Spec: "npm:@openclaw/slack@2026.10.1"}}, r.Tools.Plugins)
}
