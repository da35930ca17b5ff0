package action

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
)

func TestStoredNoteOpens(t *testing.T) {
	state, ok := unseal(frozen.Key(t), string(frozen.Read(t, "alerts.sealed")))
	require.True(t, ok)
	assert.Equal(t, string(frozen.Read(t, "alerts.json")), state)
}
