package queue_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/tracker"
)

var (
	settings = fleet.Tasks{InProgress: "In Progress", InReview: "In Review", Done: "Done", CheckEvery: time.Minute, StallChecks: 3, Attempts: 3, Errors: 3}
	engineer = queue.Rules{Tasks: settings, Agent: "eng", Places: 2, ChecksTimeout: time.Hour, Queue: fleet.Queue{Builds: true, StateActions: map[string]string{"triage": "remove", "started": "add"}}}
	manager  = queue.Rules{Tasks: settings, Agent: "pm", Places: 2, Queue: fleet.Queue{StateActions: map[string]string{"triage": "remove", "started": "remove"}}}

	dawn      = time.Date(2027, 1, 4, 6, 0, 0, 0, time.UTC)
	onBranch  = queue.Started{Repo: "acme/shop", Branch: "t-1", Head: "a", Base: "a"}
	published = queue.Published{Pull: 7, URL: "https://example.com/7", Tester: "tester"}
)

// desk is one ledger, which is stored and read back after each change.
type desk struct {
	*testing.T
	*queue.Ledger
	rules queue.Rules
	now   time.Time
}

func newDesk(t *testing.T, rules queue.Rules) *desk {
	return &desk{t, queue.New("board", dawn), rules, dawn}
}

func (d *desk) store() {
	d.Revision++
	var err error
	d.Ledger, err = queue.Parse(d.Encode())
	require.NoError(d, err)
}

func (d *desk) sight(id, state string, blockers ...string) queue.Sight {
	return queue.Sight{Ref: tracker.Ref{ID: id, Key: id, State: tracker.StateNamed(state)}, Mine: true, Whole: true, Blockers: blockers, AsOf: d.Revision}
}

func (d *desk) see(s queue.Sight) {
	d.Helper()
	require.True(d, d.See(d.rules, s, d.now))
	d.store()
}

// do applies events to a ticket's first item, and returns the deeds that they led to.
func (d *desk) do(ticket string, events ...queue.Event) (deeds []string) {
	d.Helper()
	for _, event := range events {
		require.NoError(d, d.Apply(d.rules, d.Tickets[ticket][0].Position(), event, d.now))
		d.store()
		deeds = append(deeds, d.pay()...)
	}
	return deeds
}

func (d *desk) pay() (deeds []string) {
	for _, it := range d.Items() {
		for len(it.Owed) > 0 {
			deed := it.Owed[0]
			deeds = append(deeds, string(deed.Act)+map[queue.Act]string{queue.Move: " " + deed.Text, queue.Assign: " " + deed.Agent}[deed.Act])
			d.Pay(d.rules, queue.Receipt{Item: it.ID, Key: it.DeedKey()})
		}
	}
	d.store()
	return deeds
}

func (d *desk) phase(ticket string) queue.Phase {
	if items := d.Tickets[ticket]; len(items) > 0 {
		return items[0].Phase
	}
	return "gone"
}

func (d *desk) due() (tickets []string) {
	for _, it := range d.Due(d.rules, d.now) {
		tickets = append(tickets, it.Ticket)
	}
	return tickets
}

