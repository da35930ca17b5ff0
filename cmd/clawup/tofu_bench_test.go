//go:build linux

package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
)

// benchTofu plans one edit with OpenTofu. Each agent is one built-in resource that holds its SOUL.md, so there is no provider to fetch or start.
func benchTofu(b *testing.B, files fakefleet.Repo, agents int) {
	program, err := exec.LookPath("tofu")
	if err != nil {
		b.Skip("tofu is not on the PATH")
	}
	dir := b.TempDir()
	tofu := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append(args, "-no-color", "-input=false", "-lock=false", "-refresh=false")...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "HTTPS_PROXY=http://127.0.0.1:9", "AWS_EC2_METADATA_DISABLED=true"}
		return cmd
	}
	var config strings.Builder
	project := fakefleet.Repo{}
	for i := range agents {
		project[fakefleet.Name(i)] = files[fakefleet.Dir(i)+"/SOUL.md"]
		fmt.Fprintf(&config, "resource \"terraform_data\" %q {\n  input = file(%[1]q)\n}\n", fakefleet.Name(i))
	}
	require.NoError(b, os.CopyFS(dir, project.With("main.tf", config.String()).FS()))
	out, err := tofu("apply", "-auto-approve").CombinedOutput()
	require.NoError(b, err, string(out))
	require.NoError(b, os.WriteFile(filepath.Join(dir, fakefleet.Name(0)), []byte(project[fakefleet.Name(0)]+"Rule 0.\n"), 0o644))
	timeProgram(b, "0 to add, 1 to change", func() *exec.Cmd { return tofu("plan") })
}
