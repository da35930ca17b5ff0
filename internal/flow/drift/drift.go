// Package drift looks after a fleet between its applies: it sweeps and mends it, takes backups, and alerts its owner.
package drift

import (
	"context"
	"log/slog"
	"sync"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/secret"
)

// Config is what a Flow needs.
type Config struct {
	Client func(ctx context.Context, repo string) (*github.Client, error)
	// Open opens the fleet at the tip of the deployed branch.
	Open func(ctx context.Context, gh *github.Client) (*controller.Fleet, reconcile.Run, error)
	// OpenRunning opens the newest fleet that loads, whose agents go on while the tip has errors.
	OpenRunning func(ctx context.Context, repo string) (*controller.Fleet, error)
	// Update changes what is remembered of a repo, in one transaction.
	Update   func(ctx context.Context, repo string, change func(state string) (string, error)) error
	Getenv   func(string) string // has the chat tokens
	Redactor secret.Redactor
	Backups  Backups
	Log      *slog.Logger
	// Wake takes up the work on a pull request, which has waited for an agent's budget.
	Wake func(ctx context.Context, repo string, pull flow.Pull) error
	// Swept, if set, hears what each sweep found, and what it repaired after that.
	Swept func(reconcile.Status, reconcile.Report)
}

// Flow does the jobs. The caller runs a repo's sweeps, backups and applies one at a time, and its alerts one at a time.
type Flow struct {
	Config
	live sync.Map // by repo: what Live returns
}

// The jobs are stored as JSON, so their kinds and keys must not change.
type (
	// Sweep looks at a fleet, and mends what has stopped or is gone.
	Sweep struct {
		Repo string `json:"repo"`
	}
	// Backup takes one, if it is due.
	Backup struct {
		Repo string `json:"repo"`
	}
	// Alert sends all that the owner has yet to hear.
	Alert struct {
		Repo string `json:"repo"`
	}
)

// Kind names the job.
func (Sweep) Kind() string { return "sweep" }

// Kind names the job.
func (Backup) Kind() string { return "backup" }

// Kind names the job.
func (Alert) Kind() string { return "alert" }

func (f *Flow) open(ctx context.Context, repo string) (*controller.Fleet, reconcile.Run, error) {
	gh, err := f.Client(ctx, repo)
	if err != nil {
		return nil, reconcile.Run{}, err
	}
	return f.Open(ctx, gh)
}

// openNewest is for what a tip with errors must not hold up.
func (f *Flow) openNewest(ctx context.Context, repo string) (*controller.Fleet, error) {
	opened, _, err := f.open(ctx, repo)
	if controller.IsInvalid(err) {
		return f.OpenRunning(ctx, repo)
	}
	return opened, err
}
