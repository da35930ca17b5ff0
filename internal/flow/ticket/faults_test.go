package ticket

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/linear"
)

func TestWork_AnAlertThatFailsHoldsUpNothingAndComesLater(t *testing.T) {
	r := newRig(t)
	r.flow.Alert = func(context.Context, string, *controller.Fleet, string) error { return errors.New("invalid_auth") }
	r.replies(pm, `{"comment": "@owner which colour?", "title": "Pick a colour", "priority": "high", "addLabels": ["Slow"]}`)
	id := r.open(pm, "Think")
	r.follow(poll)
	got := r.thread(id)
	assert.Equal(t, []any{"Pick a colour", tracker.High, true}, []any{got.Title, got.Priority, tracker.Has(got.Labels, "Slow")})
	r.say(id, "Blue.")
	assert.Len(t, r.do(poll), 1)
	assert.Equal(t, queue.Queued, r.ledger(pm).Holding(id).Phase)

	for range 2 {
		r.restart()
		r.do(poll)
	}
	require.Len(t, r.alerts, 1)
	assert.Contains(t, r.alerts[0], "which colour?")
}

func TestWork_ARevokedKeyHoldsUpOnlyItsAgentAndLosesNoResult(t *testing.T) {
	r := newRig(t)
	keys := map[string]string{eng: r.linear.AddUser("titus"), pm: r.linear.AddUser("juno")}
	spareKey := r.linear.AddKey("titus")
	r.config.Board = func(context.Context, string, *controller.Fleet) (tracker.Tracker, error) {
		return linear.New(linear.Config{URL: r.linear.URL, Team: "ENG", Agents: keys})
	}
	r.restart()
	r.replies(eng, `{"comment": "Done."}`)
	id := r.open("", "Fix the cart")
	require.NoError(t, r.ada.Assign(t.Context(), byAda(), id, tracker.Assignee{Person: "titus"}))
	work := r.do(poll)
	require.Len(t, work, 1)
	board := r.flow.desk(home.Repo).board
	r.flow.desk(home.Repo).board = beforeComment{board, func() { r.linear.Revoke(keys[eng]) }}
	_, err := r.flow.Do(t.Context(), work[0])
	require.ErrorIs(t, err, tracker.ErrRefused)

	r.open(pm, "Think")
	assert.Equal(t, []string{pm}, agentsOf(r.do(poll)))
	r.restart()
	assert.Equal(t, []string{pm}, agentsOf(r.do(poll)))
	require.Len(t, r.alerts, 1)
	assert.Contains(t, r.alerts[0], "agent-eng takes no tickets until")

	keys[eng] = spareKey
	r.restart()
	assert.ElementsMatch(t, []string{pm, eng}, agentsOf(r.do(poll)))
	r.do(work[0])
	assert.Equal(t, []string{"`agent-eng`:\n\nDone."}, r.comments(id))
	assert.Len(t, r.turns(eng), 1)
	assert.Equal(t, queue.Handled, r.ledger(eng).Holding(id).Phase)
}

type beforeComment struct {
	tracker.Tracker
	do func()
}

func (b beforeComment) Comment(ctx context.Context, w tracker.Write, ticket, text string) error {
	b.do()
	return b.Tracker.Comment(ctx, w, ticket, text)
}

// Linear would take a second comment for a repeat, but GitHub and Trello would not. So the calls are counted.
func TestWork_TwoControllersThatWaitForOneRunPostItsResultOnce(t *testing.T) {
	r := newRig(t)
	began, release := make(chan struct{}), make(chan struct{})
	r.script(pm, func(fakegateway.Turn) (string, error) {
		close(began)
		<-release
		return `{"comment": "Mine."}`, nil
	})
	var posts atomic.Int32
	ended := make(chan struct{})
	r.config.Board = func(context.Context, string, *controller.Fleet) (tracker.Tracker, error) {
		return beforeComment{r.board, func() {
			if posts.Add(1) == 1 {
				<-ended // until the other has given way, or has posted too
			}
		}}, nil
	}
	r.restart()
	id := r.open(pm, "Think")
	work := r.do(poll)[0]
	first := r.inBackground(work)
	<-began
	r.restart()
	reads := r.board.reads.Load()
	second := r.inBackground(work)
	require.Eventually(t, func() bool { return r.board.reads.Load() > reads }, patience, time.Millisecond)
	close(release)
	var other <-chan error
	select {
	case err := <-first:
		other = second
		assert.NoError(t, err)
	case err := <-second:
		other = first
		assert.NoError(t, err)
	}
	close(ended)
	require.NoError(t, <-other)
	assert.EqualValues(t, 1, posts.Load())
	assert.Equal(t, []string{"Mine."}, r.comments(id))
	assert.Empty(t, r.do(poll))
}

