package review

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow"
)

func TestResolve_FixesOneThreadAndDeclinesAnother(t *testing.T) {
	r := resolvingIn(newWorld(t, "checks: [grep 3 price]"), engLogin)
	r.pr.Describe("Raise it.<!-- HIDDEN -->")
	r.say(writer, "Too low. <!-- HIDDEN --> ![HIDDEN](https://example.invalid/a.png)", "nit: rename it")
	r.say("stranger", "HIDDEN")
	r.pr.Reply(r.pr.ReviewThreads()[0].ID, "stranger", "HIDDEN")
	r.script(engAgent, during(func() { r.github.Advance(61 * time.Minute) }, fixer("3\n")))
	main := r.repo.Tip("main")

	queued := append(r.do(flow.Triage{Pull: r.pull}), r.do(flow.Triage{Pull: r.pull})...)
	require.Len(t, queued, 2)
	assert.Equal(t, []flow.Job{flow.Assign{Pull: r.pull}}, r.do(queued[0]))

	assert.Equal(t, []string{"3\n", main}, []string{r.price(t), r.repo.Tip("main")})
	assert.Equal(t, "3✓ 2 1", r.shape())
	threads := r.pr.ReviewThreads()
	assert.Contains(t, threads[0].Comments[2].Body, "**Fixed** in "+r.pr.Head())
	assert.Contains(t, threads[1].Comments[1].Body, "**Declined**.\n\nThe name is the repo's own.")
	for _, text := range []string{threads[0].Comments[2].Body, r.summary()} {
		assert.NotContains(t, text, modelKey)
		assert.NotContains(t, text, " @acme/all")
	}
	assert.Contains(t, r.summary(), "1 fixed, 1 declined")
	assert.Regexp(t, `\| \*\*Fixed\*\* in `+r.pr.Head()[:7]+` \|.*\n.*\*\*Declined`, r.summary())
	assert.NotContains(t, r.turns(engAgent)[0].Message, "HIDDEN")
	assert.Equal(t, resolverSkill, r.turns(engAgent)[0].Skill())
	assert.Regexp(t, `git-receive-pack .*replies .*graphql`, strings.Join(r.writes(), " "))
	assert.NotRegexp(t, `(replies|graphql) .*git-receive-pack`, strings.Join(r.writes(), " "))
	t.Log(r.summary())

	r.github.ResetCalls()
	r.setDown(studioHost, true)
	r.pr.ResolveThread(threads[0].ID, false)
	r.do(queued[1])
	assert.False(t, r.due())
	assert.Empty(t, r.writes())
	assert.Len(t, r.turns(engAgent), 1)
}

func TestResolve_FinishesAfterAKillAtEachWrite(t *testing.T) {
	r := resolvingIn(newWorld(t), engLogin)
	r.say(writer, "Too low.", "nit", "Far too low.")
	r.killAt(fakegithub.Fault{Method: "POST", Path: `issues/\d+/comments$`})
	r.killAt(fakegithub.Fault{Method: "PATCH", Path: `issues/comments/`})
	assert.Equal(t, "2\n", r.price(t))
	r.killAt(fakegithub.Fault{Path: "git-receive-pack"})
	assert.Equal(t, "1 1 1", r.shape())
	pushed := r.pr.Head()
	r.repo.Commit("fix", "More", fakegithub.Files{"other": fakegithub.Text("more\n")})
	r.killAt(fakegithub.Fault{Path: "replies$"})
	r.setDown(studioHost, true)
	r.killAt(fakegithub.Fault{Path: "graphql", Match: func(c fakegithub.Call) bool { return strings.Contains(c.Body, "mutation") }})
	r.setDown(studioHost, false)
	r.killAt(fakegithub.Fault{Method: "PATCH", Path: `issues/comments/`})
	r.do(flow.Resolve{Pull: r.pull})

	assert.Equal(t, "2✓ 2 2✓", r.shape())
	assert.Contains(t, r.summary(), "pushed "+pushed+": 2 fixed, 1 declined")
	assert.Len(t, r.turns(engAgent), 1)
	assert.False(t, r.due())
}

