package daemon

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/nap"
)

const (
	longestPause = 5 * time.Minute
	workAttempts = 8 // after which an item is left to the next Route
)

// jobs runs one Route at a time, and the Works that follow, one at a time for each item. It stores nothing:
// what is left to do is in the agents' ledgers, where the next Route finds it.
type jobs struct {
	do     func(context.Context, flow.Job) ([]flow.Job, error)
	every  func() time.Duration // between two Routes
	routed func(error)
	log    *slog.Logger
	pause  time.Duration // after a first error; each further one doubles it
	woken  chan struct{} // has room for one

	running sync.WaitGroup
	mu      sync.Mutex
	items   map[flow.Work]*item
	asked   []flow.Job // to be done in the place of the next poll
}

type item struct {
	busy  bool
	quick int // how many times in a row its Work has ended at once
}

// ask has a Route or a Resume done as soon as it may.
func (j *jobs) ask(job flow.Job) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Contains(j.asked, job) {
		j.asked = append(j.asked, job)
	}
	ring(j.woken)
}

func (j *jobs) wake() { j.ask(flow.Route{}) }

func ring(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// take returns the oldest job that was asked for, or else a poll. An error drops it: a poll makes up for any.
func (j *jobs) take() flow.Job {
	j.mu.Lock()
	defer j.mu.Unlock()
	select {
	case <-j.woken:
	default:
	}
	if len(j.asked) == 0 {
		return flow.Route{}
	}
	job := j.asked[0]
	if j.asked = j.asked[1:]; len(j.asked) > 0 {
		ring(j.woken)
	}
	return job
}

// run returns once ctx has ended, and every Work with it.
func (j *jobs) run(ctx context.Context) {
	defer j.running.Wait()
	j.items = map[flow.Work]*item{}
	for failures := 0; ; {
		next, err := j.do(ctx, j.take())
		if ctx.Err() != nil {
			return
		}
		j.routed(err)
		j.forgetAllBut(next)
		j.start(ctx, next)
		wait := j.every()
		if err == nil {
			failures = 0
		} else if limit := limitedFor(err); limit > 0 {
			nap.For(ctx, limit) // no wake cuts this short
			wait = 0
		} else {
			wait = j.backoff(failures)
			failures++
		}
		select {
		case <-time.After(wait):
		case <-j.woken:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return
		}
	}
}

func (j *jobs) backoff(failures int) time.Duration {
	return min(j.pause<<min(failures, 20), longestPause)
}

// limitedFor says how long a service wants to be left alone.
func limitedFor(err error) time.Duration {
	if until, limit := dispatch.Limited(err); limit != nil {
		return time.Until(until)
	}
	return 0
}

func (j *jobs) forgetAllBut(due []flow.Job) {
	named := map[flow.Work]bool{}
	for _, job := range due {
		if work, ok := job.(flow.Work); ok {
			named[work] = true
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	maps.DeleteFunc(j.items, func(work flow.Work, it *item) bool { return !it.busy && !named[work] })
}

// start leaves out the jobs of pull requests: resolve finds the comments, and only an App can post a test's check run.
func (j *jobs) start(ctx context.Context, due []flow.Job) {
	for _, job := range due {
		switch job := job.(type) {
		case flow.Route:
			j.ask(job)
		case flow.Work:
			j.startWork(ctx, job)
		}
	}
}

func (j *jobs) startWork(ctx context.Context, work flow.Work) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.items[work] == nil {
		j.items[work] = &item{}
	}
	it := j.items[work]
	if it.busy {
		return
	}
	it.busy = true
	j.running.Go(func() {
		next := j.work(ctx, work, it)
		j.mu.Lock()
		it.busy = false
		j.mu.Unlock()
		if ctx.Err() == nil {
			j.start(ctx, append(next, flow.Route{}))
		}
	})
}

func (j *jobs) work(ctx context.Context, work flow.Work, it *item) []flow.Job {
	// An item that is due and yet does not move would keep Route and Work calling each other.
	if it.quick > 1 && !nap.For(ctx, min(j.backoff(it.quick-2), j.every())) {
		return nil
	}
	for attempt := range workAttempts {
		began := time.Now()
		j.log.Info("working", "agent", work.Agent, "item", work.Item)
		next, err := j.do(ctx, work)
		if it.quick++; time.Since(began) > 2*j.pause {
			it.quick = 0
		}
		if err == nil || ctx.Err() != nil {
			return next
		}
		wait := max(j.backoff(attempt), limitedFor(err))
		j.log.Warn("work on a ticket failed", "agent", work.Agent, "item", work.Item, "error", err, "again in", wait.Round(time.Second))
		if !nap.For(ctx, wait) {
			break
		}
	}
	return nil
}
