package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/github"
)

// workChecks has one for each work repo of a fleet, and for the repo that holds its tickets.
func (p *patient) workChecks(gh *github.Client, tree fleet.Tree) (checks []check) {
	names, _ := fleet.WorkRepos(tree.FS)
	if board := fleet.TaskRepo(tree.FS); board != "" && !slices.ContainsFunc(names, sameRepo(board)) {
		names = append(names, board)
	}
	for _, name := range names {
		checks = append(checks, check{gh.Repo() + ": work on " + name, func(ctx context.Context) result { return p.checkWork(ctx, gh, name) }})
	}
	return checks
}

func sameRepo(repo string) func(string) bool {
	return func(name string) bool { return strings.EqualFold(name, repo) }
}

func (p *patient) checkWork(ctx context.Context, gh *github.Client, repo string) result {
	isRepo := sameRepo(repo)
	if isRepo(gh.Repo()) {
		return ok("it is the fleet repo")
	} else if slices.ContainsFunc(p.Repos, isRepo) {
		return fault("it is in CLAWUP_REPOS, so only its own fleet can work on it: take it out of work.repos and tasks.repo")
	}
	installed, err := p.app.Installation(ctx, repo)
	switch {
	case errors.Is(err, github.ErrNotInstalled):
		return fault("the App is not installed on it: check the name under work.repos or tasks.repo, and add the repo at %s", p.registration.InstallPage())
	case err != nil:
		return failed(err)
	case installed.Suspended != "":
		return suspended(installed)
	}
	if err := gh.MayWorkOn(ctx, p.app.Client(installed.ID, repo).Reader(repo)); err != nil {
		return failed(err)
	}
	return p.checkAccepted(installed)
}
