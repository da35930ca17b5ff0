package ticket

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/words"
)

func (o *office) resume(ctx context.Context, job flow.Resume) ([]flow.Job, error) {
	var answer *flow.Answer
	if job.Answers.Comment != 0 {
		gh, err := o.flow.WorkRepo(ctx, o.fleetRepo, job.Answers.Repo)
		if err == nil {
			answer, err = flow.FindAnswer(ctx, gh, job.Answers)
		}
		if err != nil {
			return nil, err
		}
	}
	route := []flow.Job{o.routeTo("")}
	if answer.Given() {
		return route, nil
	}
	text, err := o.closeBreakers(ctx, job.Agent)
	if err != nil && answer == nil {
		return nil, err
	} else if err != nil {
		o.log.Warn("not every agent could be resumed", "error", err)
	}
	return route, answer.Give(ctx, text)
}

// closeBreakers does what it can, and says what that was in words that are fit to publish.
func (o *office) closeBreakers(ctx context.Context, name string) (string, error) {
	posts := o.posts()
	if name != "" {
		posts = slices.DeleteFunc(posts, func(p *post) bool { return p.agent.Name != o.team.agent(name) })
	}
	if len(posts) == 0 && name != "" {
		text := "The fleet has no agent " + markdown.Code(name) + "."
		return text, errors.New(text)
	}
	var mu sync.Mutex
	var resumed, unreached []string
	load := loader(posts)
	err := byHost(ctx, posts, hostPatience, func(short context.Context, p *post) error {
		open, err := p.reopen(short, load)
		mu.Lock()
		defer mu.Unlock()
		if errors.Is(err, reconcile.ErrNotDeployed) {
			return nil
		} else if err != nil {
			unreached = append(unreached, p.agent.Name)
		} else if open {
			resumed = append(resumed, p.agent.Name)
		}
		return err
	})
	names := func(all []string) string { return words.Some(slices.Sorted(slices.Values(all)), 20, markdown.Code) }
	var said []string
	if len(resumed) > 0 {
		said = append(said, "Resumed "+names(resumed)+".")
	}
	if len(unreached) > 0 {
		said = append(said, "The host of "+names(unreached)+" could not be reached. Try again when it is back.")
	}
	if len(said) == 0 {
		return NothingToResume(o.fleet.Files), nil
	}
	return strings.Join(said, " "), err
}

// NothingToResume answers a resume that has found every agent at work.
func NothingToResume(f *fleet.Fleet) string {
	if len(f.Budgeted()) > 0 {
		return "No agent is paused, and no circuit breaker is open."
	} else if f.Tasks.System == "" {
		return "The fleet has no daily budget and no task system, so there is nothing to resume."
	}
	return "No circuit breaker is open."
}

// conclude leaves what follows from a merge to the Route that it returns.
func (o *office) conclude(ctx context.Context, job flow.Conclude) (jobs []flow.Job, _ error) {
	builders := up(slices.DeleteFunc(o.posts(), func(p *post) bool { return !p.rules.Builds }))
	// For a host that is down, a poll finds the merge later.
	visit(ctx, builders, loader(builders))
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for _, p := range up(builders) {
		for _, it := range p.ledger().Items() {
			if it.Pull() == 0 || it.Pull() != job.Number || !strings.EqualFold(it.Build.Repo, job.Repo) {
				continue
			}
			if err := p.settle(ctx, it); err != nil {
				return nil, err
			}
			jobs = append(jobs, o.routeTo(it.Ticket))
		}
	}
	return jobs, nil
}