func TestWork_TheClaimOfAKilledControllerRunsOut(t *testing.T) {
	r := newRig(t)
	id := r.open(pm, "Think")
	work := r.do(poll)[0]
	o, err := r.flow.open(t.Context(), home)
	require.NoError(t, err)
	defer o.fleet.Close()
	for posted, left := range []time.Duration{time.Hour, 0} {
		require.NoError(t, o.post(o.team.byName[pm]).update(t.Context(), func(l *queue.Ledger) error {
			it := l.Holding(id)
			it.Owed, it.Claim = []queue.Deed{{Act: queue.Comment, Text: "Mine."}}, queue.Claim{By: "another", Until: time.Now().Add(left)}
			return nil
		}))
		r.do(work)
		assert.Len(t, r.comments(id), posted)
	}
}

func TestWork_ARunThatIsCancelledFromOutsideWaitsForAWord(t *testing.T) {
	r := newRig(t)
	began, id := r.stall(pm), r.open(pm, "Think")
	ended := r.inBackground(r.do(poll)[0])
	<-began
	f, err := r.openFleet(t.Context(), "")
	require.NoError(t, err)
	defer f.Close()
	_, err = f.Runs().Cancel(t.Context(), "ticket:"+id, nil, pm)
	require.NoError(t, err)
	require.NoError(t, <-ended)
	assert.Contains(t, r.comments(id), "The run was cancelled. To have it go on, mention agent-pm.")
	assert.Empty(t, r.do(poll))
}

// age makes a controller's copy of a ledger older than it is.
func (r *rig) age(agent string, by time.Duration) {
	s, _ := r.flow.desk(home.Repo).seats.Load(agent)
	k := s.(*seat).kept.Load()
	k.loaded, k.ledger.Swept = k.loaded.Add(-by), k.ledger.Swept.Add(-by)
}

func TestRoute_InTimeFindsAnothersWriteAndATicketThatLeftUnnoticed(t *testing.T) {
	r := newRig(t)
	r.do(poll)
	first := r.flow
	r.restart()
	id := r.open(pm, "Think")
	r.do(hint(id))
	r.linear.Age()
	r.flow = first
	assert.Empty(t, r.do(poll))
	r.age(pm, reloadEvery)
	assert.Len(t, r.do(poll), 1)

	r.linear.Delete(id)
	r.linear.Age()
	assert.Len(t, r.do(poll), 1)
	r.age(pm, sweepEvery)
	assert.Empty(t, r.do(poll))
}

func TestRoute_TwoControllersThatListABoardReadNoneOfIt(t *testing.T) {
	r := newRig(t)
	r.files = r.files.Replace("clawup.yaml", "displayName: Juno", "displayName: Juno, stateActions: {unstarted: remove}")
	for range 5 {
		r.open(pm, "Think")
	}
	r.linear.Age()
	r.do(poll)
	first := r.flow
	r.restart()
	r.do(poll)
	r.files = r.files.Replace("clawup.yaml", "unstarted: remove", "unstarted: add")
	work := r.do(poll)
	r.flow = first
	assert.Equal(t, work, r.do(poll))
	r.do(poll)
	assert.Len(t, r.ledger(pm).Tickets, 5)
	assert.Zero(t, r.board.reads.Load())
}

func TestByHost_OneThatHangsUsesOnePatienceAndHoldsUpNoOther(t *testing.T) {
	var mu sync.Mutex
	late := map[string]bool{}
	err := byHost(t.Context(), postOf(t, pm).posts(), 200*time.Millisecond, func(ctx context.Context, p *post) error {
		mu.Lock()
		late[p.agent.Name] = ctx.Err() != nil
		mu.Unlock()
		if p.agent.Name == eng {
			<-ctx.Done()
		}
		return ctx.Err()
	})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Equal(t, map[string]bool{eng: false, pm: true, tester: true, spare: false}, late)
}
