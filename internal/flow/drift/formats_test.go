package drift

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
)

func flowWith(stored *string) *Flow {
	return &Flow{Config: Config{Update: func(_ context.Context, _ string, change func(string) (string, error)) error {
		next, err := change(*stored)
		if err == nil {
			*stored = next
		}
		return err
	}}}
}

func TestStoredStateOpensWholeAndANewerIsLeftAlone(t *testing.T) {
	for _, name := range []string{"alerts.json", frozen.Earlier + "alerts.json"} {
		stored := string(frozen.Read(t, name))
		found, err := flowWith(&stored).read(t.Context(), "acme/fleet")
		require.NoError(t, err)
		frozen.Holds(t, frozen.Read(t, name), found)
		assert.Contains(t, stored, `{"version":1,`)
	}

	newer := string(frozen.Newer(t, frozen.Read(t, "alerts.json")))
	stored := newer
	_, err := flowWith(&stored).read(t.Context(), "acme/fleet")
	require.ErrorContains(t, err, "a newer clawup wrote the record of acme/fleet's alerts (version 2")
	assert.Equal(t, newer, stored)
}

func TestStoredIssueOfAlertsIsFoundAgain(t *testing.T) {
	assert.Equal(t, frozen.Marker(t, "alerts issue"), issueKind)
}
