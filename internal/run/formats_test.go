package run

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
)

func TestStoredRecordsOpenWholeAndNewerAreRefused(t *testing.T) {
	opens := map[string]func(testing.TB, []byte){
		"run": frozen.Opens[record], "sent": frozen.Opens[intent], "ended": frozen.Opens[outcome], "tokens": frozen.Opens[cost],
		"commit": frozen.Opens[commitRecord], "pushed": frozen.Opens[Push], "rebase": frozen.Opens[rebaseRecord],
	}
	for _, name := range []string{"run.json", frozen.Earlier + "run.json"} {
		records := frozen.Parts(t, name)
		for kind, stored := range records {
			opens[kind](t, stored)
		}
		_, err := parseRecord(records["run"])
		require.NoError(t, err)
		_, err = parseRecord(frozen.Newer(t, records["run"]))
		assert.ErrorContains(t, err, "has version 2, and this clawup reads 1: upgrade")
	}
}
