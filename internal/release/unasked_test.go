package release_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestAVariableBringsNoPluginThatTheManifestLacks(t *testing.T) {
	const variables = "    envVars: {GROQ_API_KEY: '${env:GROQ}', LINE_LENGTH: '80', SLACK_CHANNEL: news}\n"
	for plugins, want := range map[string]string{"": `["groq","line","slack"]`, "    plugins: {slack: {}}\n": `["groq","line"]`} {
		r, _ := render(t, local.Append("clawup.yaml", variables+plugins))
		assert.JSONEq(t, want, gjson.GetBytes(r.Config, "plugins.deny").Raw)
	}
}
