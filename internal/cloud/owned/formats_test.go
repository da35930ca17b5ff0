package owned

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
)

func TestStoredLabelsOpenWholeAndNewerAreRefused(t *testing.T) {
	assert.True(t, frozen.Decode[labels](t, []byte(frozen.Text(t, "retired folder"))).Retired)
	for _, name := range []string{"folder-labels.json", frozen.Earlier + "folder-labels.json"} {
		stored := frozen.Read(t, name)
		l, err := parseLabels(string(stored))
		require.NoError(t, err)
		frozen.Holds(t, stored, l)
		_, err = parseLabels(string(frozen.Newer(t, stored)))
		assert.ErrorContains(t, err, "a newer clawup")
	}
}