func TestResolve_Takes150ThreadsInOneRun(t *testing.T) {
	r := resolvingIn(newWorld(t), engLogin)
	var texts []string
	for i := range 150 {
		texts = append(texts, map[bool]string{true: "nit "}[i%3 == 0]+strings.Repeat("é long remark ", 200))
	}
	r.say(writer, texts...)
	r.push("22\n")
	limited := r.github.Inject(fakegithub.Fault{Path: fmt.Sprint(r.pr.ReviewThreads()[120].Comments[0].ID, "/replies"), Status: 502})
	_, err := r.flow.Do(t.Context(), r.client, flow.Resolve{Pull: r.pull})
	require.Error(t, err)
	limited.Clear()
	require.Len(t, r.settle(), 1)

	assert.Equal(t, strings.TrimSpace(strings.Repeat("2 2✓ 2✓ ", 50)), r.shape())
	assert.Equal(t, 150, strings.Count(r.summary(), "\n| ["))
	require.Len(t, r.turns(engAgent), 3)
	for _, turn := range r.turns(engAgent) {
		assert.Less(t, len(turn.Message), 80<<10)
		assert.Equal(t, 50, strings.Count(turn.Message, `"outdated": true`))
	}
	assert.Equal(t, 1, strings.Count(strings.Join(r.writes(), " "), "git-receive-pack"))
}

func TestResolve_StartsAgainFromAMovedBranchAndThenTakesLateComments(t *testing.T) {
	r := resolvingIn(newWorld(t), writer)
	r.say(writer, "Too low.")
	r.script(engAgent, func(turn fakegateway.Turn) (string, error) {
		switch len(r.turns(engAgent)) {
		case 1:
			r.repo.Commit("fix", "More", fakegithub.Files{"other": fakegithub.Text("more\n")})
		case 2:
			r.pr.Reply(r.pr.ReviewThreads()[0].ID, writer, "nit: and rename it")
		}
		return decisions(turn), turn.Write("price", fmt.Sprint(len(r.turns(engAgent))+10, "\n"))
	})
	r.ask()

	assert.Len(t, r.turns(engAgent), 3)
	assert.Equal(t, "12\n", r.price(t), "the edit of a run that declines all is not pushed")
	assert.EqualValues(t, "more\n", r.repo.Files("fix")["other"].Data)
	assert.Equal(t, "4", r.shape(), "a fix does not bury the remark that came during its run")
	assert.Len(t, r.comments("answer-"), 1)
	assert.Contains(t, r.lastAnswer(), "1 fixed, 0 declined")

	r.push("9\n")
	r.say(writer, "Too high.")
	assert.False(t, r.due(), "the command ends with a person's push")
}

func TestResolve_GivesUpOnABranchThatKeepsMoving(t *testing.T) {
	r := resolvingIn(newWorld(t), engLogin)
	r.say(writer, "nit")
	r.script(engAgent, func(turn fakegateway.Turn) (string, error) {
		r.push(fmt.Sprint(10 + len(r.turns(engAgent))))
		return decisions(turn), nil
	})
	r.settle()
	assert.Len(t, r.turns(engAgent), 1+mostRestarts)
	assert.Contains(t, r.summary(), "kept moving")
	assert.Equal(t, "1", r.shape())
}

func TestResolve_HandsFailedChecksBack(t *testing.T) {
	r := resolvingIn(newWorld(t, `checks: ["grep -x '[23]' price || { echo it is too high; false; }", "false"]`), engLogin)
	r.say(writer, "Too low.")
	r.script(engAgent, fixer("99\n", "3\n"))
	r.settle()
	assert.Contains(t, r.turns(engAgent)[1].Message, `"output": "it is too high`)
	assert.Equal(t, "3\n", r.price(t))
	assert.Contains(t, r.summary(), "still do not: `false`")
}

func TestResolve_FailsInTheOpenAndPushesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		answerer func(fakegateway.Turn) (string, error)
		turns    int
		says     string
	}{
		"broken check": {fixer("99\n"), 2, "fails checks that the head passes: `grep"},
		"no change":    {fixer("2\n"), 2, "claimed a fix and changed no file"},
		"workflow": {func(turn fakegateway.Turn) (string, error) {
			return decisions(turn), turn.Write(".github/workflows/ci.yml", "on: push\n")
		}, 1, "commit was refused: an agent may not change"},
		"another branch": {func(turn fakegateway.Turn) (string, error) {
			return strings.Replace(decisions(turn), `{"threads"`, `{"branch":"DETAIL","threads"`, 1), turn.Write("price", "3\n")
		}, 2, "malformed twice"},
	} {
		t.Run(name, func(t *testing.T) {
			r := resolvingIn(newWorldIn(t, fakegithub.RepoOptions{}, `checks: ["grep -x '[23]' price"]`), engLogin)
			r.say(writer, "Too low.")
			r.script(engAgent, c.answerer)
			head := r.pr.Head()
			assert.Empty(t, r.settle())
			assert.Contains(t, r.summary(), c.says)
			assert.NotContains(t, r.summary(), "DETAIL")
			assert.Equal(t, []string{head, "1"}, []string{r.pr.Head(), r.shape()})
			assert.Len(t, r.turns(engAgent), c.turns)
			assert.False(t, r.due())
			r.pr.Reply(r.pr.ReviewThreads()[0].ID, writer, "Try 3.")
			assert.True(t, r.due())
		})
	}
}

