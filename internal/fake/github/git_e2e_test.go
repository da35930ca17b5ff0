//go:build e2e

package github_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGit_RealGitClonesAndFetches(t *testing.T) {
	for _, version := range []string{"0", "2"} {
		s, dir := newSite(t), t.TempDir()
		run := func(args ...string) string {
			cmd := exec.Command("git", append([]string{"-C", dir, "-c", "protocol.version=" + version}, args...)...)
			cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "version %s: git %v: %s", version, args, out)
			return strings.TrimSpace(string(out))
		}
		for i := range 60 {
			s.repo.Commit("main", "edit", file("dir/flips", fmt.Sprint(i%3)))
		}
		s.repo.AnnotatedTag("v1", "main")
		run("clone", strings.Replace(s.repo.CloneURL, "://", "://x-access-token:"+s.token(nil)+"@", 1), ".")
		assert.Equal(t, s.repo.Tip("main"), run("rev-parse", "v1^{commit}"))

		merged, err := s.pull.Merge()
		require.NoError(t, err)
		run("pull", "--ff-only")
		assert.Equal(t, merged, run("rev-parse", "HEAD"))
		run("fsck", "--full", "--strict")
	}
}