func TestApply_EveryEventInEveryPhase(t *testing.T) {
	awaiting := func(d *desk) { d.do("T", onBranch, queue.Built{}, published) }
	behind := func(d *desk) {
		awaiting(d)
		d.see(d.sight("T", "In Review", "U"))
		d.Unblock(map[string]bool{"U": true})
	}
	failTwice := []queue.Event{onBranch, queue.Built{}, queue.Failed{}, queue.Built{}, queue.Failed{}, queue.Built{}}
	events := map[string]queue.Event{
		"start": onBranch, "answer": queue.Answered{}, "wait": queue.Answered{Waits: true}, "built": queue.Built{}, "fail": queue.Failed{},
		"publish": published, "merge": queue.Concluded{Merged: true}, "close": queue.Concluded{}, "error": queue.Errored{}, "look": queue.Looked{},
	}
	const (
		start   = "AGENT_RUNNING, move In Progress"
		errored = "QUEUED, cancel"
		review  = "AWAITING_REVIEW, comment, move In Review, assign tester, cancel"
		merged  = "gone, move Done, forget"
	)
	// An event that a row does not name must be refused there.
	for name, row := range map[string]struct {
		reach func(*desk)
		leads map[string]string
	}{
		"queued":  {func(*desk) {}, map[string]string{"start": start}},
		"blocked": {func(d *desk) { d.see(d.sight("T", "Todo", "U")) }, nil},
		"unblocked": {func(d *desk) {
			d.see(d.sight("T", "Todo", "U"))
			d.Unblock(map[string]bool{"U": true})
		}, map[string]string{"start": start}},
		"running": {func(d *desk) { d.do("T", onBranch) }, map[string]string{
			"answer": "HANDLED, cancel", "wait": "IDLE_BLOCKED, cancel", "built": "BUILD_CHECK", "error": errored, "look": "AGENT_RUNNING",
		}},
		"running with no repo": {func(d *desk) { d.do("T", queue.Started{}) }, map[string]string{
			"answer": "HANDLED, cancel", "wait": "IDLE_BLOCKED, cancel", "error": errored, "look": "AGENT_RUNNING",
		}},
		"checking":     {func(d *desk) { d.do("T", onBranch, queue.Built{}) }, map[string]string{"fail": "AGENT_RUNNING", "publish": review, "error": errored}},
		"last attempt": {func(d *desk) { d.do("T", failTwice...) }, map[string]string{"fail": "BUILD_CHECK", "publish": review, "error": errored}},
		"out of attempts": {func(d *desk) { d.do("T", append(failTwice, queue.Failed{})...) }, map[string]string{
			"publish": "AWAITING_REVIEW, comment, alert, cancel", "error": errored,
		}},
		"awaiting": {awaiting, map[string]string{"merge": merged, "close": "HANDLED, comment"}},
		"behind":   {behind, map[string]string{"start": "AGENT_RUNNING", "merge": merged, "close": "HANDLED, comment"}},
		"rebasing": {func(d *desk) { behind(d); d.do("T", onBranch) }, map[string]string{
			"answer": "AWAITING_REVIEW, cancel", "wait": "AWAITING_REVIEW, cancel", "built": "BUILD_CHECK", "error": errored, "look": "AGENT_RUNNING",
			"merge": "gone, cancel, move Done, forget", "close": "HANDLED, cancel, comment",
		}},
		"checking a rebase": {func(d *desk) { behind(d); d.do("T", onBranch, queue.Built{}) }, map[string]string{
			"fail": "AGENT_RUNNING", "publish": "AWAITING_REVIEW, cancel", "error": errored,
			"merge": "gone, cancel, move Done, forget", "close": "HANDLED, cancel, comment",
		}},
		"handled": {func(d *desk) { d.do("T", onBranch, queue.Answered{}) }, nil},
		"left":    {func(d *desk) { d.do("T", onBranch); d.see(d.sight("T", "Triage")) }, nil},
	} {
		for word, event := range events {
			t.Run(name+"/"+word, func(t *testing.T) {
				d := newDesk(t, engineer)
				d.see(d.sight("T", "Todo"))
				row.reach(d)
				d.now = d.now.Add(time.Minute)
				before, at := string(d.Encode()), d.Tickets["T"][0].Position()
				want, allowed := row.leads[word]
				if !allowed {
					require.ErrorIs(t, d.Apply(d.rules, at, event, d.now), queue.ErrOutOfTurn)
					assert.Equal(t, before, string(d.Encode()))
					return
				}
				deeds := d.do("T", event)
				assert.Equal(t, want, strings.Join(append([]string{string(d.phase("T"))}, deeds...), ", "))
				assert.ErrorIs(t, d.Apply(d.rules, at, event, d.now), queue.ErrOutOfTurn, "the same event again")
			})
		}
	}
}

func TestBreaker_OpensOnTheThirdErrorInARowAndHoldsUntilResumed(t *testing.T) {
	d := newDesk(t, engineer)
	fail := func() []string {
		d.now = d.now.Add(time.Minute)
		return d.do("T", onBranch, queue.Errored{Reason: "no model"})
	}
	d.see(d.sight("T", "Todo"))
	d.see(d.sight("U", "Todo"))
	fail()
	assert.Equal(t, []string{"U"}, d.due(), "T waits before its next try")
	fail()
	d.do("U", onBranch, queue.Built{}, published)
	fail()
	assert.NotContains(t, fail(), "alert", "a success has come between")
	assert.Contains(t, fail(), "alert")
	assert.Contains(t, string(d.Mirror()), "T: no model")

	d.now = d.now.Add(24 * time.Hour)
	assert.Empty(t, d.due())
	assert.Contains(t, d.do("U", queue.Concluded{Merged: true}), "move Done", "a merge still completes its ticket")
	require.True(t, d.Resume())
	assert.Equal(t, []string{"T"}, d.due())
	assert.False(t, d.Resume())
}

