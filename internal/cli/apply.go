package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/source"
	"github.com/clawup/clawup/internal/words"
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
	cmd.RunE = withRepoAndFleet(func(cmd *cobra.Command, r *repo, f *controller.Fleet, run reconcile.Run) error {
		_ = report(cmd, f.Warnings) // an open fleet has no errors
		result, err := applyAsking(cmd, run, r.recordedApply(f))
		return writeReport(cmd, format.value, result, err)
	})
	return cmd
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

// withFleet opens the working tree's fleet for a command that acts on its hosts.
func withFleet(act func(*cobra.Command, *controller.Fleet, reconcile.Run) error) func(*cobra.Command, []string) error {
	return withRepoAndFleet(func(cmd *cobra.Command, _ *repo, f *controller.Fleet, run reconcile.Run) error {
		return act(cmd, f, run)
	})
}

func withRepoAndFleet(act func(*cobra.Command, *repo, *controller.Fleet, reconcile.Run) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		r, f, err := openRepoAndFleet(cmd)
		if err != nil {
			return err
		}
		run, err := r.describeRun(f.Files)
		if err != nil {
			return err
		}
		var asking sync.Mutex
		run.Progress = progress(cmd.ErrOrStderr())
		run.ApproveHook = func(host, name, script string) (bool, error) {
			asking.Lock()
			defer asking.Unlock()
			return confirm(cmd, fmt.Sprintf("%s wants to run the %s hook on this computer, with your rights:\n\n%s\n\nRun it?", host, name, script)), nil
		}
		return act(cmd, r, f, run)
	}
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

// writeReport prints how work on the hosts ended, and returns the command's error.
func writeReport(cmd *cobra.Command, format string, result reconcile.Report, err error) error {
	if err != nil && len(result.Hosts) == 0 {
		return err
	}
	writeFailures(cmd.ErrOrStderr(), result)
	if format == "json" {
		err = errors.Join(err, writeJSON(cmd.OutOrStdout(), result))
	} else {
		writeOutcome(painted(cmd.OutOrStdout(), outcomeColours), result)
	}
	if err == nil && result.Failed() {
		return errReported
	}
	return err
}

// describeRun tells the hosts which commit they get, and whether the working tree differs from it.
func (r *repo) describeRun(f *fleet.Fleet) (run reconcile.Run, err error) {
	run.WorkingTree = true
	if r.git == nil {
		return run, nil
	}
	if run.Commit, err = r.git.Head(); errors.Is(err, source.ErrUnknownRevision) {
		return run, nil
	} else if err != nil {
		return run, err
	}
	run.WorkingTree, err = r.git.Dirty(f.Paths()...)
	return run, err
}

// progress prints a line for each step, which reads as well in a log as on a terminal.
func progress(w io.Writer) func(reconcile.HostReport) {
	start, w := time.Now(), painted(w, outcomeColours)
	return func(h reconcile.HostReport) {
		state := string(h.Outcome)
		if h.Outcome == reconcile.Working {
			state = h.Step
		}
		if h.Outcome != reconcile.Unchanged && state != "" {
			fmt.Fprintf(w, "%6.1fs  %s: %s\n", time.Since(start).Seconds(), h.Host, markdown.Line(state))
		}
	}
}

func writeOutcome(w io.Writer, result reconcile.Report) {
	unchanged := 0
	for _, h := range result.Hosts {
		if h.Outcome == reconcile.Unchanged {
			unchanged += len(h.Agents)
			continue
		}
		outcome := string(h.Outcome)
		if h.Restarted && h.Outcome == reconcile.Updated {
			outcome += ", with a restart"
		}
		if h.MovedFrom != nil && h.Failure == nil {
			outcome = "running, with the memory from " + strings.Join(h.MovedFrom, " and ")
		}
		if h.Outcome == reconcile.Retired {
			fmt.Fprintf(w, "%s: retired, and its volume kept (it ran %s)\n", h.Host, listOrDash(h.Agents))
			continue
		}
		fmt.Fprintf(w, "%s: %s\n", listOrDash(h.Agents), outcome)
		for _, edit := range h.Edits {
			fmt.Fprintln(w, " ", describeSaved(edit))
		}
	}
	if unchanged > 0 {
		fmt.Fprintf(w, "%s unchanged\n", words.Count(unchanged, "agent"))
	}
}

func describeSaved(edit reconcile.SavedEdit) string {
	return markdown.Line(fmt.Sprintf("%s had edited %s; its version is saved as %s", edit.Agent, edit.Path, edit.SavedAs))
}

func writeFailures(w io.Writer, result reconcile.Report) {
	for _, h := range result.Hosts {
		if f := h.Failure; f != nil {
			text := fmt.Sprintf("\n%s: %s\n  What failed: %s\n  Running now: %s\n  What to do:  %s\n", h.Host, h.Outcome, f.What, f.Running, f.Next)
			for line := range strings.Lines(strings.TrimSpace(f.Detail)) {
				text += "    " + line
			}
			fmt.Fprintln(painted(w, outcomeColours), markdown.Printable(text))
		}
	}
}
