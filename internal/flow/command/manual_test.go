package command

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/manual"
	"github.com/clawup/clawup/internal/flow"
)

func TestManual_ShowsEachCommandAndNoOther(t *testing.T) {
	var job flow.Command // on a fleet repo that is its own work repo, which has every command
	job.Repo, job.Fleet = "acme/fleet", "acme/fleet"
	repo := os.DirFS("../../..")
	for _, page := range manual.Pages(t, repo) {
		lines := page.Spans
		for _, block := range page.Blocks {
			lines = slices.AppendSeq(lines, strings.Lines(block.Text))
		}
		for _, line := range lines {
			for _, words := range wordsIn(strings.NewReplacer("<", "", ">", "", "[", "", "]", "").Replace(line)) {
				// A sentence may name a command without its argument.
				if !slices.ContainsFunc(all(job), func(c command) bool { return c.name == words }) {
					job.Words = words
					_, _, wrong := choose(job)
					assert.Empty(t, wrong, "%s: %s", page.Path, line)
				}
			}
		}
	}
	listed := manual.Read(t, repo, "docs/commands.md").Text
	for _, c := range all(job) {
		assert.True(t, strings.Contains(listed, "| "+c.form()+" |"), "docs/commands.md has no row for %s", c.form())
	}
}
