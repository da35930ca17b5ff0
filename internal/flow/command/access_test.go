package command

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/flow"
)

func TestAWriterHasSoManyCommandsAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New(Config{})
		answer := func(by string) string { // on a public repo, logs answers with no call
			c := &call{Flow: f, job: flow.Command{By: by, Words: "logs eng"}}
			r, err := c.carryOut(t.Context(), scene{byWriter: true}, nil)
			require.NoError(t, err)
			return r.text
		}
		for range commandsPerMinute {
			require.Contains(t, answer("ada"), "This repo is public")
		}
		assert.Contains(t, answer("ada"), "limit of 60 commands a minute")
		assert.Contains(t, answer("bob"), "This repo is public")
		time.Sleep(2 * time.Second)
		assert.Contains(t, answer("ada"), "This repo is public")
	})
}
