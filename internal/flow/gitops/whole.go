package gitops

import (
	"context"
	"fmt"
	"strings"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/plan"
	"github.com/clawup/clawup/internal/reconcile"
)

// Pages show what GitHub has no room for, and what changes faster than GitHub lets it be written.
type Pages interface {
	// PlanAddress is where KeepPlan will show the plan of a commit. It is empty if there is no such place.
	PlanAddress(repo, commit string) string
	KeepPlan(ctx context.Context, repo, commit string, p *plan.Plan) error
	// Deploying follows an apply. hear does not block, and end must be called.
	Deploying(repo, commit string) (hear func(reconcile.HostReport), end func(controller.Applied))
}

func (f *Flow) planAddress(repo, commit string) string {
	if f.Pages == nil {
		return ""
	}
	return f.Pages.PlanAddress(repo, commit)
}

// keepWhole is for after the comment, which should not wait for it.
func (f *Flow) keepWhole(ctx context.Context, repo, commit string, v verdict) error {
	if address := f.planAddress(repo, commit); address == "" || v.plan == nil || !strings.Contains(v.text, address) {
		return nil
	}
	if err := f.Pages.KeepPlan(ctx, repo, commit, v.plan); err != nil {
		return fmt.Errorf("keeping the whole plan: %w", err)
	}
	return nil
}

// showLive has the pages hear of a run too.
func (f *Flow) showLive(repo string, run *reconcile.Run) (end func(controller.Applied)) {
	if f.Pages == nil {
		return func(controller.Applied) {}
	}
	hear, end := f.Pages.Deploying(repo, run.Commit)
	others := run.Progress
	run.Progress = func(h reconcile.HostReport) {
		others(h)
		hear(h)
	}
	return end
}