func TestLooked_TellsOnceOfThreeChecksWithNoProgress(t *testing.T) {
	d := newDesk(t, engineer)
	d.see(d.sight("T", "Todo"))
	d.do("T", onBranch)
	var told []int
	for i, mark := range "aaabbbbbbcccc" {
		d.now = d.now.Add(time.Minute)
		if deeds := d.do("T", queue.Looked{Mark: string(mark)}); deeds != nil {
			assert.Equal(t, []string{"comment", "alert"}, deeds)
			told = append(told, i)
		}
	}
	assert.Equal(t, []int{6, 12}, told)
}

func TestPay_AlertsOfARefusalAndGoesOn(t *testing.T) {
	d := newDesk(t, manager)
	d.see(d.sight("T", "Todo"))
	d.do("T", queue.Started{})
	require.NoError(t, d.Apply(d.rules, d.Holding("T").Position(), queue.Answered{Deeds: []queue.Deed{{Act: queue.Assign, Person: "nobody"}}}, d.now))
	receipt := queue.Receipt{Item: d.Holding("T").ID, Key: d.Holding("T").DeedKey(), Refusal: "no such user"}
	d.Pay(d.rules, receipt)
	d.Pay(d.rules, receipt)
	assert.Equal(t, []string{"cancel", "alert"}, d.pay())
	assert.Equal(t, queue.Handled, d.phase("T"), "the ticket is still the agent's")
}

func TestPay_ARefusalLeavesNoHandOffUncountedAndNoWaitForNothing(t *testing.T) {
	for _, refused := range []queue.Deed{{Act: queue.Comment, Counts: true}, {Act: queue.Block}, {Act: queue.Create, Name: "1"}} {
		d := newDesk(t, manager)
		d.see(d.sight("T", "Todo"))
		d.do("T", queue.Started{})
		it := d.Holding("T")
		require.NoError(t, d.Apply(d.rules, it.Position(), queue.Answered{Waits: true, Deeds: []queue.Deed{refused, {Act: queue.Assign, Agent: "eng"}}}, d.now))
		d.Pay(d.rules, queue.Receipt{Item: it.ID, Key: it.DeedKey(), Refusal: "it is locked"})
		assert.Equal(t, queue.Handled, d.phase("T"), refused.Act)
		assert.Equal(t, !refused.Counts, d.pay()[0] == "assign eng", refused.Act)
	}
}

func TestParse_RefusesWhatItCannotRead(t *testing.T) {
	for data, want := range map[string]string{`{"version":2,"tickets":[]}`: "upgrade it", `{}`: "no version", `{"version":1`: "reading the ticket ledger"} {
		_, err := queue.Parse(fmt.Append(nil, data))
		assert.ErrorContains(t, err, want)
	}
}

func TestStarted_NeedsAFreePlace(t *testing.T) {
	d := newDesk(t, engineer)
	for _, id := range []string{"A", "B", "C"} {
		d.see(d.sight(id, "Todo"))
	}
	d.do("A", onBranch, queue.Built{})
	d.do("C", onBranch)
	require.ErrorIs(t, d.Apply(d.rules, d.Holding("B").Position(), onBranch, d.now), queue.ErrOutOfTurn)
	d.do("A", published)
	assert.Equal(t, queue.Awaiting, d.phase("A"))
	assert.Equal(t, []string{"B", "C"}, d.due())
}

func TestStarted_ARoundThatCannotBegin(t *testing.T) {
	for want, start := range map[queue.Phase]queue.Started{queue.Handled: {Question: "Which repo?"}, queue.Queued: {Fault: "No shell."}} {
		d := newDesk(t, engineer)
		d.see(d.sight("T", "Todo"))
		assert.NotContains(t, d.do("T", start), "move")
		assert.Equal(t, want, d.phase("T"))
		assert.Equal(t, start.Fault != "", d.Errors == 1)
		assert.Empty(t, d.due())
	}

	d := newDesk(t, engineer)
	d.see(d.sight("T", "Todo"))
	assert.Empty(t, d.do("T", queue.Started{Later: true}))
	assert.Empty(t, d.due())
	d.now = d.now.Add(time.Minute)
	assert.Equal(t, []string{"T"}, d.due())
	assert.Zero(t, d.Errors)
}

func TestLooked_TellsOfChecksThatOutlastTheirLimit(t *testing.T) {
	d := newDesk(t, engineer)
	d.see(d.sight("T", "Todo"))
	d.do("T", onBranch, queue.Built{})
	d.now = d.now.Add(engineer.ChecksTimeout)
	require.ErrorIs(t, d.Apply(d.rules, d.Holding("T").Position(), queue.Looked{}, d.now), queue.ErrOutOfTurn)
	var deeds []string
	for range 3 {
		d.now = d.now.Add(time.Minute)
		deeds = d.do("T", queue.Looked{})
	}
	assert.Equal(t, []string{"comment", "alert"}, deeds)
}
