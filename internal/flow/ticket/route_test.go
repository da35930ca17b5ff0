package ticket

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/file"
)

func agentsOf(jobs []flow.Job) (agents []string) {
	for _, job := range jobs {
		agents = append(agents, job.(flow.Work).Agent)
	}
	return agents
}

func TestRoute_ReadsNoTicketTwiceAndCallsNoHostWhenIdle(t *testing.T) {
	r := newRig(t)
	var last string
	for i := range lookBack + 20 {
		last = r.open(pm, fmt.Sprint("Ticket ", i))
		r.say(last, "A word.")
	}
	r.linear.Age()
	work := r.do(poll)
	assert.Len(t, r.ledger(pm).Tickets, lookBack+20)
	assert.Equal(t, "ENG-1", r.ledger(pm).Item(work[0].(flow.Work).Item).Key)
	assert.EqualValues(t, lookBack, r.board.reads.Swap(0))

	r.dials.Store(0)
	calls := len(r.linear.Requests())
	assert.Equal(t, work, r.do(poll))
	assert.Zero(t, r.dials.Load())
	assert.Len(t, r.linear.Requests(), calls+1)

	first := r.flow
	r.restart()
	assert.Equal(t, work, r.do(poll))
	assert.Zero(t, r.board.reads.Load())
	assert.Equal(t, 1, r.ledger(pm).Revision)

	// Each controller keeps what the other has written.
	r.linear.Delete(last)
	r.do(hint(last))
	r.flow = first
	added := r.open(pm, "One more")
	r.do(hint(added))
	assert.NotNil(t, r.ledger(pm).Holding(added))
	assert.Nil(t, r.ledger(pm).Holding(last))

	// New rules reach tickets that have not changed.
	r.linear.Age()
	r.files = r.files.Replace("clawup.yaml", "displayName: Juno", "displayName: Juno, stateActions: {unstarted: remove}")
	assert.Empty(t, r.do(poll))
	assert.Empty(t, r.ledger(pm).Tickets)
}

func TestRoute_AMateWhoseLedgerHasMovedOnKeepsItAndGetsItsShare(t *testing.T) {
	r := newRig(t)
	r.do(poll)
	first := r.flow
	r.restart()
	theirs := r.open(eng, "Seen by another controller")
	r.do(hint(theirs))

	r.flow = first
	tickets := map[string]string{pm: r.open(pm, "One"), eng: r.open(eng, "Two"), tester: r.open(tester, "Three")}
	r.do(poll)
	r.do(poll) // a listing may be older than the other's write, so the mate reads its tickets again
	stored, err := r.flow.Queues(t.Context(), home.Repo)
	require.NoError(t, err)
	for agent, ticket := range tickets {
		assert.Equal(t, string(r.ledger(agent).Encode()), string(stored[agent].Encode()), agent)
		assert.NotNil(t, stored[agent].Holding(ticket), agent)
	}
	assert.NotNil(t, stored[eng].Holding(theirs))
}

func TestRoute_AHostThatIsDownHoldsUpNobodyAndMissesNothing(t *testing.T) {
	r := newRig(t)
	r.do(poll)
	cursor := r.ledger(spare).Cursor
	r.setDown(spareHost, true)
	r.open(pm, "One")
	asked := r.open("", "Two")
	r.say(asked, "@spare have a look")
	assert.Equal(t, []string{pm}, agentsOf(r.do(poll)))
	assert.Equal(t, cursor, r.ledger(spare).Cursor)

	r.setDown(spareHost, false)
	require.Eventually(t, func() bool { return len(r.do(poll)) == 2 }, patience, 50*time.Millisecond)
	assert.True(t, r.ledger(spare).Tickets[asked][0].Mention)
}

func TestRoute_AnotherBoardEndsTheOldRuns(t *testing.T) {
	r := newRig(t)
	began := r.stall(pm)
	r.open(pm, "Think")
	ended := r.inBackground(r.do(poll)[0])
	turn := <-began

	r.useFolder(t.TempDir())
	assert.Empty(t, r.do(poll))
	<-turn.Done
	require.NoError(t, <-ended)
	assert.Empty(t, r.ledger(pm).Tickets)
	assert.Equal(t, "file:::::tasks", r.ledger(pm).Board)
}

