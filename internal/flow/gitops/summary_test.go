package gitops

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/reconcile"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const someCommit = "5d41402abc4b2a76b9719d911017c592ae0b7c3f"

func hostOf(name string, outcome reconcile.Outcome, took time.Duration) reconcile.HostReport {
	return reconcile.HostReport{Host: name, Agents: []string{name}, Outcome: outcome, Took: took}
}

func ended(err error, hosts ...reconcile.HostReport) *outcome {
	o := newOutcome(someCommit, audience{private: true})
	o.record(hosts...)
	o.end(err)
	o.took = 96 * time.Second
	return o
}

func TestApplyCommentsReadAsRecorded(t *testing.T) {
	edited := hostOf("eng", reconcile.Updated, 300*time.Millisecond)
	edited.Edits = []reconcile.SavedEdit{{Agent: "eng", Path: "SOUL.md", SavedAs: "/var/lib/clawup/edits/eng/SOUL.md"}}
	squad := reconcile.HostReport{Host: "studio", Agents: []string{"editor", "writer"}, Outcome: reconcile.RolledBack, Took: 12 * time.Second,
		Failure: &reconcile.Failure{
			What: "the gateway did not start", Running: "The previous release (commit 1a2b3c4), put back and answering.",
			Next: "Fix the cause or revert the change, run `clawup apply`, and see `journalctl`.", Detail: "Error: unknown model\n    at load (config.js:12)",
		}}
	installing := hostOf("tester", reconcile.Working, 0)
	installing.Step = "installing OpenClaw 2026.9.6"
	running := newOutcome(someCommit, audience{private: true})
	running.record(edited, installing)
	var many []reconcile.HostReport
	for i := range 32 {
		many = append(many, hostOf(fmt.Sprint("a", i+10), reconcile.Updated, time.Second))
	}

	lost, held := hostOf("pm", reconcile.Failed, time.Second), hostOf("tester", reconcile.HeldBack, time.Second)
	lost.Failure = &reconcile.Failure{What: "its newest memory is out of reach", Running: "Nothing.", Next: "Restore access, or confirm.", Confirmable: true}
	held.Failure = &reconcile.Failure{What: "the change went to studio first", Running: "What ran before.", Next: "Fix what failed there."}

	for name, o := range map[string]*outcome{
		"running": running,
		"waiting": ended(nil, squad, held, lost),
		"deployed": ended(nil, edited, hostOf("tester", reconcile.Created, 95*time.Second),
			hostOf("intern", reconcile.Retired, 8*time.Second), hostOf("pm", reconcile.Unchanged, time.Second)),
		"failed":  ended(nil, squad, hostOf("eng", reconcile.Updated, time.Second)),
		"refused": ended(errors.New(`clawup.yaml:6:1: unknown key "agent"; did you mean "agents"?`)),
		"many":    ended(nil, append(many, hostOf("tester", reconcile.Created, time.Minute))...),
	} {
		golden, got := filepath.Join("testdata", name+".md"), o.markdown(github.MaxText)
		if *update {
			require.NoError(t, os.WriteFile(golden, []byte(got), 0o644))
		}
		want, err := os.ReadFile(golden)
		require.NoError(t, err)
		assert.Equal(t, string(want), got, name)
	}
}

func TestApplyCommentFitsForAnyFleetAndKeepsTextAsText(t *testing.T) {
	for _, agents := range []int{maxRows, 1000, 5000} {
		for _, text := range []string{"</details> @acme/all | 親切", strings.Repeat("<&@\x00", 5000), strings.Repeat("`", 20000)} {
			var hosts []reconcile.HostReport
			for i := range agents {
				host := hostOf(fmt.Sprintf("%060d", i), reconcile.Outcomes[i%len(reconcile.Outcomes)], time.Hour)
				host.Step = fmt.Sprint(i, text)
				host.Edits = []reconcile.SavedEdit{{Agent: host.Host, Path: "skills/" + text[:12], SavedAs: "/saved"}}
				if i%7 < 2 && i < 100 {
					host.Failure = &reconcile.Failure{What: host.Step, Running: text, Next: text, Detail: "see the log " + strings.Repeat("`", 9000)}
				}
				hosts = append(hosts, host)
			}
			o := ended(errors.New(strings.ReplaceAll(text, "</details> @acme/all", "")), hosts...)
			for _, o.ended = range []bool{true, false} {
				got := o.markdown(github.MaxText - 100)
				assert.LessOrEqual(t, len(got), github.MaxText-100)
				assert.True(t, utf8.ValidString(got))
				assert.Contains(t, got, "**What failed:**", "at least one failure is told")
				assert.NotContains(t, got, "@acme/all")
				assert.Contains(t, got, someCommit)
			}
		}
	}
}
