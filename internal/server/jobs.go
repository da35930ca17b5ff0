package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/store"
)

// Plans that a person waits for have workers of their own, which neither applies nor refreshes can take.
const planQueue, refreshQueue = "plan", "refresh"

// A command may wait for a host, which must hold up neither a plan nor a command that starts or stops an agent's run.
const commandQueue, workCommandQueue = "command", "work_command"

// fleetQueue has a worker for each repo, so no fleet's apply, sweep or backup waits for another fleet's.
const fleetQueue = "fleet"

// A preview takes minutes, which no other command should wait for.
const previewQueue = "preview"

const alertQueue = "alert"

// A run's worker only waits for a host, so there are many. What starts and cancels runs never waits behind one.
const reviewQueue, runQueue, tipQueue = "review", "run", "tip"

// routeQueue has a worker for each repo, so no fleet's tickets wait for another's board.
const routeQueue = "route"

// key names a thing in a repo that one job at a time may work on.
func key(thing, repo string, id any) string {
	return fmt.Sprintf("%s %s %v", thing, strings.ToLower(repo), id)
}

func fleetKey(repo string) string { return key("fleet", repo, "") }

func entry(job flow.Job) store.Entry {
	switch j := job.(type) {
	case flow.Apply:
		// A sweep gives way to it. That may be stuck on the very fault that the push mends.
		return store.Entry{Job: job, Queue: fleetQueue, Key: fleetKey(j.Repo), Overtakes: true}
	case flow.Command:
		queue := commandQueue
		if dispatch.IsForAgents(j) {
			queue = workCommandQueue
		}
		return store.Entry{Job: job, Queue: queue, Key: key("comment", j.Repo, j.Comment)}
	case flow.Preview:
		return store.Entry{Job: job, Queue: previewQueue, Key: key("preview", j.Repo, j.Request())}
	case flow.Test, flow.Resolve:
		pull := job.(flow.OnPull).Where()
		return store.Entry{Job: job, Queue: runQueue, Key: key(job.Kind(), pull.Repo, pull.Number)}
	case flow.Route:
		return store.Entry{Job: job, Queue: routeQueue, Key: routeKey(j.Repo), Overtakes: j.Ticket != ""}
	case flow.Work:
		return store.Entry{Job: job, Queue: runQueue, Key: key("work", j.Repo, j.Agent+" "+j.Item)}
	case flow.Resume:
		return store.Entry{Job: job, Queue: reviewQueue, Key: key("resume", j.Repo, "")}
	case flow.Conclude:
		return store.Entry{Job: job, Queue: reviewQueue, Key: key("conclude", j.Repo, j.Number)}
	case flow.OnPull:
		return store.Entry{Job: job, Queue: reviewQueue, Key: key("review", j.Where().Repo, j.Where().Number)}
	case flow.Retest:
		return store.Entry{Job: job, Queue: reviewQueue}
	case readTip:
		return store.Entry{Job: job, Queue: tipQueue, Key: tipKey(j.Repo)}
	case flow.RefreshPlans:
		return store.Entry{Job: job, Queue: refreshQueue}
	case flow.PlanPull:
		if j.Refresh { // it may wait long for its worker, so it cuts no plan short
			return store.Entry{Job: job, Queue: refreshQueue, Key: key("plan", j.Repo, j.Number)}
		}
		return store.Entry{Job: job, Queue: planQueue, Key: key("plan", j.Repo, j.Number), Overtakes: true}
	}
	return store.Entry{Job: job, Queue: planQueue}
}

func entries(jobs []flow.Job) []store.Entry {
	list := make([]store.Entry, len(jobs))
	for i, job := range jobs {
		list[i] = entry(job)
	}
	return list
}

func (s *server) startJobs(ctx context.Context) error {
	handle[flow.PlanPull](s)
	handle[flow.PlanMergeGroup](s)
	handle[flow.RefreshPlans](s)
	handle[flow.Rerun](s)
	handle[flow.Apply](s)
	handle[flow.Command](s)
	handle[flow.Preview](s)
	handle[flow.Assign](s)
	handle[flow.Triage](s)
	handle[flow.Stop](s)
	handle[flow.Retest](s)
	handle[flow.Test](s)
	handle[flow.Resolve](s)
	handle[flow.Route](s)
	handle[flow.Work](s)
	handle[flow.Resume](s)
	handle[flow.Conclude](s)
	handle[readTip](s)
	s.handleWatch()
	queues := map[string]int{planQueue: 8, commandQueue: 8, workCommandQueue: 8, previewQueue: 8, refreshQueue: 1, alertQueue: 1, fleetQueue: len(s.Repos)}
	if s.works() {
		queues[reviewQueue], queues[runQueue], queues[tipQueue], queues[routeQueue] = 32, 256, 4, len(s.Repos)
	}
	return s.store.Start(ctx, store.Options{Queues: queues, Grace: s.Grace})
}

