package ticket

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/words"
)

const repoLabel tracker.Prefix = "repo:"

func (p *post) beginBuild(ctx context.Context, it *queue.Item, thread tracker.Thread) (queue.Started, error) {
	start, err := p.placeBuild(ctx, it, thread.Ticket)
	if reason, faulty := buildFault(err); faulty {
		p.log.Warn("a round of a ticket cannot begin", "agent", p.agent.Name, "ticket", it.Key, "error", err)
		return queue.Started{Fault: reason}, nil
	}
	return start, err
}

func (p *post) placeBuild(ctx context.Context, it *queue.Item, ticket tracker.Ticket) (start queue.Started, err error) {
	if it.Build != nil {
		start.Repo, start.Branch = it.Build.Repo, it.Build.Branch
	}
	if it.Build == nil || !it.Build.Pushed {
		repo, question := p.repoFor(ticket)
		if question != "" {
			return queue.Started{Question: question}, nil
		} else if !strings.EqualFold(repo, start.Repo) {
			start.Repo, start.Branch = repo, branchFor(it.Key)
		}
	}
	_, gh, err := p.workRepo(ctx, start.Repo)
	if err != nil {
		return start, err
	}
	if start.Later, err = p.resolving(ctx, start.Repo, it.Pull()); start.Later || err != nil {
		return start, err
	}
	base, err := baseOf(ctx, gh, it.Pull())
	if err != nil {
		return start, err
	}
	if start.Base, err = gh.Tip(ctx, base); github.IsEmpty(err) {
		return start, fault(start.Repo + " has no commit yet. Push one to its default branch.")
	} else if err != nil {
		return start, err
	}
	// Ask even if the ledger knows of no push: a round can break between its push and the record of that.
	if start.Head = start.Base; it.Build != nil {
		if tip, err := gh.Tip(ctx, start.Branch); err == nil {
			start.Head = tip
		} else if !github.IsNotFound(err) {
			return start, err
		}
	}
	return start, nil
}

// baseOf is the branch that the work is for. A person may have given its pull request another than the default.
func baseOf(ctx context.Context, gh *github.Client, number int) (string, error) {
	if number != 0 {
		if pull, err := gh.Pull(ctx, number); err != nil || pull.Open {
			return pull.BaseBranch, err
		}
	}
	settings, err := gh.Settings(ctx)
	return settings.DefaultBranch, err
}

// repoFor returns the work repo that a ticket is about, or else what to ask on it.
func (p *post) repoFor(ticket tracker.Ticket) (repo, question string) {
	var all, named []string
	label := repoLabel.Value(ticket.Labels)
	for _, r := range p.fleet.Files.Work.Repos {
		_, short, _ := strings.Cut(r.Name, "/")
		if strings.EqualFold(r.Name, p.fleetRepo) && len(p.fleet.Files.Work.Repos) > 1 {
			continue
		}
		if all = append(all, r.Name); tracker.Has([]string{r.Name, short}, label) || label == "" && p.hasIssuesIn(r.Name) {
			named = append(named, r.Name)
		}
	}
	switch {
	case len(named) == 1:
		return named[0], ""
	case len(all) == 1 && label == "":
		return all[0], ""
	}
	choices := words.Some(all, 20, func(name string) string { return markdown.Code(string(repoLabel) + name) })
	return "", fmt.Sprintf("Which repo is this for? Give the ticket one of these labels, and then reply here: %s.", choices)
}

// hasIssuesIn reports whether the tickets are a repo's issues.
func (p *post) hasIssuesIn(repo string) bool {
	tasks := p.rules.Tasks
	return tasks.System == fleet.GitHub && (strings.EqualFold(tasks.Repo, repo) || tasks.Repo == "" && strings.EqualFold(p.fleetRepo, repo))
}

var notInBranch = regexp.MustCompile(`[^a-z0-9]+`)

