//go:build e2e || long

package server_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/gitops"
)

// stall keeps the agents from answering until release is called. Each turn that begins is sent to begun.
func (w *working) stall() (begun <-chan struct{}, release func()) {
	turns, released := make(chan struct{}, 10), make(chan struct{})
	w.gateway.Answer(func(turn fakegateway.Turn) (string, error) {
		turns <- struct{}{}
		select {
		case <-released:
		case <-turn.Done:
		}
		return shop.Answer(turn)
	})
	return turns, sync.OnceFunc(func() { close(released) })
}

func TestAgentsPullRequestIsTestedFixedAndPassedAndThenNoModelIsCalledForAnHour(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "acme/shop").deploy()
	w.github.Hold()
	pull := w.shop.Propose(shop.Wrong, fake.PullOptions{Head: "raise", Author: shop.Engineer})
	first := pull.Head()
	require.NoError(t, w.github.Release())
	assert.Equal(t, []string{"Changes requested"}, w.tests(w.shop, first))
	require.Equal(t, []string{"Passed"}, w.tests(w.shop, pull.Head()))
	threads := pull.ReviewThreads()
	require.Len(t, threads, 2)
	assert.Equal(t, []bool{true, false}, []bool{threads[0].Resolved, threads[1].Resolved})
	require.Len(t, w.gateway.Turns(), 3)

	// An hour has twelve sweeps and twelve rounds, and outlasts a token.
	w.stop()
	w.config.SweepEvery, w.config.CatchUpEvery, w.config.Grace = 100*time.Millisecond, 100*time.Millisecond, patience
	w.github.ResetCalls()
	w.start()
	for round := 1; round <= 12; round++ {
		w.github.Advance(5 * time.Minute)
		w.until("a sweep and a round are done", func() bool { return w.done("sweep") >= round && w.logged("caught up") >= round })
	}
	w.stop()
	assert.Len(t, w.gateway.Turns(), 3)
	assert.NotEmpty(t, w.callsTo("/acme/shop/pulls"))
	w.assertNoWrite()
}

func TestEachEventAndCommandOfAWorkRepoReachesItsFlow(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "acme/shop").deploy()
	begun, release := w.stall()
	defer release()
	pull := w.shop.Propose(shop.Right, fake.PullOptions{Head: "raise", Author: shop.Writer, Draft: true})
	assert.Empty(t, w.tests(w.shop, pull.Head()))
	pull.MarkReady()
	w.await(begun)
	plan := w.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	assert.Equal(t, "success", w.waitCheck(plan.Head(), gitops.PlanCheck).Conclusion, "a run holds up no plan")
	pull.MarkDraft()
	assert.Equal(t, []string{"Not tested"}, w.tests(w.shop, pull.Head()))

	pull.MarkReady()
	w.await(begun)
	old := pull.Head()
	w.shop.Commit("raise", "Add a note", file("more", "A note.\n"))
	w.await(begun)
	assert.Contains(t, w.askAs(shop.Writer, pull, "/clawup stop"), "Stopped the work of `agent-tester`")
	assert.Equal(t, []string{"Not tested", "Superseded"}, w.tests(w.shop, old))
	assert.Equal(t, []string{"Stopped"}, w.tests(w.shop, pull.Head()))

	stopped := w.shop.CheckRuns(pull.Head())[0].ID
	w.shop.RerequestAs("reader", stopped)
	w.shop.RerequestAs(shop.Engineer, stopped)
	pull.Comment(shop.Engineer, "/clawup test")
	assert.Len(t, w.tests(w.shop, pull.Head()), 1, "neither a reader nor an agent can ask")
	w.shop.RerequestAs(shop.Writer, stopped)
	w.await(begun)
	turns := len(w.gateway.Turns())
	w.stop()
	w.start()
	release()
	assert.Equal(t, []string{"Stopped", "Passed"}, w.tests(w.shop, pull.Head()))
	assert.Len(t, w.gateway.Turns(), turns, "the run goes on after a restart")
	assert.Len(t, pull.Reviews(), 1)

	remark := func(text string) {
		_, err := pull.Review(fake.Maintainer, fake.ReviewComment, "", fake.LineComment{Path: shop.Program, Line: 3, Body: text})
		require.NoError(t, err)
		w.settle()
	}
	replied := func(thread int) bool { return len(pull.ReviewThreads()[thread].Comments) == 2 }
	remark("Is this in euros?")
	require.False(t, replied(0), "a person's pull request waits to be asked")
	assert.Contains(t, w.askAs(shop.Writer, pull, "/clawup resolve"), "summary")
	assert.True(t, replied(0))

	pull = w.shop.Propose(shop.Right, fake.PullOptions{Head: "again", Author: shop.Writer})
	remark("Is this with tax?")
	pull.Label(shop.Writer, flow.ResolveLabel)
	w.settle()
	assert.True(t, replied(0))
	remark("And with postage?")
	assert.True(t, replied(1))
}
