//go:build e2e || long

package ticket

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
)

// story takes a wish from the PM to two pull requests.
func (w *workshop) story(wish string) {
	t := w.t
	shop.Stock(w.repo)
	w.script(pm, shop.WorkHere)
	w.script(eng, shop.WorkHere)
	w.follow(poll)

	require.Len(t, w.repo.Pulls(), 1, w.said(wish))
	first := w.pull()
	items := w.ledger(eng).Items()
	require.Len(t, items, 2)
	if items[0].Phase != queue.Awaiting {
		items[0], items[1] = items[1], items[0]
	}
	one, two := w.thread(items[0].Ticket), w.thread(items[1].Ticket)
	assert.Equal(t, []queue.Phase{queue.Awaiting, queue.Blocked}, []queue.Phase{items[0].Phase, items[1].Phase})
	assert.Equal(t, []string{"In Review", tester}, []string{one.State.Name, one.Assignee.Agent})
	assert.Contains(t, w.said(one.ID), queue.ReadyForReview+w.hub.URL)
	assert.Equal(t, []string{"agent:" + eng}, first.Labels())
	assert.Equal(t, one.Key+": Give a discount on large orders", first.Options().Title)
	assert.Regexp(t, "^clawup/"+strings.ToLower(one.Key)+"-[a-z0-9]{8}$", first.Options().Head)
	assert.Equal(t, tester, flow.MarkedTester(first.Options().Body))
	assert.Contains(t, first.Options().Body, shop.Criterion)
	assert.Contains(t, first.Options().Body, one.URL)
	assert.NotContains(t, first.Options().Body, "Closes")
	assert.Empty(t, w.turns(tester), "the review flow tests it")

	_, err := first.Squash()
	require.NoError(t, err)
	w.conclude(first)
	assert.Equal(t, "Done", w.thread(one.ID).State.Name)
	assert.Nil(t, w.item(one.ID))
	assert.Equal(t, "In Review", w.thread(two.ID).State.Name)
	require.Len(t, w.repo.Pulls(), 2)
	assert.Contains(t, w.file(w.repo.Pulls()[1].Head(), shop.Program), shop.Notice)
	assert.Empty(t, w.alerts)
}

func TestBuild_ATicketFailsOnceIsMergedAndUnblocksTheNext(t *testing.T) {
	w := newWorkshop(t, shop.Check)
	w.story(w.open(pm, shop.Wish))
	require.Len(t, w.turns(eng), 3)
}

func TestBuild_TheLastAttemptBecomesADraft(t *testing.T) {
	for _, private := range []bool{true, false} {
		w := newWorkshopIn(newRig(t, "attempts: 2"), fakegithub.RepoOptions{Private: private}, "echo inner $((6*7)); false")
		w.edits(edit{"price", "2\n", finished})
		ticket := w.open(eng, "Project Bluebird")
		w.follow(hint(ticket))

		opened := w.pull().Options()
		assert.True(t, opened.Draft)
		assert.Contains(t, opened.Body, "still fail after attempt 2")
		assert.Len(t, w.turns(eng), 2)
		assert.Equal(t, "In Progress", w.thread(ticket).State.Name)
		assert.Len(t, w.alerts, 1)
		var sent string
		for _, call := range w.hub.Calls() {
			sent += call.Body
		}
		for _, text := range []string{"Bluebird", "inner 42", w.thread(ticket).URL} {
			assert.Equal(t, private, strings.Contains(sent, text), text)
		}

		w.pull().Close()
		w.conclude(w.pull())
		assert.Equal(t, queue.Handled, w.item(ticket).Phase)
	}
}

func TestBuild_ARefusedCommitGoesBackToTheAgent(t *testing.T) {
	const workflow = ".github/workflows/ci.yml"
	w := newWorkshop(t, "", "attempts: 2")
	w.edits(edit{workflow, "on: push\n", finished})
	ticket := w.open(eng, "Add CI")
	w.follow(hint(ticket))

	require.Len(t, w.turns(eng), 2)
	var data setback
	require.NoError(t, w.turns(eng)[1].Data(&data))
	assert.Contains(t, data.Refusal, workflow)
	assert.Contains(t, w.said(ticket), "Nothing was pushed")
	assert.Equal(t, queue.Handled, w.item(ticket).Phase)
	assert.Zero(t, w.ledger(eng).Errors)
	assert.Empty(t, w.repo.Tip(w.item(ticket).Build.Branch))

	w.edits(edit{result: "{}"}, edit{result: finished})
	w.say(ticket, "Leave CI alone.")
	w.follow(hint(ticket))
	assert.Contains(t, w.turns(eng)[3].Message, "give pullRequest if the work is finished")
	assert.Contains(t, w.said(ticket), "changed no file")
	assert.Empty(t, w.repo.Pulls())
}

