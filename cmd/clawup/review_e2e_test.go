//go:build e2e && linux

package main_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakelinear "github.com/clawup/clawup/internal/fake/linear"
	"github.com/clawup/clawup/internal/fake/model"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/linear"
)

// shopModel reads and writes the working copy only through OpenClaw's tools.
func shopModel(r model.Request) model.Reply {
	task := fakegateway.Turn{Task: r.Task()}
	output, ran := r.ToolOutput()
	if task.Skill() == "tester-queue-handler" {
		if !ran {
			return model.Reply{Exec: fmt.Sprintf("git -C %s diff base...HEAD", task.Dir())}
		}
		return model.Reply{Text: shop.Judge(output)}
	}
	command, answer, err := shop.Work(task)
	if err != nil {
		return model.Reply{Status: 400}
	} else if !ran && command != "" {
		return model.Reply{Exec: command}
	}
	return model.Reply{Text: answer}
}

// TestAgents has the three presets work on one host, through the App.
func TestAgents(t *testing.T) {
	t.Parallel()
	w, board := newWorldWith(t, shopModel), fakelinear.Start()
	t.Cleanup(board.Close)
	key := board.AddUser("ada")
	require.NoError(t, w.file.Set("LINEAR_API_KEY", key))
	w.env = append(w.env, "LINEAR_API_URL="+board.URL)
	w.preinstalled.Store(true)
	w.serve()
	work := shop.NewRepo(w.github, "acme/shop")
	manifest := fakefleet.Header + w.settings + "work: {repos: [acme/shop], checks: [" + shop.Check + "]}\ntasks: {system: linear, team: ENG, poll: 1s}\nagents:\n"
	for _, preset := range []string{"pm", "eng", "tester"} {
		manifest += "  - {preset: " + preset + ", host: studio, model: scripted/main, codingAgent: none}\n"
	}
	_, outcome := w.merge(fakefleet.Repo{"clawup.yaml": manifest, "secrets.yaml": w.secrets("SCRIPTED_API_KEY")})
	require.Equal(t, "success", outcome.Conclusion, outcome.Summary)

	t.Run("a pull request is tested and fixed", func(t *testing.T) { w.t = t; w.testAndFix(work) })
	t.Run("a Linear ticket is merged and unblocks another", func(t *testing.T) { w.t = t; w.workTickets(work, board, key) })
	log := w.stop()
	assert.NotContains(t, log, secretValue(""))
	assert.NotContains(t, log, key)
}

func (w *realWorld) testAndFix(work shop.Repo) {
	t := w.t
	pull := work.Propose(shop.Wrong, shop.Described)
	faulty := pull.Head()
	check, err := work.WaitCheckRun(w.context(), faulty, "clawup/test")
	require.NoError(t, err)
	require.Equal(t, "Changes requested", check.Title, check.Summary)
	assert.Contains(t, check.Summary, "10 items at 10 cost 100, not 90")
	assert.Contains(t, strings.Join(pull.Labels(), " "), "agent-tester")
	assert.Equal(t, "CHANGES_REQUESTED", pull.Reviews()[0].State)
	first := w.model.Requests()[0].Text()
	assert.Contains(t, first, "Ten or more items cost a tenth less")
	assert.Contains(t, first, "skills/tester-queue-handler/SKILL.md", "OpenClaw offers the skill that the task names")

	pull.Comment(fakegithub.Maintainer, "/clawup resolve")
	require.NoError(t, w.github.Wait(w.context(), func() bool { return pull.Head() != faulty }))
	check, err = work.WaitCheckRun(w.context(), pull.Head(), "clawup/test")
	require.NoError(t, err)
	require.Equal(t, "success", check.Conclusion, check.Summary)
	assert.Equal(t, "DISMISSED", pull.Reviews()[0].State)

	_, err = pull.WaitComment(w.context(), "Declined")
	require.NoError(t, err)
	threads := pull.ReviewThreads()
	require.Len(t, threads, 2)
	for _, thread := range threads {
		require.Len(t, thread.Comments, 2)
		fixed := strings.Contains(thread.Comments[0].Body, "-ge")
		assert.Equal(t, fixed, thread.Resolved)
		assert.Equal(t, fixed, strings.Contains(thread.Comments[1].Body, pull.Head()[:7]), thread.Comments[1].Body)
	}
	assert.Len(t, w.model.Requests(), 6, "three turns with one tool call each")
}

