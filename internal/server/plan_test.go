package server_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow/gitops"
)

func TestLatePlanOfAnOldHeadNeverOverwritesANewerOne(t *testing.T) {
	for name, fault := range map[string]fake.Fault{
		"stalled while reading": {Path: "git-upload-pack", StallReply: true, Times: 1},
		"stalled while writing": {Method: http.MethodPost, Path: "/comments$", Stall: true, Times: 1},
	} {
		t.Run(name, func(t *testing.T) {
			a := planning(t, "eng")
			stall := a.github.Inject(fault)
			pull := a.open("edit", file("eng/SOUL.md", "First try.\n"))
			a.await(stall.Hit())
			second := a.repo.Amend("edit", "Try again", file("eng/SOUL.md", "Second try.\n"))
			if fault.StallReply {
				a.waitCheck(second, gitops.PlanCheck)
			}
			stall.Clear()

			body := a.comment(pull, "plan").Body
			assert.Contains(t, body, "+Second try.")
			assert.Contains(t, body, second)
			assert.NotContains(t, body, "First try.")

			reverted := a.repo.Commit("edit", "Revert", file("eng/SOUL.md", "Be kind.\n"))
			assert.Contains(t, a.comment(pull, "plan").Body, "nothing changes")
			assert.Equal(t, "success", a.check(reverted, gitops.PlanCheck).Conclusion)
		})
	}
}

func TestLateEventPlansTheHeadAsItIsNow(t *testing.T) {
	a := planning(t, "eng")
	a.github.Hold()
	pull := a.open("edit", file("eng/SOUL.md", "First try.\n"))
	opened := a.github.TakeHeld()
	a.repo.Commit("edit", "Try again", file("eng/SOUL.md", "Second try.\n"))
	require.NoError(t, a.github.Deliver(opened...))
	assert.Contains(t, a.comment(pull, "plan").Body, "+Second try.")
}

func TestSlowPlanNoticesANewHeadThatItWasNotToldOf(t *testing.T) {
	a := planning(t, "eng")
	stall := a.github.Inject(fake.Fault{Path: "git-upload-pack", StallReply: true, Times: 1})
	pull := a.open("edit", file("eng/SOUL.md", "First try.\n"))
	a.await(stall.Hit())
	a.until("the first head has been read", func() bool { return a.called("/check-runs") })
	a.github.Hold()
	a.repo.Amend("edit", "Try again", file("eng/SOUL.md", "Second try.\n"))
	time.Sleep(2100 * time.Millisecond)
	stall.Clear()
	assert.Contains(t, a.comment(pull, "plan").Body, "+Second try.")
	assert.NotContains(t, a.posted(), "First try.")
}

func TestHugePlanFitsOneComment(t *testing.T) {
	var agents []string
	for i := range 201 {
		agents = append(agents, fmt.Sprintf("agent-%03d", i))
	}
	a := planning(t, agents...)
	change := file("clawup.yaml", manifest(agents[:200]...))
	for _, name := range agents[:200] {
		change[name+"/SOUL.md"] = fake.Text(strings.Repeat(name+" 親切にしてください 🦞\n", 20))
	}
	pull := a.open("edit", change)

	body := a.comment(pull, "plan").Body
	assert.Less(t, len(body), 65536)
	assert.True(t, utf8.ValidString(body))
	assert.Zero(t, strings.Count(body, "\n```")%2, "a fence is left open")
	assert.Contains(t, body, "1 agent to retire, 200 to update")
	assert.Contains(t, body, "**Retire** `agent-200`")
	assert.Contains(t, body, "Cut to fit")
	assert.Equal(t, "success", a.check(pull.Head(), gitops.PlanCheck).Conclusion)
}

func TestBusyThreadKeepsOneComment(t *testing.T) {
	a := planning(t, "eng")
	pull := a.open("edit", file("README.md", "Soon.\n"))
	for i := range 149 {
		pull.Comment("sam", fmt.Sprint("Remark ", i))
	}
	pasted := pull.Comment("sam", "<!-- clawup:plan -->\nLook what I found.")
	for i := range 4 {
		a.repo.Commit("edit", "Edit", file("eng/SOUL.md", fmt.Sprintf("Version %d.\n", i)))
		assert.Contains(t, a.comment(pull, "plan").Body, fmt.Sprintf("+Version %d.", i))
	}
	all := pull.Comments()
	require.Len(t, all, 151)
	assert.Equal(t, pasted.Body, all[149].Body)
	assert.Equal(t, 3, all[150].Edits)
}

