package review

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow"
)

func TestAssign_APassHoldsOnlyForTheBaseAndDescriptionThatWereJudged(t *testing.T) {
	w := newWorld(t, "approve: true")
	w.testerSays(passingResult())
	w.repo.ForcePush("develop", "main")
	p, pull := w.open(writer)
	p.Describe("- [ ] The price rises.")
	w.follow(flow.Assign{Pull: pull})

	p.Describe("- [x] The price rises.\r\n<!-- a bot was here -->")
	assert.Empty(t, w.do(flow.Assign{Pull: pull}), "the criteria are the same")

	p.Retarget("develop")
	overtaken := w.assigned(flow.Assign{Pull: pull})
	assert.Equal(t, []string{"DISMISSED"}, reviewStates(p))

	p.Describe("The price doubles.") // its event is lost
	w.follow(overtaken)
	assert.Equal(t, []string{"success: Passed", "cancelled: Superseded", "success: Passed"}, w.testChecks(p.Head()))
	assert.Contains(t, w.turns(testerAgent)[1].Message, "The price doubles.")
}

func TestAssign_AGuestsEditVoidsAPassAndReachesNoAgent(t *testing.T) {
	w := newWorld(t)
	w.testerSays(passingResult())
	fork := w.repo.Fork("guest")
	fork.Commit("main", "Change", fakegithub.Files{"price": fakegithub.Text("4\n")})
	p := w.repo.OpenPull(fakegithub.PullOptions{Head: "main", From: fork})
	w.follow(flow.Assign{Pull: w.where(p), Asked: w.command(p, "test")})

	p.Describe("It also makes coffee.")
	assert.Empty(t, w.do(flow.Assign{Pull: w.where(p)}))
	assert.Equal(t, []string{"success: Passed", "action_required: " + testNeedsWriter.title}, w.testChecks(p.Head()))
}

func TestAssign_ADescriptionThatKeepsChangingWaitsForAWriter(t *testing.T) {
	w := newWorld(t)
	p, pull := w.open(writer)
	startsAfterEdits := func() (started int) {
		for i := range 2 * mostTestsUnasked {
			p.Describe(fmt.Sprint("A bot was here at ", i))
			started += len(w.do(flow.Assign{Pull: pull}))
		}
		return started
	}

	assert.Equal(t, mostTestsUnasked, startsAfterEdits())
	want := append(slices.Repeat([]string{"cancelled: Superseded"}, mostTestsUnasked), "action_required: "+testsUsedUp.title)
	assert.Equal(t, want, w.testChecks(p.Head()))

	w.assigned(flow.Assign{Pull: pull, Asked: w.command(p, "test")})
	assert.Equal(t, mostTestsUnasked, startsAfterEdits(), "a request begins the count again")
}

func TestAssign_AnEditAfterTheMergeLeavesTheApproval(t *testing.T) {
	w := newWorld(t, "approve: true")
	w.testerSays(passingResult())
	p, pull := w.open(writer)
	w.follow(flow.Assign{Pull: pull})
	_, err := p.Merge()
	require.NoError(t, err)

	p.Describe("This was released on Monday.")
	assert.Empty(t, w.do(flow.Assign{Pull: pull}))
	assert.Equal(t, []string{"APPROVED"}, reviewStates(p))
}