func (w *realWorld) workTickets(work shop.Repo, board *fakelinear.Server, key string) {
	t, pulls, requests := w.t, len(work.Pulls()), len(w.model.Requests())
	tickets, err := linear.New(linear.Config{URL: board.URL, Team: "ENG", Token: key})
	require.NoError(t, err)
	await := func(ticket, state, agent string) (thread tracker.Thread) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			thread, err = tickets.Read(t.Context(), ticket)
			require.NoError(c, err)
			assert.Equal(c, []string{state, agent}, []string{thread.State.Name, thread.Assignee.Agent}, "%+v", thread)
		}, patience, 100*time.Millisecond)
		return thread
	}
	tested := func(number int) *fakegithub.Pull {
		require.Len(t, work.Pulls(), pulls+number)
		pull := work.Pulls()[pulls+number-1]
		check, err := work.WaitCheckRun(w.context(), pull.Head(), "clawup/test")
		require.NoError(t, err)
		require.Equal(t, "success", check.Conclusion, check.Summary)
		return pull
	}

	board.Open("ENG", "ada", shop.Wish, "agent:agent-pm")
	first := await("ENG-2", "In Review", "agent-tester")
	pull := tested(1)
	assert.Contains(t, first.Comments[len(first.Comments)-1].Text, fmt.Sprint("/acme/shop/pull/", pull.Number))
	assert.ElementsMatch(t, []string{"agent:agent-eng", "tester:agent-tester"}, pull.Labels())
	assert.Equal(t, first.ID, await("ENG-3", "Todo", "agent-eng").BlockedBy[0].ID)
	assert.Regexp(t, `(?s)"ENG-2",\s+"state": "AWAITING_REVIEW".*"ENG-3",\s+"state": "IDLE_BLOCKED"`, w.sh("studio", "cat "+workspace+"/memory/agent-state.json"))

	_, err = pull.Squash()
	require.NoError(t, err)
	await("ENG-2", "Done", "agent-tester")
	await("ENG-3", "In Review", "agent-tester")
	assert.Contains(t, work.Files(tested(2).Head())[shop.Program].Data, shop.Notice)

	var skills []string
	for _, request := range w.model.Requests()[requests:] {
		if _, ran := request.ToolOutput(); !ran {
			task := fakegateway.Turn{Task: request.Task()}
			skills = append(skills, task.Skill())
			assert.Contains(t, request.Text(), "skills/"+task.Skill()+"/SKILL.md", "OpenClaw offers the skill that the task names")
			if len(skills) == 3 {
				assert.Contains(t, task.Task, shop.Private, "the engineer sees how its check failed")
			} else if len(skills) == 4 {
				assert.Contains(t, task.Task, shop.Criterion, "the tester sees the ticket's criterion")
			}
		}
	}
	const build, judge = "eng-queue-handler", "tester-queue-handler"
	assert.Equal(t, []string{"pm-queue-handler", build, build, judge, build, judge}, skills)

	// The second pull request is rebased when a ticket that it has come to wait for is closed.
	second, blocker := work.Pulls()[pulls+1], board.Open("ENG", "ada", "Somebody else's")
	work.Commit("main", "Other", fakegithub.Files{"other": fakegithub.Text("new\n")})
	require.NoError(t, tickets.Block(t.Context(), tracker.Write{Key: "block"}, await("ENG-3", "In Review", "agent-tester").ID, blocker))
	require.Eventually(t, func() bool {
		return strings.Contains(w.sh("studio", "cat "+workspace+"/memory/agent-state.json"), blocker)
	}, patience, 200*time.Millisecond)
	head := second.Head()
	require.NoError(t, tickets.Move(t.Context(), tracker.Write{Key: "close"}, blocker, "Done"))
	require.NoError(t, w.github.Wait(w.context(), func() bool { return second.Head() != head }))
	files := work.Files(tested(2).Head())
	assert.Equal(t, "new\n", files["other"].Data)
	assert.Contains(t, files[shop.Program].Data, shop.Notice)
}
