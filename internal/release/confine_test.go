package release_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/release"
)

var local = small.Replace("clawup.yaml", "provider: hetzner\nregion: fsn1\ninstanceType: cpx22\n", "provider: local\n")

func TestLocal_GrantsOnlyWhatTheEntryAllows(t *testing.T) {
	const tools = "agents.entries.agent-eng.tools."
	r, _ := render(t, local)
	assert.EqualValues(t, release.LocalPort("team", "agent-eng"), gjson.GetBytes(r.Config, "gateway.port").Int())
	assert.Equal(t, "deny", gjson.GetBytes(r.Config, tools+"exec.security").Str)
	assert.True(t, gjson.GetBytes(r.Config, tools+"fs.workspaceOnly").Bool())

	r, _ = render(t, local.Append("clawup.yaml", "    allow: [Shell, files]\n"))
	assert.False(t, gjson.GetBytes(r.Config, tools+"allow").Exists())
	assert.False(t, gjson.GetBytes(r.Config, tools+"fs.workspaceOnly").Bool())
	assert.Subset(t, r.Agents[0].Grants, []release.Grant{{Kind: release.GrantLocal, Name: "files"}, {Kind: release.GrantLocal, Name: "shell"}})

	_, _, problems := release.Load(t.Context(), fleet.Tree{FS: small.Append("clawup.yaml", "    allow: [shell]\n").FS()}, nil)
	require.ErrorContains(t, problems.Err(), "allow is for the provider local")
}
