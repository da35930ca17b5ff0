package action_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fake "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/secret"
)

// pair is a public fleet repo that takes the forwards of a private work repo.
type pair struct {
	*world
	shop shop.Repo
}

func newPair(t *testing.T) *pair {
	p := &pair{world: newWorld(t, false, "eng").withCloud()}
	p.shop = shop.NewRepo(p.github, "acme/shop")
	p.env = append(p.env, "CLAWUP_SECRET_ENG_TOKEN="+p.shop.PersonalToken(shop.Engineer, fake.Write))
	workflow, err := os.ReadFile("../../action/workflows/clawup-work.yml")
	require.NoError(t, err)
	files, err := fake.FilesOf(shop.Fleet("acme/shop").With(".github/workflows/clawup-work.yml", string(workflow)).
		With(secret.FileName, string(secret.NewFile(p.key).Marshal())).FS())
	require.NoError(t, err)
	p.repo.Commit("main", "Work on the shop", files)
	return p
}

// forwards runs the work repo's job on its newest event of a name.
func (p *pair) forwards(event string) []fake.WorkflowStart {
	p.t.Helper()
	p.github.ResetCalls()
	p.pass(event, "GITHUB_REPOSITORY=acme/shop", "INPUT_WORK=forward", "INPUT_FLEET=acme/fleet", "INPUT_KEY=",
		"INPUT_TOKEN="+p.repo.WorkflowToken(map[string]fake.Permission{"actions": fake.Write}, false))
	return p.repo.WorkflowStarts()
}

// forward returns the inputs that the fleet repo got, if any.
func (p *pair) forward(event string) map[string]string {
	p.t.Helper()
	starts := p.forwards(event)
	if len(starts) == 0 {
		return nil
	}
	require.Len(p.t, starts, 1)
	return starts[0].Inputs
}

// take runs a job of the fleet repo's workflow.
func (p *pair) take(part string, inputs map[string]string) result {
	payload, err := json.Marshal(map[string]any{"inputs": inputs})
	require.NoError(p.t, err)
	r := p.replay("workflow_dispatch", payload, p.token("work", false), "INPUT_WORK="+part,
		fmt.Sprint("INPUT_APP_ID=", p.github.AppID), "INPUT_APP_KEY="+string(p.github.PrivateKey()))
	assert.NotContains(p.t, r.String(), shop.Private)
	assert.NotContains(p.t, r.String(), "PRIVATE KEY")
	return r
}

// look reports whether a run is needed.
func (p *pair) look(inputs map[string]string) bool {
	p.t.Helper()
	r := p.take("look", inputs)
	require.False(p.t, r.failed, r.String())
	return r.outputs["needs-run"] == "true"
}

func answers(pull *fake.Pull) (texts []string) {
	for _, c := range pull.Comments() {
		if strings.HasPrefix(c.Body, "<!-- clawup:answer-") {
			texts = append(texts, c.Body)
		}
	}
	return texts
}

func TestForwardSaysOnlyWhereToLook(t *testing.T) {
	p := newPair(t)
	pull := p.shop.Propose(shop.Wrong, fake.PullOptions{Head: "raise"})
	where := map[string]string{"repo": "acme/shop", "number": "1"}
	assert.Equal(t, where, p.forward("pull_request"))
	pull.Label(shop.Writer, "bug")
	assert.Nil(t, p.forward("pull_request"))
	_, err := pull.Review(shop.Writer, fake.RequestChanges, "No.")
	require.NoError(t, err)
	assert.Equal(t, where, p.forward("pull_request_review"))
	pull.Comment(shop.Writer, "Try `/clawup test`.")
	assert.Nil(t, p.forward("issue_comment"))
	where["comment"] = fmt.Sprint(pull.Comment(shop.Writer, "/clawup test").ID)
	assert.Equal(t, where, p.forward("issue_comment"))

	p.fail("issue_comment", "the input fleet is not", "GITHUB_REPOSITORY=acme/shop", "INPUT_WORK=forward")
	p.fail("issue_comment", "must have Actions: write", "GITHUB_REPOSITORY=acme/shop", "INPUT_WORK=forward", "INPUT_FLEET=acme/fleet")
}

