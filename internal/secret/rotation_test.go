package secret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
)

func TestRotation_EachStageOpensWithTheKeysThatItShould(t *testing.T) {
	var keys [3]*secret.Key
	for i := range keys {
		keys[i], _ = secret.GenerateKey()
	}
	file := secret.NewFile(keys[0])
	require.NoError(t, file.Set("A", "one"))
	stamp := keys[0].Keyring(file.FleetID).Stamp("one")
	// opens also stands for a kill, since it keeps only what was written.
	opens := func(key *secret.Key) (secret.Keyring, bool) {
		file = secret.ParseFile(secret.FileName, file.Marshal(), new(problem.List))
		require.NotNil(t, file)
		value, _, _ := file.Get("A", key)
		unlocked, err := file.Unlock(key)
		require.Equal(t, err == nil, value == "one")
		if err != nil {
			return secret.Keyring{}, false
		}
		assert.Equal(t, stamp, unlocked.Keyring(file.FleetID).Stamp("one"))
		return unlocked.Keyring(file.FleetID), true
	}
	for i, old := range keys[:2] {
		next, branch := keys[i+1], *file
		require.NoError(t, file.Offer(old, next))
		byOld, ok := opens(old)
		require.True(t, ok)
		byNext, ok := opens(next)
		require.True(t, ok)
		assert.Equal(t, byOld.HostKey("eng"), byNext.HostKey("eng"), "either makes machines that the other can enter")

		require.ErrorIs(t, file.Switch(old), secret.ErrNoNextKey)
		require.NoError(t, file.Switch(next))
		_, ok = opens(old)
		assert.False(t, ok)
		ring, _ := opens(next)
		assert.Equal(t, byOld.HostKey("eng"), ring.Trusted()[1].HostKey("eng"))

		branch.Secrets = nil
		require.NoError(t, branch.Set("B", "from an old branch"))
		file.Secrets["B"] = branch.Secrets["B"]
		require.NoError(t, file.Settle(next))
		ring, _ = opens(next)
		assert.Len(t, ring.Trusted(), 1)
		assert.Len(t, ring.FormerDeployKeys(), i+1)
		_, _, err := file.Get("B", old)
		assert.Error(t, err)
	}

	both, err := secret.ParseKey(keys[0].Reveal() + "," + keys[2].Reveal() + "\r\n")
	require.NoError(t, err)
	ring, _ := opens(both)
	assert.Equal(t, keys[2].Keyring(file.FleetID).DeployKey(), ring.DeployKey())
}

func TestSet_GivesNothingToANextKeyThatNoRotationOffered(t *testing.T) {
	key, _ := secret.GenerateKey()
	strangers, _ := secret.GenerateKey()
	file := secret.NewFile(key)
	file.Next = strangers.Recipient()
	require.NoError(t, file.Set("A", "one"))
	_, _, err := file.Get("A", strangers)
	assert.Error(t, err)
}
