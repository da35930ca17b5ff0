package doctor

import (
	"context"
	"errors"
	"slices"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/github"
)

func (p *patient) checkInstallation(ctx context.Context, repo string) result {
	installed, err := p.app.Installation(ctx, repo)
	switch {
	case errors.Is(err, github.ErrNotInstalled):
		return fault("the App is not installed on it: check the name in CLAWUP_REPOS, and add the repo at %s", p.registration.InstallPage())
	case err != nil:
		return failed(err)
	case installed.Suspended != "":
		return suspended(installed)
	}
	gh := p.app.Client(installed.ID, repo).Reader(repo)
	return p.checkAccepted(installed).then(
		check{repo + ": branch", func(ctx context.Context) result { return p.checkBranch(ctx, gh, installed) }},
		check{repo + ": fleet", func(ctx context.Context) result {
			tree, _, err := p.flow.TipTree(ctx, gh)
			if github.IsNotFound(err) {
				return fault("%v: push the fleet to the default branch, and let the App read Contents", err)
			} else if err != nil {
				return failed(err)
			}
			board := controller.BoardAccess{GitHub: p.app.ClientFor, Cache: p.flow.Cache()}
			loaded := loadFleet(ctx, Checkout{Tree: tree, Repo: repo, Config: p.Controller, Board: board}, repo+": ")
			return loaded.then(append(loaded.next, p.workChecks(gh, tree)...)...)
		}},
	)
}

func suspended(installed github.Installation) result {
	return fault("the App is suspended on %s: lift that at %s", installed.Account.Login, installed.Page)
}

// checkAccepted leaves to checkPermissions what the App does not ask for.
func (p *patient) checkAccepted(installed github.Installation) result {
	asked := slices.DeleteFunc(github.NeedsOf(installed.Account.Type != github.Person, p.registration.Server),
		func(need github.Need) bool { return len(p.registration.Lacks(need)) > 0 })
	if status, lacks := lacking(installed.Rights, asked); status != "" {
		return say(status, "%s has not accepted %s: review the App's request at %s", installed.Account.Login, lacks, installed.Page)
	}
	if installed.Selection == "all" {
		return warn("the App can write to every repo of %s: select only the fleet's, its identities' and its work repos at %s", installed.Account.Login, installed.Page)
	}
	return ok("the App is installed, and what it asks for is accepted")
}

func (p *patient) checkBranch(ctx context.Context, gh *github.Client, installed github.Installation) result {
	settings, err := gh.Settings(ctx)
	if err != nil {
		return failed(err)
	}
	branch, page := settings.DefaultBranch, gh.Server+"/"+gh.Repo()+"/settings/branches"
	protection, err := gh.Protection(ctx, branch)
	switch {
	case github.IsNotFound(err):
		return say(Skipped, "there is no branch %s yet", branch)
	case err != nil:
		return failed(err)
	case protection.MergeQueue && !slices.Contains(installed.Events, "merge_group"):
		return fault("%s has a merge queue, which gets no plan without the Merge group event: add it at %s/permissions", branch, p.settingsPage())
	case slices.Contains(protection.Checks, gitops.ApplyCheck):
		return fault("%s requires %s, which runs only after a merge, so nothing can be merged: stop requiring it at %s", branch, gitops.ApplyCheck, page)
	case !protection.Protected:
		return warn("%s is not protected, so whoever can push deploys with no plan: require a pull request and %s at %s", branch, gitops.PlanCheck, page)
	case !slices.Contains(protection.Checks, gitops.PlanCheck):
		return warn("%s does not require %s, so a broken fleet can be merged: require that check at %s", branch, gitops.PlanCheck, page)
	}
	return ok("%s is protected, and requires %s", branch, gitops.PlanCheck)
}
