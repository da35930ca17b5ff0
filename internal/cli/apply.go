package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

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
		Long: `Make the live fleet equal to the working tree: create, update and retire hosts.

It asks nothing, so run "clawup plan" first. It needs the fleet key and HCLOUD_TOKEN,
and is safe to interrupt and to run again.`,
		Example: "  clawup plan && clawup apply",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		f, err := r.openFleet(cmd)
		if err != nil {
			return err
		}
		_ = report(cmd, f.Warnings) // an open fleet has no errors
		run, err := r.describeRun(f.Files)
		if err != nil {
			return err
		}
		run.Progress = progress(cmd.ErrOrStderr())
		result, err := f.Apply(cmd.Context(), run)
		if err != nil && len(result.Hosts) == 0 {
			return err
		}
		writeFailures(cmd.ErrOrStderr(), result)
		if format.value == "json" {
			err = errors.Join(err, writeJSON(cmd.OutOrStdout(), result))
		} else {
			writeOutcome(cmd.OutOrStdout(), result)
		}
		if err == nil && result.Failed() {
			return errReported
		}
		return err
	}
	return cmd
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
	start := time.Now()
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
			fmt.Fprintln(w, markdown.Printable(text))
		}
	}
}
