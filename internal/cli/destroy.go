package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/words"
)

// destruction is the JSON form.
type destruction struct {
	reconcile.Report
	Kept    []reconcile.Leftover `json:"kept"`
	Monthly map[string]float64   `json:"monthlyCost"` // of the kept volumes, by currency
}

func newDestroy() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy",
		Short: "Retire every agent: the machines go, and the memory stays",
		Long: `Retire every agent, after you have typed the stack's name. The machines go, and the volumes with the memory stay.

No sweep rebuilds the fleet afterwards. The next apply does, with its memory, and so does the next push
that the App or the Action deploys. To stop paying for the volumes too, run "clawup purge".`,
		Example: "  clawup destroy\n  clawup destroy --confirm acme",
		Args:    cobra.NoArgs,
	}
	typed := cmd.Flags().String("confirm", "", "the stack's `NAME`, in place of the question")
	format := addFormat(cmd, "text", "json")
	cmd.RunE = withFleet(func(cmd *cobra.Command, f *controller.Fleet, run reconcile.Run) error {
		if !cmd.Flags().Changed("confirm") {
			if !onTerminal() {
				return fmt.Errorf("nothing was destroyed; to retire every agent, add --confirm %s", f.Stack())
			}
			var names []string
			for _, agent := range f.Files.AllAgents() {
				names = append(names, agent.Name)
			}
			*typed = askLine(cmd, fmt.Sprintf("This stops %s (%s) and deletes the fleet's machines. Memory is kept.\nType the stack's name, %s, to go ahead:",
				words.Count(len(names), "agent"), words.List(names, 10), f.Stack()))
		}
		if !strings.EqualFold(*typed, f.Stack()) {
			return errors.Join(cmd.Context().Err(), fmt.Errorf("nothing was destroyed: the stack's name is %s", f.Stack()))
		}
		// The poller would bring the fleet back with the next edit.
		if _, err := stopPoller(cmd.Context(), cmd, f.ID); err != nil {
			return err
		}
		report, err := f.Destroy(cmd.Context(), run)
		if err != nil || report.Failed() {
			return writeReport(cmd, format.value, report, err)
		}
		kept, err := f.Leftovers(cmd.Context())
		if err != nil {
			return fmt.Errorf("every agent is retired, but the volumes could not be listed: %w", err)
		}
		result := destruction{report, append([]reconcile.Leftover{}, kept...), map[string]float64{}}
		for _, l := range kept {
			if provider := registry.Providers[l.Provider]; provider.Currency != "" {
				result.Monthly[provider.Currency] += float64(l.SizeGB) * provider.VolumePerGB
			}
		}
		if format.value == "json" {
			return writeJSON(cmd.OutOrStdout(), result)
		}
		result.write(cmd.OutOrStdout())
		return nil
	})
	return cmd
}

func (d destruction) write(w io.Writer) {
	retired := slices.DeleteFunc(d.Hosts, func(h reconcile.HostReport) bool { return h.Outcome == reconcile.Unchanged })
	if writeOutcome(painted(w, outcomeColours), reconcile.Report{Hosts: retired}); len(retired) == 0 {
		fmt.Fprintln(w, "No agent was running.")
	}
	var costs []string
	for _, currency := range slices.Sorted(maps.Keys(d.Monthly)) {
		costs = append(costs, words.Money(d.Monthly[currency], currency))
	}
	if len(d.Kept) > 0 {
		cost := "at no cost"
		if costs != nil {
			cost = "for " + strings.Join(costs, " and ") + " a month"
		}
		fmt.Fprintf(w, "\nMemory is kept on %s, %s. `clawup purge` lists and deletes it.\n", words.Count(len(d.Kept), "volume"), cost)
	}
	fmt.Fprintln(w, "No sweep rebuilds the fleet, but `clawup apply` does, and so does the next push that the App or the Action deploys.\nTo prevent that, uninstall the App or disable the workflows.")
}
