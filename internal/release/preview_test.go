package release_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/release"
)

func onGroq(t *testing.T, model, url string) *release.Release {
	repo := fakefleet.Small().Append("clawup.yaml", "    model: groq/"+model+"\n    backupModel: gpt-5\nmodelProviders:\n  groq: {baseUrl: \""+url+"\"}\n")
	_, set, problems := release.Load(t.Context(), fleet.Tree{FS: repo.FS()}, nil)
	require.NoError(t, problems.Err())
	return set.Releases[0]
}

func TestConfig_NamesNoProviderAsOpenClawNamesAPlugin(t *testing.T) {
	config := onGroq(t, "small", "http://127.0.0.1:9/v1").Config
	assert.JSONEq(t, `["clawup-groq", "openai"]`, gjson.GetBytes(config, "models.providers.@keys").Raw)
	assert.Equal(t, "clawup-groq/small", gjson.GetBytes(config, "agents.entries.agent-eng.model.primary").Str)
}

func TestPreview_TakesOnlyAModelsNameFromTheChange(t *testing.T) {
	live, changed := onGroq(t, "small", "http://127.0.0.1:9/v1"), onGroq(t, "${GROQ_API_KEY}", "http://127.0.0.1:10/v1")
	persona, err := release.PersonaOf(changed.Config, changed.Agents[0])
	require.NoError(t, err)
	secrets := map[string]string{"GROQ_API_KEY": "needed", "OPENAI_API_KEY": "other", release.GatewayTokenID: "live"}
	p, err := release.NewPreview(live.Config, secrets, "new", map[string]release.Persona{"b": persona})
	require.NoError(t, err)

	assert.JSONEq(t, `{"GROQ_API_KEY": "needed", "gatewayToken": "new"}`, p.Files["secrets.json"])
	config := gjson.Parse(p.Files["openclaw.json"])
	assert.JSONEq(t, `["http://127.0.0.1:9/v1"]`, config.Get("models.providers.@values.#.baseUrl").Raw)
	assert.JSONEq(t, `{"primary": "clawup-groq/$${GROQ_API_KEY}"}`, config.Get("agents.entries.b.model").Raw, "OpenClaw fills in no variable")
	assert.Equal(t, "$${GROQ_API_KEY}", config.Get("models.providers.clawup-groq.models.1.id").Str)
}