func TestBuild_WorkThatWaitsIsKeptAndGoesOnFromTheNewTip(t *testing.T) {
	w := newWorkshop(t, "")
	blocker := w.open("", "Somebody else's")
	w.edits(edit{"half", "done\n", `{"waitFor": ["` + w.thread(blocker).Key + `"]}`}, edit{"price", "2\n", finished})
	ticket := w.open(eng, "Raise it")
	w.follow(hint(ticket))
	require.Equal(t, queue.Blocked, w.item(ticket).Phase)
	assert.Equal(t, "done\n", w.file(w.item(ticket).Build.Branch, "half"))
	assert.Empty(t, w.repo.Pulls())

	w.repo.Commit("main", "Other", fakegithub.Files{"other": fakegithub.Text("new\n")})
	require.NoError(t, w.ada.Move(t.Context(), byAda(), blocker, "Done"))
	w.follow(hint(blocker))
	assert.Equal(t, fakegithub.Files{"half": fakegithub.Text("done\n"), "other": fakegithub.Text("new\n"), "price": fakegithub.Text("2\n")}, w.repo.Files(w.pull().Head()))
}

func TestBuild_APullRequestIsRebasedWhenItsBlockerCloses(t *testing.T) {
	w := newWorkshop(t, "")
	w.edits(edit{"price", "2\n", finished}, edit{"price", "20\n", `{"pullRequest": {}}`})
	ticket := w.open(eng, "Raise it")
	w.follow(hint(ticket))
	p, ctx := w.pull(), t.Context()

	closeBlocker := w.waitFor(ticket)
	w.repo.Commit("main", "Other", fakegithub.Files{"other": fakegithub.Text("new\n")})
	closeBlocker()
	w.follow(poll)
	assert.Equal(t, "new\n", w.file(p.Head(), "other"))
	assert.Len(t, w.turns(eng), 1, "a clean rebase calls no model")

	closeBlocker = w.waitFor(ticket)
	w.repo.Commit("main", "Clash", fakegithub.Files{"price": fakegithub.Text("10\n")})
	closeBlocker()
	w.follow(poll)
	require.Len(t, w.turns(eng), 2)
	var data struct{ Conflicts []string }
	require.NoError(t, w.turns(eng)[1].Data(&data))
	assert.Equal(t, []string{"price"}, data.Conflicts)
	assert.Equal(t, "20\n", w.file(w.pull().Head(), "price"))
	assert.Equal(t, []string{"In Review", tester}, []string{w.thread(ticket).State.Name, w.thread(ticket).Assignee.Agent})
	assert.Len(t, w.comments(ticket), 1)

	opened, err := w.openFleet(ctx, "")
	require.NoError(t, err)
	defer opened.Close()
	resolver, err := opened.Runs().Open(ctx, run.Spec{Agent: eng, Subject: flow.PullSubject(w.repo.FullName, p.Number), ID: flow.ResolverRun + "1"})
	require.NoError(t, err)
	defer resolver.Close()
	round := w.item(ticket).Round
	w.waitFor(ticket)()
	w.follow(poll)
	assert.Equal(t, round, w.item(ticket).Round, "it waits for the resolver")
	assert.NotZero(t, w.item(ticket).NotBefore)
	require.NoError(t, resolver.Finish(ctx))
}

func TestBuild_ARebaseYieldsToAResolverThatBeginsMeanwhile(t *testing.T) {
	w, ctx := newWorkshop(t, "", "errors: 1"), t.Context()
	w.edits(edit{"price", "2\n", finished})
	ticket := w.open(eng, "Raise it")
	w.follow(hint(ticket))
	opened, err := w.openFleet(ctx, "")
	require.NoError(t, err)
	defer opened.Close()
	w.waitFor(ticket)()
	w.repo.Commit("main", "Other", fakegithub.Files{"other": fakegithub.Text("new\n")})

	p, jobs := w.pull(), w.do(poll)
	head, fetch := p.Head(), w.hub.Inject(fakegithub.Fault{Path: "git-upload-pack", Stall: true})
	var resolving sync.WaitGroup
	resolving.Go(func() {
		<-fetch.Hit()
		resolver, err := opened.Runs().Open(ctx, run.Spec{Agent: eng, Subject: flow.PullSubject(w.repo.FullName, p.Number), ID: flow.ResolverRun + "1"})
		if fetch.Clear(); !assert.NoError(t, err) {
			return
		}
		defer resolver.Close()
		assert.Eventually(t, func() bool { return w.item(ticket).Phase == queue.Checking }, patience, 10*time.Millisecond)
		assert.Never(t, func() bool { return p.Head() != head }, 500*time.Millisecond, 10*time.Millisecond)
		w.repo.Commit(p.Options().Head, "Address review comments", fakegithub.Files{"fix": fakegithub.Text("made\n")})
		assert.NoError(t, resolver.Finish(ctx))
	})
	w.follow(jobs...)
	resolving.Wait()

	w.follow(flow.Resume{Origin: home})
	assert.Equal(t, []string{"made\n", "new\n", "2\n"}, []string{w.file(p.Head(), "fix"), w.file(p.Head(), "other"), w.file(p.Head(), "price")})
	assert.Len(t, w.turns(eng), 1)
}

