package host

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
)

func TestStoredRecordOpensWholeAndANewerIsRefused(t *testing.T) {
	for _, name := range []string{"host-record.json", frozen.Earlier + "host-record.json"} {
		stored := frozen.Read(t, name)
		record, err := parseRecord(string(stored))
		require.NoError(t, err)
		frozen.Holds(t, stored, record)
		_, err = parseRecord(string(frozen.Newer(t, stored)))
		assert.ErrorIs(t, err, ErrNewerRecord)
	}
}

func TestStoredMeterOpensWholeAndANewerIsNotTakenForDamaged(t *testing.T) {
	stored := frozen.Read(t, "meter.json")
	meter, err := parseMeter("eng", string(stored))
	require.NoError(t, err)
	frozen.Holds(t, stored, meter)
	_, err = parseMeter("eng", string(frozen.Newer(t, stored)))
	assert.ErrorContains(t, err, "has version 2, and this clawup reads 1: upgrade")
}

func TestVolumeKeepsItsLayout(t *testing.T) {
	const names = `echo "$AGENT_HOME" "$FILES" "$LABELS" "$RECORD" "$PENDING" "$RUNS" "$PLACES"`
	shell := exec.CommandContext(t.Context(), "bash", "-c", script("lib")+asset("scripts/run-lib.sh")+names)
	shell.Env = []string{}
	folders, err := shell.Output()
	require.NoError(t, err)
	assert.Equal(t, frozen.Text(t, "volume")+"\n", string(folders))
	assert.Contains(t, script("run-ledger"), frozen.Text(t, "ledgers")+"\n")
	assert.Contains(t, script("run-meter"), frozen.Text(t, "meters")+"\n")
	assert.Equal(t, frozen.Text(t, "run folders"), fmt.Sprint(RunOf("eng", "Acme/Shop#12", "resolve-1", "Acme/Shop")))
}
