package action

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/words"
)

// A pass can last twice its stay, and GitHub ends a job after six hours.
const longestStay = 2 * time.Hour

// No event of a pull request is among these, since its author can edit the workflow.
var ticketEvents = []string{scheduled, dispatched, "issues", "issue_comment", "push"}

var errNoApp = errors.New("a work repo, and tickets in another repo, take a GitHub App: set the inputs app-id and app-key")

// reach checks no entitlement: whoever can merge to the fleet repo can use the App's key anyway.
// A pull request that the workflow's own token opened would start no test, so even the fleet repo is the App's if there is one.
func (r *run) reach(ctx context.Context, _, repo string) (*github.Client, error) {
	if r.app == nil {
		if strings.EqualFold(repo, r.repo) {
			return r.gh, nil
		}
		return nil, errNoApp
	}
	return r.app.ClientFor(ctx, repo)
}

func isOfPass(job flow.Job) bool {
	switch job.(type) {
	case flow.Route, flow.Work:
		return true
	}
	return false
}

// workTickets looks at the whole board whatever the event, since this run may have taken the place of others that waited.
func (r *run) workTickets(ctx context.Context) error {
	var board dispatch.Board
	var from string
	err := r.retry(ctx, func() error {
		tip, err := r.tip(ctx, r.repo)
		if err == nil {
			board, from, err = r.flows.BoardAt(ctx, tip)
		}
		return err
	})
	switch {
	case err != nil:
		return r.discreet(err)
	case from == "":
		return errors.New("no ticket is worked while the fleet's files have errors: `clawup validate` lists them")
	case board.System == "":
		r.console.say("notice", "The fleet has no task system: add tasks to the manifest, or take this workflow away.")
		return nil
	}
	if _, err := r.knowAgents(ctx); err != nil {
		return err
	}
	p := &pass{run: r, ends: time.Now().Add(r.stay), ended: make(chan outcome), busy: map[flow.Work]bool{}, began: map[flow.Work]time.Time{}}
	if m, err := readMessage(r.payload); err == nil && r.event == dispatched {
		// A message that is no good costs the tickets nothing.
		err := r.admitRepo(ctx, m.repo)
		if r.report.fail(err); err == nil {
			p.add(flow.Conclude{Pull: flow.Pull{Origin: github.Origin{Repo: m.repo}, Number: int(m.number), Fleet: r.repo}})
		}
	}
	p.finish(ctx, board.Poll)
	title := "Worked on " + words.Count(len(p.began), "item") + " of the agents' queues"
	r.report.conclude("", title, "### "+title+"\n", false)
	return nil
}

// pass keeps the App's order: one quick job at a time, and one Work for each item.
type pass struct {
	*run
	ends    time.Time // from then on, the board is not looked at again
	todo    []flow.Job
	running int
	ended   chan outcome
	busy    map[flow.Work]bool // it runs, or has failed and is the next pass's
	began   map[flow.Work]time.Time
}

type outcome struct {
	work flow.Work
	next []flow.Job
	err  error
}

func (p *pass) add(jobs ...flow.Job) {
	for _, job := range jobs {
		if !slices.Contains(p.todo, job) {
			p.todo = append(p.todo, job)
		}
	}
}

// finish goes on until no job leads to another, or the time is up. What a workflow's token writes starts no workflow, so nothing else would.
// While a run lasts, the next pass waits, and so this one polls.
func (p *pass) finish(ctx context.Context, every time.Duration) {
	look, poll := flow.Route{Origin: p.origin()}, time.NewTicker(every)
	defer poll.Stop()
	for p.add(look); ; {
		for len(p.todo) > 0 {
			job := p.todo[0]
			p.todo = p.todo[1:]
			p.start(ctx, job)
		}
		if p.running == 0 {
			return
		}
		var next []flow.Job
		select {
		case <-poll.C:
		case o := <-p.ended:
			p.running--
			p.busy[o.work], next = o.err != nil, o.next
			p.report.fail(o.err)
		}
		if time.Now().Before(p.ends) && ctx.Err() == nil {
			p.add(append(next, look)...)
		}
	}
}

func (p *pass) start(ctx context.Context, job flow.Job) {
	work, lasts := job.(flow.Work)
	if !lasts {
		next, err := p.do(ctx, p.gh, job)
		if err != nil {
			p.report.fail(p.fitForLog(err))
			if _, isLook := job.(flow.Route); isLook {
				p.ends = time.Now()
			}
		}
		p.add(next...)
		return
	}
	work.Origin = p.origin()
	if p.busy[work] {
		return
	}
	rest := time.Until(p.began[work].Add(p.pause)) // or an item that cannot get on would be tried without end
	p.busy[work], p.began[work], p.running = true, time.Now().Add(max(rest, 0)), p.running+1
	time.AfterFunc(rest, func() {
		next, err := p.do(ctx, p.gh, work)
		p.ended <- outcome{work, next, p.fitForLog(err)}
	})
}
