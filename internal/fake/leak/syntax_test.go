package leak_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/leak"
)

func TestPlantRunsWhateverTheQuotesAroundIt(t *testing.T) {
	plant := leak.NewPlant(t)
	for _, text := range []string{plant.Text, plant.Name} {
		for _, quote := range []string{"", `"`, `'`} {
			shell := exec.Command("bash", "-c", "echo "+quote+text+quote+" end")
			shell.Dir = t.TempDir()
			_ = shell.Run() // what follows the plant may fail
			assert.NoError(t, os.Remove(plant.File), quote+text)
		}
	}
}
