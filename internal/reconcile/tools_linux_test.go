package reconcile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

func TestLocalHost_RunsAHookOnlyIfApprovedAndNeverApt(t *testing.T) {
	f := newLocalFleet(t)
	want := f.release("Be brief.")
	want.Tools.Hooks = []release.Hook{{Agent: "eng", Name: "fleet postProvision", Kind: "postProvision", Digest: "1", Script: "touch ~/ran"}}
	assert.Contains(t, f.fail(reconcile.Failed, want).Failure.What, "the fleet postProvision hook of eng was not approved")

	var asked []string
	for _, approved := range []bool{false, true, true} {
		report, err := f.Apply(t.Context(), setOf(want), reconcile.Run{ApproveHook: func(_, _, script string) (bool, error) {
			assert.NoFileExists(t, f.home("ran"))
			asked = append(asked, script)
			return approved, nil
		}})
		require.NoError(t, err)
		require.Equal(t, approved, !report.Failed(), "%+v", report.Hosts[0].Failure)
	}
	assert.FileExists(t, f.home("ran"))
	assert.Equal(t, []string{"touch ~/ran", "touch ~/ran"}, asked)

	want.Tools.Packages = []string{"no-such-package"}
	assert.Contains(t, f.fail(reconcile.Failed, want).Failure.What, "this computer lacks no-such-package")
}
