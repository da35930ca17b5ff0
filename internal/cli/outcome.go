package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/words"
)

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
	var parts []reconcile.HostReport
	for _, h := range result.Hosts {
		parts = append(parts, h.ByAgent()...)
	}
	unchanged := 0
	for _, h := range parts {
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
