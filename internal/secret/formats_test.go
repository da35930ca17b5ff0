package secret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
)

func TestStoredFileOpensAtEachStageOfARotation(t *testing.T) {
	kept, err := secret.ParseKey(string(frozen.Read(t, "kept-key.txt")))
	require.NoError(t, err)
	require.Len(t, kept.Each(), 2)
	next := kept.Each()[0]
	for name, stage := range map[string]secret.Stage{
		"secrets-offered.yaml": secret.Offered, "secrets-switching.yaml": secret.Switching, "secrets-rotated.yaml": secret.Settled,
	} {
		var problems problem.List
		file := secret.ParseFile(name, frozen.Read(t, name), &problems)
		require.Empty(t, problems)
		assert.Equal(t, stage, file.Stage(), name)
		assert.Equal(t, string(frozen.Read(t, name)), string(file.Marshal()))
		value, _, err := file.Get("GREETING", next)
		require.NoError(t, err)
		assert.Equal(t, "a=b \"é\"\nsecond line\n", value)

		key, err := file.Unlock(next)
		require.NoError(t, err)
		before, now := frozen.Key(t).Keyring(file.FleetID), key.Keyring(file.FleetID)
		assert.Equal(t, before.Stamp("v"), now.Stamp("v"), name)
		assert.Contains(t, now.GatewayTokens("h"), before.GatewayToken("h"), name)
	}
}
