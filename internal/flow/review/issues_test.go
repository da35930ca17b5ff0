package review

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

func TestNamedIssues(t *testing.T) {
	for description, want := range map[string][]int{
		"Fixes #7, closes: #8 and fixes #7":                 {7, 8},
		"Resolves Acme/Shop#7. Fixes acme/other#8":          {7},
		"Closes https://github.com/acme/shop/issues/7":      {7},
		"Closes https://github.com/acme/other/issues/7":     nil,
		"<!-- Write Fixes #123 here -->\nSee #7, prefix #8": nil,
	} {
		assert.Equal(t, want, namedIssues(description, "acme/shop"), description)
	}
}

func TestTest_ReadsTheIssueOfAPullRequestToAnotherBranch(t *testing.T) {
	w := newWorld(t)
	w.testerSays(passingResult())
	other, _ := w.open(writer)
	issue := other.LinkIssue(w.repo, writer, "Too cheap", "It must cover the cost.")
	w.repo.ForcePush("develop", "main")
	p := w.repo.OpenPull(fakegithub.PullOptions{Head: "fix", Base: "develop", Author: writer, Body: fmt.Sprintf("Fixes #%d. Fixes #999999.", issue)})
	w.follow(flow.Assign{Pull: w.where(p)})
	assert.Contains(t, w.turns(testerAgent)[0].Message, "It must cover the cost.")
	assert.Equal(t, []string{"success: Passed"}, w.testChecks(p.Head()))
}

func TestTest_AStrangersIssueInPublicWaitsForAWriter(t *testing.T) {
	w := newWorldIn(t, fakegithub.RepoOptions{})
	w.testerSays(passingResult())
	p, pull := w.open(writer)
	p.LinkIssue(w.repo, "stranger", "STRANGER", "STRANGER")
	p.LinkIssue(w.repo, writer, "Too cheap", "It must cover the cost.")
	w.follow(flow.Assign{Pull: pull})
	assert.NotContains(t, w.turns(testerAgent)[0].Message, "STRANGER")
	assert.Contains(t, w.turns(testerAgent)[0].Message, "It must cover the cost.")
	assert.Contains(t, p.Reviews()[0].Body, issueByStranger)

	w.follow(flow.Assign{Pull: pull, Asked: w.command(p, "test")})
	assert.Contains(t, w.turns(testerAgent)[1].Message, "STRANGER")
	assert.Equal(t, []string{"action_required: A person must look", "success: Passed"}, w.testChecks(p.Head()))
}

func TestIssuesToJudge_AreTenAtMost(t *testing.T) {
	s := &scene{gh: newWorld(t).client, facts: github.Pull{Repo: github.Settings{Private: true}}}
	issues, withheld, err := s.issuesToJudge(t.Context(), make([]github.ClosedIssue, 100), nil, false)
	assert.Equal(t, []any{mostIssues, issuesTooMany, nil}, []any{len(issues), withheld, err})
}
