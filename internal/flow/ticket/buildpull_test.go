//go:build e2e || long

package ticket

import (
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/tracker"
)

func TestBranchFor_IsValidWhateverTheKey(t *testing.T) {
	for key, want := range map[string]string{"ENG-12": "eng-12-", "#12": "12-", "../a b.lock": "a-b-lock-", "@{": "", "课": ""} {
		branch := branchFor(key)
		assert.Regexp(t, "^clawup/"+want+"[a-z0-9]{8}$", branch)
		assert.NoError(t, plumbing.NewBranchReferenceName(branch).Validate())
		assert.NotEqual(t, branch, branchFor(key))
	}
}

func TestPullRequest_ClosesOnlyItsOwnIssue(t *testing.T) {
	pull := &pullText{Title: "Fixes #7 [skip ci]\nand more", Description: "Closes #7, @everyone"}
	for _, c := range []struct {
		tasks  fleet.Tasks
		closes bool
	}{
		{fleet.Tasks{System: fleet.GitHub, Repo: "Acme/Shop", Done: "Done"}, true},
		{fleet.Tasks{System: fleet.GitHub, Done: "Done"}, false}, // the fleet repo's issue
	} {
		b := &building{
			post:  &post{office: &office{fleetRepo: home.Repo}, rules: queue.Rules{Tasks: c.tasks}},
			Build: queue.Build{Repo: "acme/shop"}, item: &queue.Item{Key: "#12"}, thread: tracker.Thread{Ticket: tracker.Ticket{Ref: tracker.Ref{Key: "#12"}}},
		}
		assert.Equal(t, "Issue 12: Fixes # 7 (skip ci) and more", b.title(pull))
		body := b.describe(pull, run.Report{}, "")
		assert.NotContains(t, body, "Closes #7")
		assert.NotContains(t, body, " @everyone")
		if c.closes {
			assert.Contains(t, body, "\nCloses #12\n")
		} else {
			assert.NotContains(t, body, "#12")
		}
	}
}

// A squash can make the description a commit's message, in which code is not set apart. Linear reads both too.
func TestPullRequest_ClosesNothingFromCodeOrOnLinear(t *testing.T) {
	b := &building{post: &post{office: &office{}}, item: &queue.Item{Key: "ENG-12"}}
	pull := &pullText{Title: "eng-12: Use UTF-8 as in ENG-7 for @ada", Description: "Fixes ENG-7.\n\n```\ncloses: acme/shop#7\nResolves https://github.com/acme/shop/issues/7\n```\nIt fixes the price."}
	assert.Equal(t, "ENG-12: Use UTF-8 as in ENG 7 for @\u200bada", b.title(pull))
	body := b.describe(pull, run.Report{}, "")
	assert.NotRegexp(t, "Fixes|closes|Resolves", body)
	assert.Contains(t, body, "It fixes the price.")
}
