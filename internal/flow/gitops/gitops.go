// Package gitops turns pull requests into plans and pushes into applies, and tells GitHub how they went.
// It keeps its state on GitHub, so it needs a client and no database.
package gitops

import (
	"context"
	"log/slog"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/plan"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/source"
)

// The names of the check runs, and the kinds of comment.
const (
	PlanCheck  = "clawup/plan"
	ApplyCheck = "clawup/apply"

	planComment  = "plan"
	applyComment = "apply"
)

// Config is what a Flow needs.
type Config struct {
	CacheDir   string
	Controller controller.Config
	Log        *slog.Logger
	// InWorkflow says that the controller is a step of a workflow, and not the App.
	InWorkflow bool
	// Claim, if set, is asked before a repo deploys the fleet with this id. If it says no, another repo deploys that fleet.
	Claim func(ctx context.Context, fleetID, repo string) (bool, error)
	// Planned, if set, hears of each plan before GitHub does.
	Planned func(Result)
	// Applied, if set, hears of each apply that has ended.
	Applied func(ctx context.Context, repo string, applied controller.Applied)
	// Live, if set, returns at once the hosts that had a fault or an edit when they were last looked at.
	Live func(repo string) []reconcile.HostStatus
	// Pages may be nil.
	Pages Pages
}

// Flow does the jobs. Keep one: it caches. A job that returns an error should be run again later.
type Flow struct {
	Config
	cache       *source.Cache
	planner     plan.Planner
	turns       turns
	shareable   sync.Map // by [2]string{fleet repo, identity repo}: until when the readers need no new comparison
	running     sync.Map // by repo: the *running fleet of its tip
	logins      sync.Map // by the hash of a token
	askingLogin singleflight.Group
	unreported  sync.Map // by repo: the attempt whose outcome GitHub has not been shown
}

// New returns a Flow.
func New(config Config) *Flow {
	f := &Flow{Config: config, cache: source.NewCache(config.CacheDir, source.CacheOptions{})}
	f.Controller.Identities = &f.planner.Cache
	return f
}

// Clone is the cached copy of the repo.
func (f *Flow) Clone(gh *github.Client) (*source.Repo, error) {
	return f.cache.Repo(gh.CloneURL(gh.Repo()), gh.Token)
}

func short(commit string) string { return commit[:min(len(commit), 7)] }
