//go:build e2e || long

package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/flow/gitops"
)

func TestPullRequestWaitsForEachAgentsBudgetAndGoesOnByItself(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "acme/shop")
	manifest := shop.Fleet("acme/shop")["clawup.yaml"] + shop.Midday() + "budget: {dailyTokens: 1k, monthlyMachines: 50 EUR}\n"
	w.repo.Commit("main", "Set budgets", file("clawup.yaml", manifest))
	issues := w.github.ServeIssues()
	w.deploy()
	w.gateway.Spend("agent-tester", time.Now(), 1000, 0)
	w.gateway.Spend("agent-eng", time.Now(), 1000, 0)

	pull := w.shop.Propose(shop.Wrong, fake.PullOptions{Head: "raise", Author: shop.Engineer})
	first := pull.Head()
	require.Equal(t, []string{"Waiting: the tester has used up its daily budget"}, w.tests(w.shop, first))
	assert.Empty(t, w.shop.CheckRuns(first)[0].Conclusion)
	assert.Contains(t, w.askAs(shop.Writer, pull, "/clawup resume agent-tester"), "Resumed `agent-tester`.")
	w.config.OnlyBudgets = true
	w.sweep(2)
	w.config.OnlyBudgets = false
	assert.Equal(t, []string{"Changes requested"}, w.tests(w.shop, first))
	assert.Contains(t, fmt.Sprint(pull.Comments()), "The resolver waits: agent-eng has used 1k of its daily budget")
	assert.Equal(t, 1, strings.Count(fmt.Sprint(issues()), "agent-eng has used"))
	assert.Contains(t, w.askAs(shop.Writer, pull, "/clawup spend"), "| `agent-tester` | 1 | 107 | 100 | 7 | 0 | 0 |")

	larger := w.open("larger", file("clawup.yaml", strings.Replace(manifest, "cpx22", "cpx42", 1)))
	check := w.check(larger.Head(), gitops.PlanCheck)
	assert.Equal(t, "failure", check.Conclusion)
	assert.Contains(t, check.Title, "Over budget: 2 agents to resize")
	assert.Contains(t, w.askAs(fake.Maintainer, larger, "/clawup spend"), "| `agent-eng` | 1k | 1k | 1k of 1k, paused |")

	edit := w.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	assert.Contains(t, w.askAs(fake.Maintainer, edit, "/clawup ask agent-eng Hi"), "agent-eng has used 1k of its daily budget")
	assert.Empty(t, w.cloud.Host(shop.Host).Previews())

	w.repo.Commit("main", "Drop the budgets", file("clawup.yaml", shop.Fleet("acme/shop")["clawup.yaml"]))
	w.settle()
	w.sweep(1)
	w.settle()
	assert.Equal(t, []string{"Passed"}, w.tests(w.shop, pull.Head()))
	assert.Len(t, w.gateway.Turns(), 3)
}