func TestCommentWhoseReplyWasLostIsNotPostedTwice(t *testing.T) {
	a := planning(t, "eng")
	a.github.Inject(fake.Fault{Method: http.MethodPost, Path: "/comments$", Drop: true, Times: 1})
	pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	assert.Contains(t, a.comment(pull, "plan").Body, "+Be brief.")
	assert.Len(t, a.repo.CheckRuns(pull.Head()), 1)
}

func TestRemovedTokenAndInstallationTokenAppearNowhere(t *testing.T) {
	t.Parallel()
	const literal = "w9Zq7LmT2xVb84KdPn3R"
	withToken := func(value string) string { return manifest("eng") + "    envVars:\n      SHOP_TOKEN: " + value + "\n" }
	files := fleetOf("eng")
	files["clawup.yaml"] = fake.Text(withToken(literal))
	a := newApp(t, private, files).start()
	pull := a.open("mend", file("clawup.yaml", withToken("${env:SHOP_TOKEN}")))
	assert.Contains(t, a.comment(pull, "plan").Body, "SHOP_TOKEN")

	calls := a.github.Calls()
	token := calls[len(calls)-1].Token
	require.Contains(t, token, "ghs_")
	broken := a.github.Inject(fake.Fault{Path: "^/acme/fleet", Status: 500, Message: "cannot serve " + token})
	head := a.repo.Commit("mend", "Edit", file("eng/SOUL.md", "Be brief.\n"))
	assert.Equal(t, "clawup could not make the plan", a.waitCheck(head, gitops.PlanCheck).Title)
	broken.Clear()
	assert.Equal(t, "success", a.check(head, gitops.PlanCheck).Conclusion, "the retry mends it")
	assert.Contains(t, a.log.String(), "job failed")

	a.stop()
	database, err := os.ReadFile(filepath.Join(a.config.DataDir, "clawup.db"))
	require.NoError(t, err)
	for place, text := range map[string]string{"GitHub": a.posted(), "log": a.log.String(), "database": string(database)} {
		for _, hidden := range []string{literal, token[len(token)-20:], a.github.WebhookSecret} {
			assert.False(t, strings.Contains(text, hidden), "%s holds %s", place, hidden)
		}
	}
	assert.False(t, strings.Contains(string(database), "author_association"), "the database holds a payload")
}

func TestRequiredCheckAlwaysArrives(t *testing.T) {
	a := planning(t, "eng")
	readme := a.open("readme", file("README.md", "Hello.\n"))
	assert.Equal(t, "success", a.check(readme.Head(), gitops.PlanCheck).Conclusion)
	assert.Empty(t, readme.Comments())

	group, err := a.open("edit", file("eng/SOUL.md", "Be brief.\n")).Enqueue()
	require.NoError(t, err)
	queued := a.check(group.Head, gitops.PlanCheck)
	assert.Equal(t, "success", queued.Conclusion)
	assert.Contains(t, queued.Summary, "+Be brief.")
	a.repo.Rerequest(queued.ID)
	again := a.check(group.Head, gitops.PlanCheck)
	assert.Greater(t, again.ID, queued.ID)
	assert.Equal(t, queued.Summary, again.Summary)

	a.repo.Commit("release", "Branch off", file("NOTES.md", "Soon.\n"))
	a.repo.Commit("aside", "Break it", file("clawup.yaml", "agents: ["))
	aside := a.repo.OpenPull(fake.PullOptions{Head: "aside", Base: "release"})
	check := a.check(aside.Head(), gitops.PlanCheck)
	assert.Equal(t, "success", check.Conclusion)
	assert.Contains(t, check.Summary, "only `main` is deployed")
	assert.Empty(t, aside.Comments())

	aside.Retarget("main")
	assert.Equal(t, "failure", a.check(aside.Head(), gitops.PlanCheck).Conclusion)
	a.repo.OpenPull(fake.PullOptions{Head: "aside", Base: "release"})
	assert.Equal(t, "failure", a.check(aside.Head(), gitops.PlanCheck).Conclusion, "another pull request must not cover the failure")

	assert.NotContains(t, a.log.String(), "job=apply", "no push was to the default branch")
}