func TestBuild_AControllerDiesAtEachStep(t *testing.T) {
	w := newWorkshop(t, "grep 3 price")
	w.edits(edit{"price", "2\n", finished}, edit{"price", "3\n", finished})
	ticket := w.open(eng, "Raise it")
	work := w.do(hint(ticket))[0]
	// The repo's settings are read at the start of each step.
	skipping := func(calls int) func(fakegithub.Call) bool {
		return func(c fakegithub.Call) bool {
			if c.Method == http.MethodGet && strings.HasSuffix(c.Path, w.repo.FullName) {
				calls--
			}
			return calls < 0
		}
	}
	for _, death := range []struct {
		fakegithub.Fault
		in       queue.Phase
		failures int
	}{
		{fakegithub.Fault{Path: "git-upload-pack"}, queue.Running, 0},
		{fakegithub.Fault{Match: skipping(1)}, queue.Checking, 0},
		{fakegithub.Fault{Match: skipping(1)}, queue.Running, 1},
		{fakegithub.Fault{Path: "git-receive-pack"}, queue.Checking, 1},
		{fakegithub.Fault{Method: http.MethodPost, Path: "/pulls$"}, queue.Checking, 1},
		{fakegithub.Fault{Method: http.MethodPost, Path: "/labels$"}, queue.Checking, 1},
	} {
		death.StallReply = true
		fault := w.hub.Inject(death.Fault)
		ctx, kill := context.WithTimeout(t.Context(), patience)
		go func() {
			defer kill()
			select {
			case <-fault.Hit():
			case <-ctx.Done():
			}
		}()
		_, err := w.flow.Do(ctx, work)
		require.ErrorIs(t, err, context.Canceled, death.Path)
		fault.Clear()
		require.Equal(t, death.in, w.item(ticket).Phase, death.Path)
		require.Equal(t, death.failures, w.item(ticket).Build.Failures, death.Path)
		w.restart()
	}
	w.follow(work)
	assert.Equal(t, "3\n", w.file(w.pull().Head(), "price"))
	assert.Equal(t, []string{"agent:" + eng}, w.pull().Labels())
	assert.Len(t, w.turns(eng), 2)
	assert.Len(t, w.comments(ticket), 1)
	assert.Equal(t, tester, w.thread(ticket).Assignee.Agent)
}

func TestBuild_WhatNoAgentCanMendIsAnError(t *testing.T) {
	for says, c := range map[string]struct {
		check string
		turns int
		spoil func(*workshop)
	}{
		"host lacks `no-such-tool`": {check: "no-such-tool", turns: 1},
		"is the fleet repo":         {spoil: func(w *workshop) { w.files = w.files.Replace("clawup.yaml", w.repo.FullName, home.Repo) }},
		"where a merge deploys":     {spoil: func(w *workshop) { w.origin = w.repo.FullName }},
		"GitHub refused a call":     {spoil: func(w *workshop) { w.files = w.files.Replace("clawup.yaml", w.repo.FullName, "acme/missing") }},
		"the branch has moved": {turns: 1, spoil: func(w *workshop) {
			w.script(eng, func(turn fakegateway.Turn) (string, error) {
				w.repo.Commit(w.ledger(eng).Items()[0].Build.Branch, "Mine", fakegithub.Files{"mine": fakegithub.Text("a person's\n")})
				return finished, turn.Write("price", "2\n")
			})
		}},
	} {
		t.Run(says, func(t *testing.T) {
			w := newWorkshop(t, c.check, "errors: 1")
			w.edits(edit{"price", "2\n", finished})
			if c.spoil != nil {
				c.spoil(w)
			}
			w.follow(hint(w.open(eng, "Raise it")))
			require.Len(t, w.alerts, 1)
			assert.Contains(t, w.alerts[0], says)
			assert.Len(t, w.turns(eng), c.turns)
			assert.Empty(t, w.repo.Pulls())
		})
	}
}

func TestBuild_ARoundAfterARefusedPullRequestKeepsItsBranch(t *testing.T) {
	w := newWorkshop(t, "", "errors: 1")
	w.edits(edit{"price", "2\n", finished})
	w.hub.Inject(fakegithub.Fault{Method: http.MethodPost, Path: "/pulls$", Status: http.StatusUnprocessableEntity, Times: 1})
	ticket := w.open(eng, "Raise it")
	w.follow(hint(ticket))
	require.NotNil(t, w.ledger(eng).Breaker)
	pushed := w.repo.Tip(w.item(ticket).Build.Branch)

	w.follow(flow.Resume{Origin: home})
	assert.Equal(t, pushed, w.pull().Head())
}

func TestBuild_AsksWhichOfSeveralRepos(t *testing.T) {
	w := newWorkshop(t, "")
	w.files = w.files.Replace("clawup.yaml", "repos: [", "repos: [acme/another, ")
	w.edits(edit{"price", "2\n", finished})
	unsure := w.open(eng, "Raise it")
	w.follow(hint(unsure), poll)
	require.Len(t, w.comments(unsure), 1)
	assert.Contains(t, w.said(unsure), "`repo:"+w.repo.FullName+"`")
	assert.Empty(t, w.turns(eng))

	w.follow(hint(w.linear.Open("ENG", "ada", "Raise it", "agent:"+eng, "Repo:"+strings.ToUpper(w.repo.Name))))
	w.pull()
}
