package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/words"
)

// driftReport is the JSON form.
type driftReport struct {
	Drift   []controller.Drift     `json:"drift"` // after the repairs
	Repairs []reconcile.HostReport `json:"repairs,omitempty"`
}

func newDrift() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drift",
		Short: "List how the live fleet differs from the working tree, and fail if it does",
		Long: `List how the live fleet differs from the working tree: hosts that are down, files that agents have edited,
and hosts that an apply would change. It fails if there are any.

With --repair it first starts what has stopped, and rebuilds each deleted machine on its volume.
It deploys no change, and leaves an agent's edit as it is.`,
		Example: "  clawup drift\n  clawup drift --repair --format json",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "text", "json")
	repair := cmd.Flags().Bool("repair", false, "mend what has stopped or is gone")
	cmd.RunE = withFleet(func(cmd *cobra.Command, f *controller.Fleet, run reconcile.Run) (err error) {
		var status reconcile.Status
		var repairs reconcile.Report
		if *repair {
			status, repairs, err = f.Repair(cmd.Context(), run)
			writeFailures(cmd.ErrOrStderr(), repairs)
		}
		if err == nil && (!*repair || len(repairs.Hosts) > 0) {
			done := busy(cmd, "Reading the hosts")
			status, err = f.Status(cmd.Context())
			done()
		}
		if err != nil {
			return err
		}
		result := driftReport{controller.DriftOf(status), repairs.Hosts}
		if format.value == "json" {
			err = writeJSON(cmd.OutOrStdout(), result)
		} else {
			result.write(cmd.OutOrStdout())
		}
		var hosts []string
		for _, d := range result.Drift {
			hosts = append(hosts, d.Host)
		}
		if hosts = slices.Compact(hosts); hosts != nil {
			err = errors.Join(err, fmt.Errorf("there is drift on %s", words.Some(hosts, 10, markdown.Line)))
		}
		return err
	})
	return cmd
}

func (r driftReport) write(w io.Writer) {
	for _, h := range r.Repairs {
		if h.Outcome == reconcile.Updated {
			fmt.Fprintf(w, "%s: repaired\n", h.Host)
		}
	}
	for _, d := range r.Drift {
		fmt.Fprintln(w, markdown.Line(d.Host+": "+d.Reason))
	}
	if len(r.Drift) == 0 {
		fmt.Fprintln(w, "No drift")
	}
}
