package main_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	standin "github.com/clawup/clawup/internal/fake/computer"
	"github.com/clawup/clawup/internal/fake/manual"
	"github.com/clawup/clawup/internal/release"
)

// reader follows a page from top to bottom, in one shell and with an empty home folder.
type reader struct {
	t         *testing.T
	ctx       context.Context
	home, dir string
	env       []string
	own       []string          // pairs of a name on the page, and the reader's own
	acts      map[string]func() // by note, what the reader does outside the shell
	run       func(*exec.Cmd)   // an act may replace it for the next block
	seen      string            // what quoted output is compared with
}

func newReader(t *testing.T) *reader {
	home, bin := t.TempDir(), filepath.Dir(build(t))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute) // it outlasts the test's, for the clean-up
	t.Cleanup(cancel)
	r := &reader{t: t, ctx: ctx, home: home, dir: home, env: []string{
		"PATH=" + strings.Join([]string{home + "/bin", bin, os.Getenv("PATH")}, ":"), "HOME=" + home,
		"AWS_EC2_METADATA_DISABLED=true", "GIT_CONFIG_NOSYSTEM=1", "TZ=UTC",
	}}
	r.run = r.runToEnd
	return r
}

func (r *reader) follow(path string) {
	require.True(r.t, r.work(manual.Read(r.t, os.DirFS("../.."), path).Blocks), "%s has nothing to run", path)
}

func (r *reader) work(blocks []manual.Block) (ran bool) {
	for _, block := range blocks {
		if reason, ok := block.Note("not run: "); ok {
			r.t.Logf("%s is not run: %s", block.Place, reason)
			continue
		}
		for _, note := range block.Notes {
			require.Contains(r.t, r.acts, note, block.Place)
			r.acts[note]()
		}
		text := strings.NewReplacer(r.own...).Replace(block.Text)
		r.t.Logf("%s\n%s", block.Place, text)
		switch block.Language {
		case "sh":
			r.run(r.shell(text))
			r.run, ran = r.runToEnd, true
		case "text":
			require.Regexp(r.t, quoted(text), r.seen, block.Place)
		default:
			r.t.Fatalf("%s is neither sh nor text: put <!-- test: not run: REASON --> before it", block.Place)
		}
	}
	return ran
}

// quoted matches output that holds these lines in order. An ellipsis stands for any part of a line.
func quoted(text string) string {
	gaps := strings.NewReplacer(" … ", " .*", "…", ".*", "\n", "(?s:.*)")
	return gaps.Replace(regexp.QuoteMeta(text))
}

// shell hands its folder and variables on to the next one. Whatever asks for a secret is given a model's key.
func (r *reader) shell(script string) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx, "bash", "-e", "-o", "pipefail", "-c", "trap 'env -0 >~/.variables' EXIT\n"+script)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.WaitDelay = r.dir, r.env, strings.NewReader("sk-ant-of-the-reader\n"), time.Second
	return cmd
}

func (r *reader) runToEnd(cmd *exec.Cmd) {
	r.see(cmd)
	variables, err := os.ReadFile(filepath.Join(r.home, ".variables"))
	require.NoError(r.t, err)
	r.env = strings.Split(strings.TrimSuffix(string(variables), "\x00"), "\x00")
	for _, variable := range r.env {
		if dir, ok := strings.CutPrefix(variable, "PWD="); ok {
			r.dir = dir
		}
	}
}

func (r *reader) see(cmd *exec.Cmd) {
	out, err := cmd.CombinedOutput()
	r.seen = string(out)
	r.t.Log(r.seen)
	require.NoError(r.t, err)
}

// start leaves a block running until it has printed a match, and returns the first group.
func (r *reader) start(cmd *exec.Cmd, pattern string) string {
	pipe, err := cmd.StdoutPipe()
	require.NoError(r.t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(r.t, cmd.Start())
	found := awaitMatch(r.t, bufio.NewReader(pipe), pattern)
	go io.Copy(io.Discard, pipe) //nolint:errcheck // ends with the process
	return found
}

func TestManual_OnThisComputer(t *testing.T) {
	t.Parallel()
	for i, page := range []string{"README.md", "docs/first-fleet-local.md"} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			// The stack's name chooses the gateway's port.
			r, stack := newReader(t), fmt.Sprintf("squad-%d-%d", os.Getpid(), i)
			t.Cleanup(func() {
				assert.NoError(t, r.shell("clawup stop --all").Run())
				standin.Kill(t, filepath.Join(r.home, ".local/share/clawup/local", stack, "squad"))
			})
			r.own = []string{"my-squad", stack}
			r.acts = map[string]func(){
				"use a mirror with a stand-in for OpenClaw": func() {
					mirror, sum := standin.Mirror(t, release.LocalPort(stack, "squad"))
					r.see(r.shell(fmt.Sprintf(`printf '%%s\n' 'openclawVersion: 2026.9.99' 'mirror: {node: %s, nodeSha256: %s, npm: %[1]s}' >>clawup.yaml`, mirror, sum)))
				},
				"wait for the answer in tasks/tides.md": func() {
					r.see(r.shell(`until grep 'Drip, drop' tasks/tides.md; do sleep 0.1; done`))
				},
			}
			r.follow(page)
		})
	}
}
