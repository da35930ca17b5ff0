package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/reconcile"
)

func newApply() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Make the live fleet equal to the working tree",
		Long: `Make the live fleet equal to the working tree: create, update, move and retire hosts.

Run "clawup plan" first. It asks only before it retires most of the fleet, renames the stack,
starts an agent whose newest memory is out of reach, or runs a hook on this computer.
It needs the fleet key and the providers' credentials, and is safe to interrupt and to run again.`,
		Example: "  clawup plan && clawup apply",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "text", "json")
	cmd.Flags().Bool("yes", false, "answer yes to every question")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := openRepo(cmd)
		if err == nil {
			_, err = r.apply(cmd, format.value)
		}
		return err
	}
	return cmd
}

// apply makes the live fleet equal to the working tree, and prints how that ended.
func (r *repo) apply(cmd *cobra.Command, format string) (*controller.Fleet, error) {
	f, run, err := r.openToAct(cmd)
	if err != nil {
		return nil, err
	}
	_ = report(cmd, f.Warnings) // an open fleet has no errors
	result, err := applyAsking(cmd, run, r.recordedApply(f))
	return f, writeReport(cmd, format, result, err)
}

// applyAsking applies, and once more if that waits for a confirmation and the user gives it.
func applyAsking(cmd *cobra.Command, run reconcile.Run, apply func(context.Context, reconcile.Run) (reconcile.Report, error)) (reconcile.Report, error) {
	result, err := apply(cmd.Context(), run)
	question := needsConfirmation(result, err)
	if question == "" {
		return result, err
	}
	if run.Confirmed = confirm(cmd, question+"\nGo ahead?"); !run.Confirmed {
		return result, errors.Join(err, fmt.Errorf("to confirm, run `%s --yes`", cmd.CommandPath()))
	}
	again, err := apply(cmd.Context(), run)
	return result.FollowedBy(again.Hosts), err
}

func needsConfirmation(result reconcile.Report, err error) (question string) {
	if wait, ok := errors.AsType[*reconcile.ConfirmationError](err); ok {
		return "This would " + wait.Deed + "."
	}
	for _, h := range result.Hosts {
		if h.Failure != nil && h.Failure.Confirmable {
			question += h.Host + ": " + h.Failure.What + ".\n"
		}
	}
	if question != "" {
		question += "If that memory is gone for good, the agent can start without it."
	}
	return question
}
