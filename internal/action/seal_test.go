package action

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/secret"
)

func TestOnlyTheKeyOpensANoteAndItsLengthTellsNothing(t *testing.T) {
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	other, err := secret.GenerateKey()
	require.NoError(t, err)
	const state = `{"hosts":{"eng":{"fault":"its gateway is down"}}}`
	sealed := seal(key, state)
	opened, ok := unseal(key, sealed)
	assert.Equal(t, []any{state, true}, []any{opened, ok})
	assert.Len(t, seal(key, "{}"), len(sealed))
	for _, forged := range []string{seal(other, state), sealed[4:], state, ""} {
		_, ok := unseal(key, forged)
		assert.False(t, ok)
	}
}

func TestANoteOutlivesARotationOfTheKey(t *testing.T) {
	old, _ := secret.GenerateKey()
	next, _ := secret.GenerateKey()
	var during, after memory
	require.True(t, during.adopt(next.With(old), seal(old, "state")))
	assert.NotEqual(t, during.saved, during.state, "it is to be sealed again")
	require.True(t, after.adopt(next, seal(next.With(old), during.state)))
	assert.Equal(t, []string{"state", "state"}, []string{after.state, after.saved})
}