// branchFor leaves out the title, which may be private. Its random end makes the branch nobody else's.
func branchFor(key string) string {
	name := notInBranch.ReplaceAllString(strings.ToLower(key), "-")
	return "clawup/" + strings.TrimLeft(strings.Trim(name[:min(len(name), 60)], "-")+"-", "-") + strings.ToLower(rand.Text()[:8])
}

// workRepo fails with a fault if the agent cannot build in the repo, so that no model is paid for work that could not be published.
func (p *post) workRepo(ctx context.Context, name string) (fleet.WorkRepo, *github.Client, error) {
	work, listed := p.fleet.Files.Work.Repo(name)
	switch {
	case !listed:
		return work, nil, fault(name + " is no longer under `work.repos`.")
	case strings.EqualFold(name, p.fleetRepo) || strings.EqualFold(name, p.fleet.Repo()): // a folder's fleet has only the latter
		return work, nil, fault(name + " is the fleet repo, where a merge deploys, so no agent's commit is pushed to it. List another under `work.repos`.")
	case !p.agent.HasShell():
		return work, nil, fault(p.agent.Name + " has no shell, and so cannot work on a repo. Give it `allow: [shell, files]`.")
	case p.runs.Local(p.agent.Name) && len(work.Setup)+len(work.Checks) > 0:
		return work, nil, fault("The checks cannot run, because " + run.ErrLocal.Error() + ", or remove `work.setup` and `work.checks`.")
	}
	gh, err := p.flow.WorkRepo(ctx, p.fleetRepo, name)
	if errors.Is(err, tracker.ErrRefused) { // there is no token
		err = fault(markdown.Line(err.Error()))
	}
	return work, gh, err
}

// resolving reports whether the resolver is at work on a pull request. A rebase would make it start again.
func (p *post) resolving(ctx context.Context, repo string, pull int) (bool, error) {
	resolver := p.fleet.Files.Resolver(p.agent.Name)
	if pull == 0 || resolver == nil {
		return false, nil
	}
	runs, err := p.runs.List(ctx, flow.PullSubject(repo, pull), resolver.Name)
	return slices.ContainsFunc(runs, func(i run.Info) bool { return i.State == run.Active && strings.HasPrefix(i.ID, flow.ResolverRun) }), err
}

// concluded is nil while the item has no pull request, or an open one.
func (p *post) concluded(ctx context.Context, it *queue.Item) (queue.Event, error) {
	if it.Pull() == 0 {
		return nil, nil
	}
	gh, err := p.flow.WorkRepo(ctx, p.fleetRepo, it.Build.Repo)
	if err != nil {
		return nil, err
	}
	pull, err := gh.Pull(ctx, it.Pull())
	if err != nil || pull.Open {
		return nil, err
	}
	return queue.Concluded{Merged: pull.MergedAs != ""}, nil
}

// fault ends a round. It is fit to publish.
type fault string

func (f fault) Error() string { return string(f) }

// buildFault puts into words an error that no repeat of the step would mend.
func buildFault(err error) (string, bool) {
	if f, ok := errors.AsType[fault](err); ok {
		return string(f), true
	} else if task, ok := errors.AsType[*run.TaskError](err); ok {
		return task.Why(), true
	} else if refused, ok := errors.AsType[*run.RefusedError](err); ok {
		return "The push was refused: " + markdown.Line(markdown.Cut(refused.Reason, 500)) + ".", true
	}
	for _, known := range []error{run.ErrMoved, run.ErrGone, run.ErrFinished, run.ErrLocal, github.ErrReadOnly, github.ErrNoActionPR, github.ErrNotEntitled} {
		if errors.Is(err, known) {
			return "The run cannot go on, because " + known.Error() + ".", true
		}
	}
	if !github.IsRateLimit(err) && github.IsRefusal(err) {
		return "GitHub refused a call. Check that clawup can write to the work repo's contents and pull requests.", true
	}
	return "", false
}