// useFolder makes the files in dir/tasks the board.
func (r *rig) useFolder(dir string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files = r.files.Replace("clawup.yaml", "system: linear\n  team: ENG", "system: file")
	r.config.Board = func(context.Context, string, *controller.Fleet) (tracker.Tracker, error) {
		return file.InFolder(dir, "tasks")
	}
	r.restart()
}

func writeTicket(t testing.TB, dir, name, text string) {
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "tasks"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tasks", name+".md"), []byte(text), 0o600))
}

func TestRoute_OnFilesTheInboxTakesOnlyWhatIsNew(t *testing.T) {
	r, dir := newRig(t, "inbox: agent-pm"), t.TempDir()
	r.useFolder(dir)
	writeTicket(t, dir, "old", "---\ncreated: 2020-01-01\n---\n")
	writeTicket(t, dir, "undated", "---\n---\n")
	writeTicket(t, dir, "taken", "---\nassignee: ada\ncreated: "+time.Now().UTC().Format(time.RFC3339)+"\n---\n")
	writeTicket(t, dir, "today", "---\ncreated: "+time.Now().UTC().Format(time.RFC3339)+"\n---\n")
	writeTicket(t, dir, "answered", "---\n---\n## Comment by ada\n@eng @tester?\n## Comment by agent-eng <!-- clawup:ab -->\nYes.\n")
	assert.ElementsMatch(t, []string{pm, tester}, agentsOf(r.do(poll)))

	writeTicket(t, dir, "new", "---\n---\n")
	r.do(poll)
	assert.Len(t, r.ledger(pm).Tickets, 2)
	assert.NotNil(t, r.ledger(pm).Holding("today"))
	assert.NotNil(t, r.ledger(pm).Holding("new"))
}

// BenchmarkRoute serves 100 agents on ten stand-in hosts from a folder. A first pass includes reading and writing each ledger.
func BenchmarkRoute(b *testing.B) {
	const agents = 100
	files := fakefleet.Repo{"eng/identity.yaml": fakefleet.Identity("eng"), "eng/SOUL.md": "You work for {{OWNER_NAME}}.\n"}
	var manifest strings.Builder
	for i := range agents {
		fmt.Fprintf(&manifest, "  - {name: a%d, displayName: A%[1]d, role: r%[1]d, identity: ./eng, host: h%d}\n", i, i%10)
	}
	var s site
	b.Cleanup(s.close)
	require.NoError(b, s.deploy(files.With("clawup.yaml", fakefleet.Header+"agents:\n"+manifest.String())))
	for _, tickets := range []int{1000, 10000} {
		r, dir := rigAt(b, &s), b.TempDir()
		r.useFolder(dir)
		for i := range tickets {
			writeTicket(b, dir, fmt.Sprint("t", i), fmt.Sprintf("---\nlabels: [\"agent:a%d\"]\n---\n", i%agents))
		}
		b.Run(fmt.Sprint("first/", tickets), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				require.NoError(b, s.forget())
				r.restart()
				b.StartTimer()
				r.do(poll)
			}
			for i := range agents {
				require.Len(b, r.ledger(fmt.Sprint("a", i)).Tickets, tickets/agents)
			}
		})
		b.Run(fmt.Sprint("idle/", tickets), func(b *testing.B) {
			r.do(poll)
			r.dials.Store(0)
			for b.Loop() {
				r.do(poll)
			}
			require.Zero(b, r.dials.Load())
		})
	}
}

func TestRoute_FindsAMergeWhoseEventWasMissed(t *testing.T) {
	w := newWorkshop(t, "")
	w.edits(edit{"price", "2\n", finished})
	id := w.open(eng, "Raise the price")
	w.do(w.do(poll)[0])
	w.do(poll)
	calls := len(w.hub.Calls())
	w.do(poll)
	assert.Len(t, w.hub.Calls(), calls, "not each poll asks")

	_, err := w.pull().Squash()
	require.NoError(t, err)
	w.restart()
	w.follow(poll)
	assert.Equal(t, "Done", w.thread(id).State.Name)
}