func handle[T flow.Job](s *server) {
	store.Handle(s.store, func(ctx context.Context, job T) error { return s.work(ctx, job) })
}

// errLeftOut is for a job that its repo must not have.
var errLeftOut = errors.New("left out")

func (s *server) do(ctx context.Context, job flow.Job) ([]flow.Job, error) {
	standing, err := s.standingFor(ctx, job)
	if err != nil {
		return nil, err
	}
	job, admitted := standing.Admit(job)
	if !admitted {
		return nil, errLeftOut
	}
	if fleetRepo, ok := dispatch.FleetOfTicket(job); ok {
		next, err := s.doTicket(ctx, fleetRepo, job)
		if errors.Is(err, github.ErrNotEntitled) {
			s.Log.Warn("left out a job of the tickets", "job", job.Kind(), "repo", fleetRepo, "error", err)
		}
		return next, err
	}
	from := job.From()
	switch j := job.(type) {
	case readTip:
		return s.readTip(ctx, j)
	case flow.PlanPull:
		s.loadLive(ctx, from.Repo)
		ctx = gitops.GiveWayAt(ctx, s.store.Overtaken(ctx).Done())
	}
	return s.flows.Do(ctx, s.app.Client(from.Installation, from.Repo), job)
}

// leaveOut offers a job to the other replicas if its fleet is not in CLAWUP_REPOS, which has changed or is about to.
func (s *server) leaveOut(ctx context.Context, job flow.Job) error {
	fleetRepo := job.From().Repo
	if j, ok := job.(flow.OnPull); ok {
		fleetRepo = j.Where().Fleet
	}
	if fleetRepo == "" || s.serves(fleetRepo) {
		s.Log.Debug("left out a job of a repo that no fleet works on", "job", job.Kind(), "repo", job.From().Repo)
		return nil
	}
	s.Log.Debug("left out a job of a repo that is not in CLAWUP_REPOS", "job", job.Kind(), "repo", fleetRepo)
	return s.store.Pass(ctx)
}

func (s *server) work(ctx context.Context, job flow.Job) error {
	from, began := job.From(), time.Now()
	next, err := s.do(ctx, job)
	if errors.Is(err, errLeftOut) {
		return s.leaveOut(ctx, job)
	} else if errors.Is(err, github.ErrNotEntitled) {
		return nil // each other replica would only compare the writers again
	}
	if err == nil && len(next) > 0 {
		err = s.store.Enqueue(ctx, entries(next)...)
	}
	if push, ok := job.(flow.RefreshPlans); ok && err == nil && push.After != "" {
		_ = s.store.Deliver(ctx, refreshedFor(from.Repo, push.After)) // without the note, a survey only asks once more
	}
	s.metrics.observe(job.Kind(), err, time.Since(began))
	log := s.Log.With("job", job.Kind(), "repo", from.Repo)
	if plan, ok := job.(flow.PlanPull); ok {
		log = log.With("pull", plan.Number)
	} else if j, ok := job.(flow.OnPull); ok {
		log = log.With("pull", j.Where().Number)
	} else if j, ok := job.(flow.Work); ok {
		log = log.With("agent", j.Agent, "item", j.Item)
	}
	switch {
	case err == nil:
		level := slog.LevelInfo
		if _, routine := job.(flow.Route); routine {
			level = slog.LevelDebug
		}
		log.Log(ctx, level, "job done", "took", time.Since(began).Round(time.Millisecond))
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		log.Info("job interrupted; it will be resumed")
		return ctx.Err()
	}
	clean := errors.New(s.redactor.Redact(err.Error())) // the store keeps the text
	log.Warn("job failed; it will be tried again", "error", clean)
	if until, limit := dispatch.Limited(err); limit != nil {
		return store.Later(time.Until(until))
	}
	attempt, age := store.Tries(ctx)
	return failure{job, err, attempt, age}.retry(clean)
}
