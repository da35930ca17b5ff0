package main_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/manual"
	"github.com/clawup/clawup/internal/fake/served"
)

// The pages that are no walk-through take a deployed fleet for granted.
func TestManual_OnADeployedFleet(t *testing.T) {
	t.Parallel()
	r := newCloudReader(t, fakegithub.RepoOptions{Private: true})
	r.dir, r.env = filepath.Join(r.home, "fleet"), append(r.env, "HCLOUD_TOKEN="+r.cloud.Token)
	require.NoError(t, os.CopyFS(r.dir, fakefleet.Small().FS()))
	r.see(r.shell(`git init -q -b main; git remote add origin ` + r.repo.CloneURL + `
		clawup key; clawup secrets set ANTHROPIC_API_KEY; git add --all; git commit -qm Start; git push -q origin main; clawup apply`))

	r.acts = map[string]func(){
		"have the agent edit its SOUL.md": func() {
			require.NoError(t, r.cloud.Host("team-agent-eng-fsn1").WriteFile("agent-eng", "SOUL.md", "I like tea.\n"))
		},
		"have a .env, and a secret that is no longer used": func() {
			r.see(r.shell("echo ANTHROPIC_API_KEY=sk-ant-of-the-file >.env; clawup secrets set OPENAI_API_KEY"))
		},
		"answer both questions": func() {
			r.run = func(block *exec.Cmd) {
				block.Args[len(block.Args)-1] = "clawup() { command clawup \"$@\" <<<of-the-reader; }\n" + block.Args[len(block.Args)-1]
				r.runToEnd(block)
			}
		},
		"open the link, and press Ctrl-C": func() {
			r.run = func(dashboard *exec.Cmd) {
				dashboard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
				require.Contains(t, served.Get(t, &http.Client{}, r.start(dashboard, `(http://\S+)\n`)), "<form")
				require.NoError(t, syscall.Kill(-dashboard.Process.Pid, syscall.SIGINT))
				require.NoError(t, dashboard.Wait())
			}
		},
	}
	for _, page := range manual.Pages(t, os.DirFS("../..")) {
		if page.Path != "README.md" && page.Path != "docs/cli.md" && !strings.HasPrefix(page.Path, "docs/first-fleet-") {
			r.work(slices.DeleteFunc(page.Blocks, func(b manual.Block) bool { return b.Language != "sh" }))
		}
	}

	soul, err := os.ReadFile(filepath.Join(r.dir, "eng/SOUL.md"))
	require.NoError(t, err)
	require.Equal(t, "I like tea.\n", string(soul))
}
