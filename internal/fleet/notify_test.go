package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNotify_NamesOnePlaceAndNoToken(t *testing.T) {
	for written, want := range map[string]string{
		`slack: "#agents"`:              "",
		`slack: C0123ABC`:               "",
		`telegram: -100123`:             "",
		`telegram: "@agents"`:           "",
		`slack: #agents`:                "clawup.yaml:9:3: this must be a channel's id, or its name in quotes",
		`slack: xoxb-12345678-abc`:      "the token goes in CLAWUP_SLACK_TOKEN",
		`telegram: "123:abc"`:           "the token goes in CLAWUP_TELEGRAM_TOKEN",
		`{slack: agents, telegram: 12}`: "alerts go to one place",
	} {
		_, problems := load(t, small.Append(manifest, "notify:\n  "+written+"\n"))
		if want == "" {
			assert.NoError(t, problems.Err(), written)
		} else {
			assert.ErrorContains(t, problems.Err(), want, written)
		}
	}
}

func TestNotify_TokensReachNoHost(t *testing.T) {
	for _, name := range []string{"CLAWUP_SLACK_TOKEN", "CLAWUP_TELEGRAM_TOKEN"} {
		_, problems := load(t, small.Append(manifest, "    envVars: {TOKEN: '${env:"+name+"}'}\n"))
		assert.ErrorContains(t, problems.Err(), "a credential of the controller's")
	}
}
