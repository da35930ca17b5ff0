//go:build e2e || long

package server_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/shop"
)

func TestSweepHoldsAnAgentToItsBudgetWhileTheTipHasErrors(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "acme/shop")
	manifest := shop.Fleet("acme/shop")["clawup.yaml"] + shop.Midday() + "budget: {dailyTokens: 1k}\n"
	w.repo.Commit("main", "Set a budget", file("clawup.yaml", manifest))
	w.deploy()
	w.repo.Commit("main", "Break it", file("clawup.yaml", "agents: ["))
	w.settle()
	w.gateway.Spend("agent-eng", time.Now(), 1000, 0)
	for _, w.config.OnlyBudgets = range []bool{false, true} {
		isOn := w.gateway.Schedule("agent-eng", true)
		w.sweep(1)
		assert.False(t, isOn())
	}
}

func TestNoReviewStartsWhileAnAgentWouldPassForAPerson(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "acme/shop")
	w.config.Controller.Fallback = func(string) (string, error) { return "", nil }
	w.start()
	pull := w.shop.Propose(shop.Right, fake.PullOptions{Head: "raise", Author: shop.Engineer})
	w.until("the pull request is seen to", func() bool {
		return len(w.shop.CheckRuns(pull.Head())) > 0 || w.logged("cannot tell an agent from a person without CLAWUP_SECRET_ENG_TOKEN") > 0
	})
	assert.Empty(t, w.shop.CheckRuns(pull.Head()))
}
