package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// Each round of the catch-up compares the writers anew, so an event seldom waits for that.
const entitledFor = 3 * catchUpEvery

// mayName reports whether a fleet's manifest counts for a repo. Another fleet's agents could otherwise approve and push a deploy.
func (s *server) mayName(t tip, repo string) bool {
	return !s.serves(repo) || strings.EqualFold(t.Repo, repo)
}

// jobsFor returns the jobs of an event that are worth storing. It asks only the database, and keeps a job when in doubt.
func (s *server) jobsFor(ctx context.Context, event github.Event, jobs []flow.Job) []flow.Job {
	repo := event.From().Repo
	standing := dispatch.Standing{IsFleet: s.serves(repo)}
	if s.works() && slices.ContainsFunc(jobs, mayBeWork) {
		tips, err := s.tips(ctx)
		if err != nil || slices.ContainsFunc(tips, func(t tip) bool { return s.mayName(t, repo) && (t.stale || t.names(repo)) }) {
			standing.WorkedBy = "some fleet" // the job finds out which
		}
	}
	jobs = slices.DeleteFunc(jobs, func(job flow.Job) bool {
		_, admitted := standing.Admit(job)
		return !admitted
	})
	if push, ok := event.(github.Pushed); ok && len(jobs) > 0 && s.works() {
		jobs = append(jobs, readTip{Origin: push.Origin, Pushed: push.Commit})
	}
	return jobs
}

func mayBeWork(job flow.Job) bool {
	_, ok := flow.ForFleet(job, "")
	return ok
}

// standingFor says what a job's repo is, as far as that matters to the job.
// Of the fleets that name it and are entitled to it, the first in CLAWUP_REPOS works on it.
// If some name it and none is entitled, the error is github.ErrNotEntitled.
func (s *server) standingFor(ctx context.Context, job flow.Job) (dispatch.Standing, error) {
	from := job.From()
	standing := dispatch.Standing{IsFleet: s.serves(from.Repo)}
	if !s.works() || !mayBeWork(job) {
		return standing, nil
	}
	var refusal error
	tips, doubt := s.tips(ctx)
	for _, t := range tips {
		if !s.mayName(t, from.Repo) {
			continue
		}
		var err error
		if t.stale {
			if t, err = s.askForTip(ctx, t); err != nil && !t.names(from.Repo) {
				doubt, err = err, nil // one fleet's trouble holds up no other's work
			}
		}
		if test, ok := job.(flow.Test); ok && strings.EqualFold(test.Fleet, t.Repo) && !t.names(from.Repo) {
			standing.WorkedBy = t.Repo // it has a check run to close
			return standing, nil
		} else if !t.names(from.Repo) {
			continue
		}
		if err == nil {
			_, err = s.entitledTo(ctx, t, from)
		}
		if !errors.Is(err, github.ErrNotEntitled) {
			standing.WorkedBy = t.Repo
			return standing, err
		}
		s.Log.Warn("left out a job of a work repo", "job", job.Kind(), "repo", from.Repo, "error", err)
		refusal = err
	}
	return standing, cmp.Or(doubt, refusal)
}

func pairOf(t tip, repo string) [2]string { return [2]string{tipKey(t.Repo), strings.ToLower(repo)} }

// entitlement lets a fleet work on a repo with no new comparison of their writers.
type entitlement struct {
	client *github.Client
	until  time.Time
}

// entitledTo returns the client of a repo, if the fleet is entitled to it. The installation may be zero.
func (s *server) entitledTo(ctx context.Context, t tip, repo github.Origin) (gh *github.Client, err error) {
	if known, ok := s.entitled.Load(pairOf(t, repo.Repo)); ok && time.Now().Before(known.(entitlement).until) {
		return known.(entitlement).client, nil
	}
	if repo.Installation != 0 {
		gh = s.app.Client(repo.Installation, repo.Repo)
	} else if gh, err = s.app.ClientFor(ctx, repo.Repo); err != nil {
		return nil, err
	}
	return gh, s.entitle(ctx, t, gh)
}

// reach is how a ticket's job gets to a repo. Only the fleet that works on a work repo gets there, but fleets can share a board.
func (s *server) reach(ctx context.Context, fleetRepo, repo string) (*github.Client, error) {
	t, err := s.freshTip(ctx, fleetRepo)
	if err != nil {
		return nil, err
	} else if strings.EqualFold(repo, fleetRepo) {
		return s.forFlows(t).Client, nil
	} else if !s.mayName(t, repo) {
		return nil, fmt.Errorf("%w, since %s is another fleet's own repo", github.ErrNotEntitled, repo)
	}
	origin := github.Origin{Repo: repo}
	if !strings.EqualFold(repo, t.Board.Repo) || t.names(repo) {
		standing, err := s.standingFor(ctx, flow.Conclude{Pull: flow.Pull{Origin: origin}})
		if err != nil {
			return nil, err
		} else if !strings.EqualFold(standing.WorkedBy, fleetRepo) {
			return nil, fmt.Errorf("%w, since %s is not under work.repos, or an earlier fleet in CLAWUP_REPOS works on it", github.ErrNotEntitled, repo)
		}
	}
	return s.entitledTo(ctx, t, origin)
}

// entitle compares the writers of a fleet repo and a work repo, and notes the result.
func (s *server) entitle(ctx context.Context, t tip, work *github.Client) error {
	err := s.app.Client(t.Installation, t.Repo).MayWorkOn(ctx, work)
	if err == nil {
		s.entitled.Store(pairOf(t, work.Repo()), entitlement{work, time.Now().Add(entitledFor)})
	} else if errors.Is(err, github.ErrNotEntitled) {
		s.entitled.Delete(pairOf(t, work.Repo()))
	}
	return err
}
