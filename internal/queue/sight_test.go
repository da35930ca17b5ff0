package queue_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/tracker"
)

func TestSee_FollowsStateActions(t *testing.T) {
	named := manager
	named.StateActions = map[string]string{"in review": "add", "started": "remove", "todo": "ignore"}
	for _, c := range []struct {
		rules  queue.Rules
		enters map[string]bool
	}{
		{manager, map[string]bool{"Triage": false, "Backlog": true, "Todo": true, "In Progress": false, "Done": false, "Canceled": false}},
		{engineer, map[string]bool{"Triage": false, "Backlog": true, "In Progress": true, "Done": false, "Cancelled": false}},
		{named, map[string]bool{"Triage": true, "Todo": true, "In Progress": false, "In Review": true}},
	} {
		for state, enters := range c.enters {
			d := newDesk(t, c.rules)
			others := d.sight("U", state)
			others.Mine = false
			d.see(others)
			d.see(d.sight("T", state))
			assert.Equal(t, enters, d.Holding("T") != nil, "%v, %s", c.rules.StateActions, state)
			assert.Nil(t, d.Holding("U"))
		}
	}
}

func TestSee_ATicketThatLeavesCancelsItsRun(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*queue.Sight)
		deeds  []string
	}{
		"unassigned": {func(s *queue.Sight) { s.Mine = false }, []string{"cancel"}},
		"withdrawn":  {func(s *queue.Sight) { s.State = tracker.StateNamed("Triage") }, []string{"cancel"}},
		"cancelled":  {func(s *queue.Sight) { s.State = tracker.StateNamed("Canceled") }, []string{"cancel", "forget"}},
		"deleted":    {func(s *queue.Sight) { s.Gone = true }, []string{"cancel", "forget"}},
	} {
		d := newDesk(t, engineer)
		d.see(d.sight("T", "Todo"))
		d.do("T", onBranch)
		s := d.sight("T", "In Progress")
		c.change(&s)
		d.see(s)
		assert.Equal(t, c.deeds, d.pay(), name)
		assert.Empty(t, d.Tickets, name)
	}
}

func TestSee_AHandledTicketReturnsOnlyForSomebodyElsesChange(t *testing.T) {
	d := newDesk(t, manager)
	d.see(d.sight("T", "Backlog"))
	old := d.sight("T", "Backlog")
	d.do("T", queue.Started{}, queue.Answered{Deeds: []queue.Deed{{Act: queue.Move, Text: "unstarted"}}})
	assert.False(t, d.See(d.rules, old, d.now), "a read from before the move")
	d.see(d.sight("T", "Todo"))
	assert.Empty(t, d.due())
	d.see(d.sight("T", "Backlog"))
	assert.Equal(t, []string{"T"}, d.due())
}

func TestSee_ATicketThatIsHandedStraightBackEntersAnew(t *testing.T) {
	d := newDesk(t, manager)
	d.see(d.sight("T", "Todo"))
	d.do("T", queue.Started{}, queue.Answered{Deeds: []queue.Deed{{Act: queue.Assign, Agent: "eng"}}})
	d.see(d.sight("T", "Todo"))
	assert.Equal(t, []string{"T"}, d.due())
}

func TestDue_MentionsThenPriorityThenAge(t *testing.T) {
	d := newDesk(t, manager)
	for i, priority := range []tracker.Priority{tracker.NoPriority, tracker.Low, tracker.Urgent, tracker.Low} {
		s := d.sight(string(rune('A'+i)), "Todo")
		s.Priority, d.now = priority, d.now.Add(time.Second)
		d.see(s)
	}
	d.Hear(tracker.Ref{ID: "M"}, "1", d.now, d.now)
	assert.Equal(t, []string{"M", "C"}, d.due())
	d.rules.Places = 9
	assert.Equal(t, []string{"M", "C", "B", "D", "A"}, d.due())
}

func TestHear_WakesOnceAndSharesTheTicketsTurn(t *testing.T) {
	d := newDesk(t, manager)
	ref := tracker.Ref{ID: "T"}
	d.see(d.sight("T", "Todo"))
	d.Hear(ref, "1", d.now, d.now)
	assert.Equal(t, []*queue.Item{d.Holding("T")}, d.Due(d.rules, d.now))
	d.do("T", queue.Started{}, queue.Answered{})
	written := d.now
	for range 30 {
		d.Prune(d.now)
		d.Hear(ref, "1", written, d.now)
		assert.Empty(t, d.due())
		d.now = d.now.Add(24 * time.Hour)
	}
	assert.Empty(t, d.Heard)
	d.Hear(ref, "2", d.now, d.now)
	assert.Equal(t, []*queue.Item{d.Holding("T")}, d.Due(d.rules, d.now), "a reply gives the ticket back")
}
