package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fleet"
)

func TestNetwork_TheOriginalsSecretsMeanTailscale(t *testing.T) {
	const original = "secrets:\n  tailscaleAuthKey: ${env:TAILSCALE_AUTH_KEY}\n"
	for added, want := range map[string]string{
		"":                     fleet.NetworkPublic,
		"network: Tailscale\n": fleet.NetworkTailscale,
		original:               fleet.NetworkTailscale,
		"secrets:\n  tailnetDnsName: example.ts.net\n": fleet.NetworkTailscale,
		original + "network: public\n":                 fleet.NetworkPublic,
	} {
		f, problems := load(t, small.Append(manifest, added))
		require.False(t, problems.Failed(), problems)
		assert.Equal(t, want, f.Network, added)
		assert.Equal(t, "tag:clawup", f.Tailscale.Tag)
	}
}

func TestNetwork_SecretsAreWhereTheManifestPoints(t *testing.T) {
	f, problems := load(t, small.Append(manifest, "tailscale: {tag: Agents}\nsecrets:\n"+
		"  tailscaleApiKey: ${env:TS_KEY}\n  tailscaleOauthClientId: k123\n  tailscaleAuthKey: ''\n"))
	require.False(t, problems.Failed(), problems)
	assert.Equal(t, "tag:agents", f.Tailscale.Tag)
	assert.Equal(t, "TS_KEY", f.TailscaleSecret(fleet.TailscaleAPIKey).Name)
	assert.Equal(t, "k123", f.TailscaleSecret(fleet.TailscaleClientID).Literal)
	assert.Equal(t, fleet.TailscaleClientSecret, f.TailscaleSecret(fleet.TailscaleClientSecret).Name)
	assert.Equal(t, fleet.TailscaleAuthKey, f.TailscaleSecret(fleet.TailscaleAuthKey).Name)
}

func TestNetwork_FaultsAreNamedAtTheirPlace(t *testing.T) {
	for added, want := range map[string]string{
		"network: tailscal\n":                           `8:10: unknown network "tailscal"; did you mean "tailscale"?`,
		"tailscale:\n  tag: tag:a,tag:b\n":              "9:8: a tag starts with a letter",
		"tailscale:\n  mirror: example.com\n":           "9:11: this must be a URL",
		"tailscale:\n  sha256: abc\n":                   "9:11: sha256 must be 64",
		"secrets:\n  tailscaleApiKey: ${TS_KEY}\n":      "9:20: this is not a valid reference",
		"secrets:\n  tailscaleApiKey: tskey-api-hush\n": "this secret is in the clear",
	} {
		_, problems := load(t, small.Append(manifest, added))
		assert.Contains(t, problems.String(), want)
		assert.NotContains(t, problems.String(), "hush")
	}
}
