//go:build linux

package main_test

import (
	"bufio"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// commandRow is a command line. In it, @ stands for a path that is new each round.
type commandRow struct {
	line, name string // the name is the line by default
	want       string // in the output
	before     func(*stage)
	after      func(*stage)
	writes     bool // to the working tree, which is then set back
	stays      bool // it is timed until it prints want, and then interrupted
	once       bool
}

func first(line string) func(*stage) { return func(s *stage) { s.clawup(line) } }

func (s *stage) editTree() { s.writeTree(engSoul, s.edit(engSoul)[engSoul].Data) }

func (s *stage) writeTree(path, text string) {
	require.NoError(s, os.WriteFile(filepath.Join(s.dir, path), []byte(text), 0o644))
}

var commandRows = []commandRow{
	{line: "version", want: "clawup"},
	{line: "help", want: "Usage"},
	{line: "schema", want: "stackName"},
	{line: "completion bash", want: "complete"},
	{line: "__complete logs agent-e", name: "completing an agent", want: "agent-eng"},
	{line: "init @", want: "clawup add"},
	{line: "add fury --role Researcher", want: "researcher", writes: true},
	{line: "edit agent-eng"},
	{line: "remove agent-pm", want: "memory stays", writes: true},
	{line: "disable agent-pm", want: "agent-pm", writes: true},
	{line: "enable agent-pm", want: "agent-pm", writes: true, before: func(s *stage) {
		s.writeTree("clawup.yaml", s.files.Replace("clawup.yaml", "name: agent-pm", "name: agent-pm\n    enabled: false")["clawup.yaml"])
	}},
	{line: "identity new analyst", want: "analyst", writes: true},
	{line: "identity eject eng", want: "eng", writes: true},
	{line: "config --slack #agents", want: "#agents", writes: true},
	{line: "lock", writes: true},
	{line: "import --convert-only", writes: true},
	{line: "key", want: "AGE-SECRET-KEY"},
	{line: "secrets set SENTRY_DSN", writes: true},
	{line: "secrets import prod.env SENTRY_DSN", want: "SENTRY_DSN", writes: true, before: func(s *stage) { s.writeTree("prod.env", "SENTRY_DSN=a value\n") }},
	{line: "secrets list", want: "ENG_TOKEN"},
	{line: "secrets rm ENG_TOKEN", writes: true},
	{line: "onboard"},
	{line: "validate", want: "agents on"},
	{line: "render --out @"},
	{line: "plan --base HEAD", want: "1 agent to update", before: (*stage).editTree, writes: true},
	{line: "plan", want: "1 agent to update", before: (*stage).editTree, writes: true},
	{line: "ask agent-eng Why?", want: "The sides differ", before: (*stage).editTree, writes: true},
	{line: "eval", want: "1 passed", before: (*stage).editTree, writes: true},
	{line: "drift"},
	{line: "status", want: "agent-eng"},
	{line: "spend"},
	{line: "doctor", want: "0 faults"},
	{line: "trigger agent-eng"},
	{line: "notify @agent-eng", name: "notify", want: "agent-eng"},
	{line: "logs agent-eng"},
	{line: "resume"},
	{line: "ssh agent-eng cat SOUL.md", want: "You work for"},
	{line: "open agent-eng --no-browser", want: "http://", stays: true},
	{line: "dashboard", want: "http://", stays: true},
	{line: "dashboard link http://127.0.0.1:9", name: "dashboard link", want: "http://"},
	{line: "app create --url https://clawup.example.com --out @", name: "app create", want: "http://127", stays: true},
	{line: "adopt agent-eng", want: "IDENTITY.md", before: (*stage).editAsAgent, writes: true},
	{line: "backup @ agent-eng", want: "backed up"},
	{line: "restore ../monday.age --yes", name: "restore", want: "from the backup", before: func(s *stage) {
		if _, err := os.Stat(filepath.Join(s.dir, "../monday.age")); err != nil {
			s.clawup("backup ../monday.age agent-eng")
		}
	}},
	{line: "purge", want: "nothing to purge"},
	{line: "start --yes", after: first("stop")},
	{line: "stop", before: first("start --yes"), once: true},
	{line: "apply", name: "apply, no change", want: "unchanged"},
	{line: "apply", name: "apply, one edit", want: "updated", before: (*stage).editTree, writes: true},
}

// teardownRows leave no fleet behind.
var teardownRows = []commandRow{
	{line: "key rotate --at-once --yes", want: "The key is rotated", once: true, after: func(s *stage) { s.env = append(s.env, "CLAWUP_KEY=") }},
	{line: "destroy --confirm bench", want: "retired", once: true},
}

func TestBenchmark_HasARowForEachCommand(t *testing.T) {
	reference, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	rows := slices.Concat(commandRows, teardownRows, []commandRow{{line: "serve"}, {line: "health"}, {line: "action"}}) // these are among the flows
	for _, heading := range regexp.MustCompile("(?m)^### `clawup ([a-z]+(?: [a-z]+)?)").FindAllStringSubmatch(string(reference), -1) {
		assert.True(t, slices.ContainsFunc(rows, func(r commandRow) bool { return strings.HasPrefix(r.line+" ", heading[1]+" ") }), heading[1])
	}
}

func (s *stage) benchCommands(rows []commandRow) {
	for _, r := range rows {
		var cache string
		s.row(cmp.Or(r.name, strings.Replace(r.line, " @", " NEW", 1)), func(cold bool) sample {
			if cold {
				cache = "XDG_CACHE_HOME=" + s.TempDir()
			} else if r.once {
				return nil
			}
			if r.before != nil {
				r.before(s)
			}
			if r.after != nil {
				defer r.after(s)
			}
			if r.writes {
				defer s.git("reset", "-q", "--hard")
				defer s.git("clean", "-qfd")
			}
			return s.time(r, cache)
		})
	}
}

func (s *stage) clawup(line string, env ...string) sample {
	return s.time(commandRow{line: line}, env...)
}

func (s *stage) time(r commandRow, env ...string) sample {
	args := strings.Fields(r.line)
	if i := slices.Index(args, "@"); i >= 0 {
		args[i] = filepath.Join(s.TempDir(), "new")
	}
	cmd := exec.Command(s.binary, args...)
	cmd.Dir, cmd.Env, cmd.Stdin = s.dir, slices.Concat(s.env, []string{"EDITOR=/bin/true"}, env), strings.NewReader("a secret's value")
	pipe, err := cmd.StdoutPipe()
	require.NoError(s, err)
	cmd.Stderr = cmd.Stdout

	began := time.Now()
	require.NoError(s, cmd.Start())
	var out strings.Builder
	var ready time.Duration
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		if out.WriteString(lines.Text() + "\n"); r.stays && ready == 0 && strings.Contains(lines.Text(), r.want) {
			ready = time.Since(began)
			require.NoError(s, cmd.Process.Signal(os.Interrupt))
		}
	}
	err = cmd.Wait()
	took := cmp.Or(ready, time.Since(began))
	if ready == 0 {
		require.NoError(s, err, out.String())
	}
	require.Contains(s, out.String(), r.want)
	return sample{"ms": ms(took), "cpu-ms": ms(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime())}
}
