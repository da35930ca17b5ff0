package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
)

func TestBudget_ReadsWhatPeopleWriteAndRefusesWhatIsUnclear(t *testing.T) {
	with := func(key, value string) (*fleet.Fleet, string) {
		files := fakefleet.Small().Append("clawup.yaml", "budget:\n  "+key+": "+value+"\n")
		f, problems := fleet.Load(t.Context(), fleet.Tree{FS: files.FS()}, nil)
		return f, problems.String()
	}
	for written, want := range map[string]int{"2M": 2e6, "500K": 5e5, "1.5 m": 15e5, "2,000,000": 2e6, "1_000": 1000, "3000000000": 3e9, "Off": 0} {
		f, problems := with("dailyTokens", written)
		require.Empty(t, problems)
		assert.Equal(t, want, f.AllAgents()[0].DailyTokens, written)
	}
	for _, written := range []string{"0", "2", "-5k", "1,5M", "2.000", "2 million", "$5", "1e400", "9999999B"} {
		_, problems := with("dailyTokens", written)
		assert.Contains(t, problems, "clawup.yaml:9:", written)
	}
	for written, want := range map[string]map[string]float64{
		"50 EUR": {"EUR": 50}, "€49.50": {"EUR": 49.5}, "usd 0": {"USD": 0}, "50€ and $40": {"EUR": 50, "USD": 40}, "off": nil,
	} {
		f, problems := with("monthlyMachines", written)
		require.Empty(t, problems)
		assert.Equal(t, want, f.Budget.Machines, written)
	}
	for _, written := range []string{"50", "50 GBP", "1,000 EUR", "1.000 EUR", "-5 EUR", "$5 EUR", "5 EUR + €6"} {
		_, problems := with("monthlyMachines", written)
		assert.Contains(t, problems, "clawup.yaml:9:", written)
	}
}
