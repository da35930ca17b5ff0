//go:build e2e || long

package reconcile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

// jamPlacing lets memory be moved out of the way, and fails every rename from the first that would bring new memory in.
func (f *fleet) jamPlacing(h *fakehost.Host) (mend func()) {
	bin := filepath.Join(h.Path("/"), "../../bin/mv")
	mv, err := os.Readlink(bin)
	require.NoError(f.t, err)
	require.NoError(f.t, os.Remove(bin))
	jam := fmt.Sprintf("#!/bin/sh\ncase \"$*\" in *' incoming/home/'*) : >%[1]s.jammed;; esac\n[ ! -e %[1]s.jammed ] && exec %[2]s \"$@\"", bin, mv)
	require.NoError(f.t, os.WriteFile(bin, []byte(jam), 0o755))
	return func() {
		require.NoError(f.t, os.Remove(bin))
		require.NoError(f.t, os.Symlink(mv, bin))
	}
}

func TestRestoreThatIsCutShortIsTakenBack(t *testing.T) {
	t.Parallel()
	for name, restored := range map[string][]string{"one agent": {"eng"}, "the whole home": {"eng", "pm"}} {
		t.Run(name, func(t *testing.T) {
			f, studio := newFleet(t), squad("studio", agent("eng", nil), agent("pm", nil))
			f.apply(studio)
			f.write("studio", "eng", "MEMORY.md", "Monday")
			supply, _ := f.backUp(studio)
			supply.Agents = restored
			f.write("studio", "eng", "MEMORY.md", "Tuesday")

			mend := f.jamPlacing(f.host("studio"))
			require.NotNil(t, f.restore(studio, supply).Failure)
			mend()
			require.Equal(t, []string{"Tuesday"}, savedCopies(t, f.host("studio"), "MEMORY.md"), "it was cut halfway")
			require.NoError(t, f.host("studio").Reboot())
			assert.False(t, f.host("studio").Gateway.Running())

			f.requireMended(f.repair(reconcile.Run{Confirmed: true}, studio))
			assert.Equal(t, "Tuesday", f.recall(studio, "eng", "MEMORY.md"))
			assert.Empty(t, savedCopies(t, f.host("studio"), "MEMORY.md"))
		})
	}
}

func TestMoveOutOfASquadIsTakenBackWhicheverHostFails(t *testing.T) {
	t.Parallel()
	eng, pm, qa := agent("eng", nil), agent("pm", nil), agent("qa", nil)
	for _, failing := range []string{"studio", "qa"} {
		t.Run(failing, func(t *testing.T) {
			f, before := newFleet(t), squad("studio", eng, pm, qa)
			after := []*release.Release{squad("eng", eng), squad("qa", qa), withEnv(squad("studio", pm), "NEW", "1")}
			withEnv(after[1], "NEW", "1")
			f.apply(before)
			f.host(failing).SetFaults(fakehost.Faults{FailStart: func(l fakehost.Launch) bool { return l.Env["NEW"] != "" }})

			for _, h := range f.try(after...) {
				assert.NotNil(t, h.Failure, h.Host)
			}
			require.True(t, f.host("studio").Gateway.Running())
			assert.Equal(t, []string{"eng", "pm", "qa"}, f.running(before))
			assert.False(t, f.host("eng").Gateway.Running())

			f.write("studio", "eng", "MEMORY.md", "after the failure")
			f.host(failing).SetFaults(fakehost.Faults{})
			f.apply(after...)
			assert.Equal(t, "after the failure", f.recall(after[0], "eng", "MEMORY.md"))
		})
	}
}
