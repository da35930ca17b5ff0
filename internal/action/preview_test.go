package action_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	fake "github.com/clawup/clawup/internal/fake/github"
)

func TestPreviewsWorkWithTheExampleWorkflowsPermissions(t *testing.T) {
	w := newWorld(t, true, "eng").withCloud()
	w.repo.Commit("main", "Add evals", file("eng/evals.yaml", "evals:\n  - {name: brief, prompt: Hi, must: [brief]}\n"))
	w.pass("push")
	pull := w.open("edit", fake.Files{"eng/SOUL.md": fake.Text("Be brief.\n")})
	assert.Regexp(t, "(?s)Asked\\*\\*: Why So.*Be brief", w.ask(pull, "/clawup ask eng Why So"))
	assert.Contains(t, w.ask(pull, "/clawup preview"), "1 eval: 1 mended")
	checks := w.repo.CheckRuns(pull.Head())
	assert.Equal(t, "success", checks[len(checks)-1].Conclusion)
	w.pass("issue_comment", again)
	assert.Len(t, w.host("eng").Previews(), 2, "a re-run asks no model")
}