func TestPathsThatLeaveTheRepoAreErrorsOnTheirLines(t *testing.T) {
	a := planning(t, "eng")
	const marker = "the text of a file beside the repo"
	outside := filepath.Join(a.config.DataDir, "marker")
	require.NoError(t, os.WriteFile(outside, []byte(marker), 0o600))
	skill := strings.Replace(identityOf("eng")["eng/identity.yaml"].Data, "skills: []", "skills: [../../marker]", 1)
	for branch, c := range map[string]struct {
		files fake.Files
		at    string
	}{
		"link":     {fake.Files{"eng/SOUL.md": fake.Symlink(outside)}, "eng/SOUL.md:1"},
		"identity": {file("clawup.yaml", strings.Replace(manifest("eng"), "./eng", "../marker", 1)), "clawup.yaml:8"},
		"skill":    {file("eng/identity.yaml", skill), "eng/identity.yaml:7"},
	} {
		check := a.check(a.open(branch, c.files).Head(), gitops.PlanCheck)
		assert.Equal(t, "failure", check.Conclusion, branch)
		require.NotEmpty(t, check.Annotations, branch)
		first := check.Annotations[0]
		assert.Equal(t, "failure "+c.at, fmt.Sprintf("%s %s:%d", first.Level, first.Path, first.StartLine))
	}
	assert.NotContains(t, a.posted()+a.log.String(), marker)
}

func TestTestMergeIsAwaitedOnlyForAContestedFleetFile(t *testing.T) {
	a := planning(t, "eng", "pm")
	a.github.Hold()
	notes := a.open("notes", fake.Files{"README.md": fake.Text("Mine.\n"), "pm/SOUL.md": fake.Text("Plan ahead.\n")})
	typo := a.open("typo", file("clawup.yaml", manifest("eng", "pm")+"    colour: blue\n    volumeSize: 30\n"))
	clash := a.open("clash", file("eng/SOUL.md", "Be bold.\n"))
	a.github.TakeHeld()
	typo.DelayTestMerge(2)
	a.repo.Commit("main", "Move on", fake.Files{
		"README.md": fake.Text("Theirs.\n"), "eng/SOUL.md": fake.Text("Be careful.\n"),
		"clawup.yaml": fake.Text("# Our fleet\n# in two lines\n" + manifest("eng", "pm")),
	})
	require.NoError(t, a.github.Release())

	assert.Contains(t, a.comment(notes, "plan").Body, "1 agent to update", "a conflict elsewhere does not hold up the plan")

	check := a.check(typo.Head(), gitops.PlanCheck)
	assert.Contains(t, check.Title, "1 agent to resize")
	assert.Contains(t, check.Summary, "clawup.yaml:13:", "the line in the merge result")
	require.Len(t, check.Annotations, 1)
	assert.Equal(t, "warning", check.Annotations[0].Level)
	assert.Equal(t, 11, check.Annotations[0].StartLine, "the line in the head")

	assert.Equal(t, "failure", a.check(clash.Head(), gitops.PlanCheck).Conclusion)
	assert.Contains(t, a.comment(clash, "plan").Body, "both sides have changed `eng/SOUL.md`")
}

func TestPushToTheBaseRewritesNoPlanThatStaysTheSame(t *testing.T) {
	a := planning(t, "eng")
	pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	a.settle()
	a.github.ResetCalls()
	a.repo.Commit("main", "Document", file("README.md", "Hello.\n"))
	assert.Zero(t, a.comment(pull, "plan").Edits)
	assert.True(t, a.called("/pulls/1"), "it was planned again")
	assert.Len(t, a.repo.CheckRuns(pull.Head()), 1)
}

func TestRefreshesDoNotHoldUpAFreshPlan(t *testing.T) {
	a := planning(t, "eng")
	for i := range 9 {
		a.open(fmt.Sprint("old-", i), file("README.md", fmt.Sprint(i)))
	}
	a.settle()
	stall := a.github.Inject(fake.Fault{Path: `/pulls/\d$`, Stall: true})
	a.repo.Commit("main", "Document", file("NOTES.md", "Hello.\n"))
	a.await(stall.Hit())
	fresh := a.open("fresh", file("eng/SOUL.md", "Be brief.\n"))
	assert.Contains(t, a.waitCheck(fresh.Head(), gitops.PlanCheck).Title, "1 agent to update")
}

func TestBrokenBaseDoesNotFailAPullRequestThatLeavesTheFleetAlone(t *testing.T) {
	t.Parallel()
	a := newApp(t, private, file("clawup.yaml", "agents: [")).start()
	pull := a.open("readme", file("README.md", "Hello.\n"))
	assert.Equal(t, "success", a.check(pull.Head(), gitops.PlanCheck).Conclusion)
	assert.Empty(t, pull.Comments())
}
