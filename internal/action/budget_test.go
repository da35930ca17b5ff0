package action_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/shop"
)

func TestScheduleTakesUpAPullRequestThatWaitedForABudget(t *testing.T) {
	p := newPair(t)
	p.repo.Commit("main", "Set a budget", file("clawup.yaml", shop.Fleet("acme/shop")["clawup.yaml"]+shop.Midday()+"budget: {dailyTokens: 1k}\n"))
	p.pass("push")
	gateway := p.cloud.Host(shop.Host).Gateway
	gateway.Answer(shop.Answer)
	gateway.Spend("agent-tester", time.Now(), 1000, 0)
	pull := p.shop.Propose(shop.Right, fake.PullOptions{Head: "raise"})
	inputs := p.forward("pull_request")
	r := p.take("run", inputs)
	require.False(t, r.failed, r.String())
	assert.Contains(t, p.shop.CheckRuns(pull.Head())[0].Title, "Waiting")

	pull.Comment(shop.Writer, "/clawup resume")
	p.look(p.forward("issue_comment"))
	p.github.ResetCalls()
	p.pass("schedule")
	starts := p.repo.WorkflowStarts()
	require.Len(t, starts, 1)
	p.take("run", starts[0].Inputs)
	assert.Equal(t, "Passed", p.shop.CheckRuns(pull.Head())[0].Title)
}
