//go:build e2e && linux

package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow/gitops"
)

func TestApplyThatDiesAfterEachWriteToGitHubLeavesOneOfEachAndNothingInProgress(t *testing.T) {
	a := deployed(t, private, "eng")
	for last := 1; ; last++ {
		soul := fmt.Sprintf("Version %d.\n", last)
		pull := a.open(fmt.Sprint("edit-", last), file("eng/SOUL.md", soul))
		a.settle()
		deployments, writes := len(a.repo.Deployments()), 0
		isWrite := func(c fake.Call) bool { return c.Method != http.MethodGet && strings.HasPrefix(c.Path, "/repos/") }
		unheard := a.github.Inject(fake.Fault{StallReply: true, Match: func(c fake.Call) bool {
			if isWrite(c) {
				writes++
			}
			return isWrite(c) && writes == last
		}})
		// Nothing that the App says while it stops arrives.
		dead := a.github.Inject(fake.Fault{Status: http.StatusBadGateway, Match: func(c fake.Call) bool { return isWrite(c) && writes > last }})
		commit, died := a.merge(pull), false
		a.until("it has died or is done", func() bool {
			select {
			case <-unheard.Hit():
				died = true
			default:
			}
			return died || strings.Contains(a.get("/metrics"), "\nclawup_jobs_unfinished 0\n")
		})
		if !died {
			require.Greater(t, last, 4, "a check run, a deployment and a comment were each written")
			return
		}
		a.stop()
		unheard.Clear()
		dead.Clear()
		assert.Equal(t, "success", a.start().check(commit, gitops.ApplyCheck).Conclusion, last)
		assert.Len(t, a.repo.CheckRuns(commit), 1, last)
		assert.Contains(t, a.comment(pull, "apply").Body, "Deployed", last)
		assert.Equal(t, []string{"success"}, a.states()[deployments:], last)
		assert.Equal(t, soul, a.soul("eng"))
	}
}
