package queue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/tracker"
)

// card is a ticket on the storm's board, with a count of what was done to it.
type card struct {
	id, state, agent string
	blocker          *card
	prepared, pulls  int
	runs, errors     int // before it has a pull request
	merged           bool
}

// storm has a manager prepare each ticket and an engineer build it. Sights, events and receipts
// come late, twice or never, as when controllers overlap and die.
type storm struct {
	*testing.T
	*rand.Rand
	cards []*card
	desks []*desk
	late  []func()
	calm  bool
}

func TestStorm_NoTicketIsLostOrWorkedTwice(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := &storm{T: t, Rand: rand.New(rand.NewPCG(seed, 6)), desks: []*desk{newDesk(t, manager), newDesk(t, engineer)}}
			for i := range 6 {
				c := &card{id: fmt.Sprint("T", i), state: "Backlog", agent: "pm"}
				if i > 0 && s.IntN(3) == 0 {
					c.blocker = s.cards[s.IntN(i)]
				}
				s.cards = append(s.cards, c)
			}
			for step := 0; slices.ContainsFunc(s.cards, func(c *card) bool { return c.state != "Done" }) || len(s.late) > 0 || s.holds(); step++ {
				require.Less(t, step, 5000, "a ticket is lost")
				s.calm = step > 600
				s.step()
			}
			for _, c := range s.cards {
				require.Equal(t, [3]int{1, 1, 2}, [3]int{c.prepared, c.pulls, c.runs - c.errors}, c.id)
			}
		})
	}
}

func (s *storm) holds() bool { return len(s.desks[0].Tickets)+len(s.desks[1].Tickets) > 0 }

func (s *storm) step() {
	d, c := s.desks[s.IntN(2)], s.cards[s.IntN(len(s.cards))]
	d.now = d.now.Add(20 * time.Second)
	switch due := d.Due(d.rules, d.now); {
	case len(s.late) > 0 && s.IntN(4) == 0:
		i := s.IntN(len(s.late))
		deliver := s.late[i]
		s.late = slices.Delete(s.late, i, i+1)
		deliver()
	case len(due) > 0 && s.IntN(3) > 0:
		s.work(d, due[s.IntN(len(due))])
	case s.IntN(20) == 0:
		d.Resume()
	default:
		s.poll(d, c)
	}
	d.store()
	active := 0
	for _, it := range d.Items() {
		if it.Active() {
			active++
		}
	}
	require.LessOrEqual(s, active, d.rules.Places)
}

func (s *storm) send(d *desk, change func()) {
	deliver := func() { change(); d.store() }
	if s.calm || s.IntN(2) == 0 {
		deliver()
	}
	for !s.calm && s.IntN(3) == 0 {
		s.late = append(s.late, deliver)
	}
}

func (s *storm) read(d *desk, c *card) queue.Sight {
	sight := d.sight(c.id, c.state)
	sight.Mine = c.agent == d.rules.Agent
	if c.blocker != nil && c.blocker.state != "Done" {
		sight.Blockers = []string{c.blocker.id}
	}
	return sight
}

func (s *storm) poll(d *desk, c *card) {
	sight := s.read(d, c)
	sight.Whole = s.IntN(2) == 0
	s.send(d, func() { d.See(d.rules, sight, d.now) })
	if sight.State.Type == tracker.Completed {
		s.send(d, func() { d.Unblock(map[string]bool{c.id: true}) })
	}
	if it := d.Holding(c.id); it != nil && it.Pull() != 0 {
		c.merged = true
		s.tell(d, it, queue.Concluded{Merged: true}, nil)
	}
}

// tell counts an event only if the ledger takes it, since only then is its result acted on.
func (s *storm) tell(d *desk, it *queue.Item, event queue.Event, count *int) {
	at := it.Position()
	s.send(d, func() {
		if d.Apply(d.rules, at, event, d.now) == nil && count != nil {
			*count++
		}
	})
}

func (s *storm) work(d *desk, it *queue.Item) {
	c := s.cards[slices.IndexFunc(s.cards, func(c *card) bool { return c.id == it.Ticket })]
	switch {
	case len(it.Owed) > 0:
		s.perform(c, it.Owed[0])
		receipt := queue.Receipt{Item: it.ID, Key: it.DeedKey()}
		s.send(d, func() { d.Pay(d.rules, receipt) })
	case !it.Active():
		start := queue.Started{}
		if d.rules.Builds {
			start = onBranch
		}
		require.True(s, d.See(d.rules, s.read(d, c), d.now))
		if d.Apply(d.rules, it.Position(), start, d.now) == nil {
			require.True(s, c.blocker == nil || c.blocker.merged, "%s has started before its blocker's merge", c.id)
			if it.Pull() == 0 {
				c.runs++
			}
		}
	case !s.calm && s.IntN(5) == 0:
		s.tell(d, it, queue.Errored{}, map[int]*int{0: &c.errors}[it.Pull()])
	case !d.rules.Builds:
		s.tell(d, it, queue.Answered{Deeds: []queue.Deed{{Act: queue.Move, Text: "Todo"}, {Act: queue.Assign, Agent: "eng"}}}, &c.prepared)
	case it.Phase == queue.Running:
		s.tell(d, it, queue.Built{}, nil)
	case !it.Build.Draft && s.IntN(2) == 0:
		s.tell(d, it, queue.Failed{}, nil)
	case it.Pull() == 0:
		s.tell(d, it, published, &c.pulls)
	default:
		s.tell(d, it, published, nil)
	}
}

func (s *storm) perform(c *card, deed queue.Deed) {
	switch deed.Act {
	case queue.Move:
		c.state = deed.Text
	case queue.Assign:
		c.agent = deed.Agent
	}
}