func TestFleetJobTrustsNothingInAMessage(t *testing.T) {
	p := newPair(t)
	shop.NewRepo(p.github, "acme/vault").Propose(shop.Wrong, fake.PullOptions{Head: "raise"})
	assert.Contains(t, p.take("look", map[string]string{"repo": "acme/vault", "number": "1"}).log, "not under work.repos")
	assert.False(t, slices.ContainsFunc(p.github.Calls(), func(c fake.Call) bool { return strings.Contains(c.Path, "vault") }))
	assert.Contains(t, p.take("look", map[string]string{"repo": "acme/shop", "number": "01"}).log, "inputs must be")

	pull := p.shop.Propose(shop.Wrong, fake.PullOptions{From: p.shop.Fork("guest"), Head: "raise"})
	elsewhere := p.shop.Propose(shop.Right, fake.PullOptions{Head: "other"}).Comment(shop.Writer, "/clawup test")
	edited := pull.Comment(shop.Writer, "Thanks.")
	pull.EditComment(edited.ID, "/clawup test")
	p.github.Advance(-25 * time.Hour)
	old := pull.Comment(shop.Writer, "/clawup test")
	p.github.Advance(25 * time.Hour)
	about := func(c fake.Comment) map[string]string {
		return map[string]string{"repo": "acme/shop", "number": "1", "comment": fmt.Sprint(c.ID)}
	}
	for _, c := range []fake.Comment{elsewhere, edited, old, pull.Comment(shop.Engineer, "/clawup test"), pull.Comment("other[bot]", "/clawup test")} {
		assert.False(t, p.look(about(c)), c.Body)
	}
	assert.Empty(t, answers(pull))
	assert.False(t, p.look(about(pull.Comment("guest", "/clawup test"))))
	assert.False(t, p.look(about(pull.Comment(shop.Writer, "/clawup apply"))))
	assert.Regexp(t, "(?s)needs write access.*There is no command `apply`", strings.Join(answers(pull), "\n"))

	p.github.Inject(fake.Fault{Path: "/acme/shop/pulls/1$", Status: 502, Message: shop.Private})
	assert.Contains(t, p.take("look", map[string]string{"repo": "acme/shop", "number": "1"}).log, "this log is public")
}

func TestForwardingTokenCanNeitherConfirmNorRetryAnApply(t *testing.T) {
	p := newPair(t)
	p.fail("workflow_dispatch", "comment `/clawup apply`", "INPUT_CONFIRM="+p.repo.Tip("main"))
	assert.Empty(t, p.repo.CheckRuns(""))

	p.cloud.Host(shop.Host).SetFaults(fakehost.Faults{FailInstall: true})
	p.fail("push", "What failed")
	p.cloud.Host(shop.Host).SetFaults(fakehost.Faults{})
	p.fail("push", "Deploy failed", again)
	p.fail("workflow_dispatch", "Deploy failed")
	assert.Len(t, p.repo.CheckRuns(""), 1)

	pull := p.open("edit", file("README.md", "Hello.\n"))
	pull.Comment(fake.Maintainer, "/clawup test")
	p.pass("issue_comment")
	assert.Empty(t, answers(pull), "that is for the forward to answer")
	pull.Comment(fake.Maintainer, "/clawup apply")
	assert.Equal(t, "true", p.pass("issue_comment").outputs["has-changes"])
}

func TestLookCancelsARunAndTheNextRunDropsNoCommand(t *testing.T) {
	p := newPair(t)
	p.pass("push")
	gateway, begun := p.cloud.Host(shop.Host).Gateway, make(chan struct{})
	gateway.Answer(func(turn fakegateway.Turn) (string, error) {
		close(begun)
		<-turn.Done
		return "", nil
	})
	pull := p.shop.Propose(shop.Right, fake.PullOptions{Head: "raise"})
	opened := p.forward("pull_request")
	require.True(t, p.look(opened))
	ended := make(chan result)
	go func(own world) { ended <- (&pair{&own, p.shop}).take("run", opened) }(*p.world)
	select {
	case <-begun:
	case r := <-ended:
		require.FailNow(t, "the run asked no agent", r.String())
	}
	pull.Comment(shop.Writer, "/clawup stop")
	assert.False(t, p.look(p.forward("issue_comment")))
	r := <-ended
	assert.False(t, r.failed, r.String())
	assert.Equal(t, "Stopped", p.shop.CheckRuns(pull.Head())[0].Title)

	gateway.Answer(shop.Answer)
	_, err := pull.Review(shop.Writer, fake.ReviewComment, "", fake.LineComment{Path: shop.Program, Line: 3, Body: "Is this in euros?"})
	require.NoError(t, err)
	pull.Comment(shop.Writer, "/clawup resolve")
	require.True(t, p.look(p.forward("issue_comment")))
	r = p.take("run", opened) // a later message's job has taken the place of the command's
	require.False(t, r.failed, r.String())
	assert.Len(t, pull.ReviewThreads()[0].Comments, 2)
	assert.NotContains(t, answers(pull)[1], "⏳")
}

func TestCommandThatCannotBeAnsweredForWantOfAPermissionFailsTheJob(t *testing.T) {
	w := newWorld(t, true, "eng")
	w.open("edit", file("README.md", "Hello.\n")).Comment(fake.Maintainer, "/clawup help")
	w.fail("issue_comment", "lacks a permission", w.token("command", true))
}
