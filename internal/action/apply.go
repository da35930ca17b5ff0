package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
)

const howToConfirm = "\n> [!IMPORTANT]\n> Re-running this job confirms nothing. Besides a comment, a run of the workflow by hand does, unless this repo has " + workWorkflow + ": start it with `confirm` set to `%s`.\n"

func (r *run) origin() github.Origin {
	return github.Origin{Repo: r.repo, DefaultBranch: r.settings.DefaultBranch}
}

// standing reads that of a commit, or with "" that of the tip.
func (r *run) standing(ctx context.Context, commit string) (s gitops.Standing, err error) {
	err = r.retry(ctx, func() (err error) {
		if commit == "" {
			if commit, err = r.gh.Tip(ctx, r.settings.DefaultBranch); err != nil {
				return err
			}
		}
		s, err = gitops.StandingOf(ctx, r.gh, commit)
		return err
	})
	return s, err
}

// applyByHand takes a confirmation only from a person, and for an apply that has said what it waits for.
func (r *run) applyByHand(ctx context.Context) error {
	if r.confirm != "" {
		if err := r.requirePerson(ctx); err != nil {
			return err
		}
		switch tip, err := r.standing(ctx, ""); {
		case err != nil:
			return err
		case tip.Commit != r.confirm:
			return fmt.Errorf("nothing was applied, because the tip of %s is %s and not the commit in confirm: read its %s check, and confirm that",
				r.settings.DefaultBranch, tip.Commit, gitops.ApplyCheck)
		case !tip.Waits():
			return errors.New("nothing was applied, because that commit's apply waits for no confirmation: run the workflow with confirm empty")
		}
	}
	r.follow(ctx, flow.Apply{Origin: r.origin(), RerunOf: r.request, Confirms: r.confirm})
	return nil
}

// hearApply keeps a failure to alert from failing the apply.
func (r *run) hearApply(ctx context.Context, repo string, applied controller.Applied) {
	r.applied = &applied
	if err := r.drift.Applied(ctx, repo, applied); err != nil {
		r.console.say("warning", "This apply was not noted for alerts: "+explain(err).Error())
	}
}

// tellApply takes the account from the check run, which on a public repo has no host's output.
func (r *run) tellApply(ctx context.Context, jobErr error) {
	r.report.fail(jobErr)
	a := r.applied
	if a == nil && jobErr != nil {
		return
	} else if a == nil { // the tip has failed before, or waits, and nobody has asked for another try
		tip, err := r.standing(ctx, "")
		if r.report.fail(err); tip.Ended() {
			r.concludeApply(tip.Commit, tip.Title, pointer(tip.Commit, tip.Title), tip.Failed(), tip.Waits())
		}
		return
	}
	account, waits := pointer(a.Commit, a.Title), reconcile.AwaitsConfirmation(a.Report, a.Err)
	if raw := a.Err != nil && !waits; jobErr == nil && (r.settings.Private || !raw) {
		if shown, err := r.standing(ctx, a.Commit); err == nil && shown.Title == a.Title {
			account = shown.Summary
		}
	}
	if invalid, ok := errors.AsType[*controller.InvalidError](a.Err); ok {
		r.console.problems(invalid.Problems)
	}
	r.concludeApply(a.Commit, a.Title, account, a.Err != nil || a.Report.Failed(), waits)
	r.report.output("has-changes", strconv.FormatBool(slices.ContainsFunc(a.Report.Hosts, func(h reconcile.HostReport) bool {
		return h.Failure == nil && h.Outcome != reconcile.Unchanged
	})))
}

func pointer(commit, title string) string {
	return fmt.Sprintf("### %s\n\nSee the `%s` check of %s.\n", markdown.Text(title), gitops.ApplyCheck, commit)
}

func (r *run) concludeApply(commit, title, account string, failed, waits bool) {
	if waits {
		account += fmt.Sprintf(howToConfirm, commit)
	}
	r.report.conclude(commit, title, account, failed)
}