func TestResolve_SaysWhenItMayNotPush(t *testing.T) {
	r := resolvingIn(newWorld(t), engLogin)
	r.say(writer, "Too low.")
	r.github.Inject(fakegithub.Fault{Path: "access_tokens$", Status: 422, Match: func(c fakegithub.Call) bool {
		return strings.Contains(c.Body, `"contents":"write"`)
	}})
	r.settle()
	assert.Contains(t, r.summary(), "give the App the permission Contents: write")
	assert.Equal(t, []string{"2\n", "1"}, []string{r.price(t), r.shape()})
}

func TestResolve_WaitsForAHostThatIsDown(t *testing.T) {
	r := resolvingIn(newWorldIn(t, fakegithub.RepoOptions{}), writer)
	r.say(writer, "nit")
	r.setDown(studioHost, true)
	job := r.do(flow.Triage{Pull: r.pull, Asked: r.command(r.pr, "resolve")})[0]
	_, err := r.flow.Do(t.Context(), r.client, job)
	require.Error(t, err)
	for _, text := range []string{statusOf(r.summary()), r.lastAnswer()} {
		assert.Contains(t, text, "cannot be reached")
		assert.NotRegexp(t, `\d+\.\d+\.\d+|refused`, text)
	}
	r.setDown(studioHost, false)
	r.do(job)
	assert.Equal(t, "2", r.shape())
}

func TestResolve_MendsWhatTheTesterFoundAndIsTestedAgain(t *testing.T) {
	// On clawup's own pull request the tester cannot request changes.
	w := newWorld(t, "checks: [grep 3 price]")
	own, err := w.client.Login(t.Context())
	require.NoError(t, err)
	r := resolvingIn(w, own)
	r.pr.Label(own, flow.AuthorLabel+engAgent)
	r.testerSays(passingResult())
	assert.Equal(t, []string{"assign", "test", "triage", "resolve", "assign", "test"}, r.follow(flow.Assign{Pull: r.pull}))
	assert.Contains(t, r.turns(engAgent)[0].Message, "grep 3 price")
	assert.Equal(t, []string{"success: Passed"}, r.testChecks(r.pr.Head()))
	assert.Contains(t, r.turns(engAgent)[0].Message, "testersReview")
	assert.Contains(t, r.summary(), "1 fixed, 0 declined", "the review only sums up its thread")
	assert.NotContains(t, r.summary(), "[Review by ")
	assert.False(t, r.due())
}

func TestResolve_AsksAPersonAfterItsRounds(t *testing.T) {
	r := resolvingIn(newWorld(t, "rounds: 2"), engLogin)
	r.script(engAgent, fixer("3\n", "4\n", "5\n"))
	objection := passingResult()
	objection.Verdict, objection.Findings = saysChanges, []testFinding{{Path: "price", Line: 1, Blocks: new(true), Text: "Too low."}}
	r.testerSays(objection)
	r.follow(flow.Assign{Pull: r.pull})
	r.follow(flow.Resolve{Pull: r.pull})
	assert.Equal(t, []int{2, 3}, []int{len(r.turns(engAgent)), len(r.turns(testerAgent))})
	assert.Equal(t, "2✓ 2✓ 1", r.shape())
	require.Len(t, r.comments("rounds-"), 1)
	assert.Contains(t, r.comments("rounds-")[0], "After 2 rounds")

	r.say(writer, "<!-- clawup:reply-1-declined -->\nPosted with a person's token.")
	r.say(engLogin, "Go on.")
	assert.False(t, r.due())
	r.say(writer, "Go on.")
	assert.True(t, r.due())
}

func TestResolve_StaysStoppedUntilItIsAsked(t *testing.T) {
	r := resolvingIn(newWorld(t), engLogin)
	r.say(writer, "nit")
	stopped := make(chan error, 1)
	r.script(engAgent, during(func() {
		_, err := r.flow.Do(t.Context(), r.client, flow.Stop{Pull: r.pull, Asked: r.command(r.pr, "stop")})
		stopped <- err
	}, fixer("3\n")))
	r.settle()
	require.NoError(t, received(t, stopped))
	assert.Contains(t, r.summary(), resolverStopped)
	assert.False(t, r.due())
	assert.Equal(t, "1", r.shape())
	r.ask()
	assert.Equal(t, "2", r.shape())
}
