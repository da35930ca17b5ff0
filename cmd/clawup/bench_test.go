//go:build linux

package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"testing"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
)

// BenchmarkPlanBase times the whole process, on a packed repo as a clone has it.
func BenchmarkPlanBase(b *testing.B) {
	binary := build(b)
	for _, agents := range []int{3, 100, 1000} {
		dir, files := b.TempDir(), fakefleet.Files(agents)
		require.NoError(b, os.CopyFS(dir, files.FS()))
		repo, err := commit(dir)
		require.NoError(b, err)
		require.NoError(b, repo.RepackObjects(&git.RepackConfig{}))

		for _, edited := range []int{1, agents} {
			for i := range edited {
				soul := fakefleet.Dir(i) + "/SOUL.md"
				require.NoError(b, os.WriteFile(filepath.Join(dir, soul), fmt.Appendf(nil, "%sRule %d.\n", files[soul], i), 0o644))
			}
			b.Run(fmt.Sprintf("agents=%d/edited=%d", agents, edited), func(b *testing.B) {
				timeProgram(b, fmt.Sprintf(`^%d agents? to update`, edited), func() *exec.Cmd { return exec.Command(binary, "-C", dir, "plan", "--base", "HEAD") })
			})
			if edited == 1 {
				b.Run(fmt.Sprintf("agents=%d/tofu", agents), func(b *testing.B) { benchTofu(b, files, agents) })
			}
		}
	}
}

// timeProgram times a command whose output must match want.
func timeProgram(b *testing.B, want string, command func() *exec.Cmd) {
	var peak int64
	var cpu time.Duration
	resetPeak(b)
	for b.Loop() {
		cmd := command()
		out, err := cmd.CombinedOutput()
		require.NoError(b, err, string(out))
		require.Regexp(b, want, string(out))
		peak = max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	b.ReportMetric(1000*cpu.Seconds()/float64(b.N), "cpu-ms/op")
	b.ReportMetric(float64(peak)/1024, "peak-MB")
}

// resetPeak shrinks this process and forgets its peak memory, which Linux counts as that of each child too.
func resetPeak(b *testing.B) {
	debug.FreeOSMemory()
	require.NoError(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
}
