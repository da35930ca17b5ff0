package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/reconcile"
)

func newPurge() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "purge [AGENT|VOLUME...]",
		Short: "Delete for good the memory that no agent uses",
		Long: `Delete for good the memory of retired agents, and the old copies that moves leave behind.

With no argument it lists them. It never deletes memory that the manifest needs, except after "clawup destroy".
No other command deletes any.`,
		Example: "  clawup purge\n  clawup purge agent-old",
	}
	cmd.Flags().Bool("yes", false, "do not ask")
	format := addFormat(cmd, "text", "json")
	cmd.RunE = withFleet(func(cmd *cobra.Command, f *controller.Fleet, _ reconcile.Run) error {
		done := busy(cmd, "Reading the volumes")
		leftovers, err := f.Leftovers(cmd.Context())
		if done(); err != nil {
			return err
		}
		names := cmd.Flags().Args()
		if len(names) > 0 {
			if leftovers, err = chooseLeftovers(leftovers, names); err != nil {
				return err
			}
		}
		if format.value == "json" {
			err = writeJSON(cmd.OutOrStdout(), append([]reconcile.Leftover{}, leftovers...))
		} else {
			err = writeLeftovers(painted(cmd.OutOrStdout(), tableHead), leftovers)
		}
		if err != nil || len(names) == 0 {
			return err
		}
		if !confirm(cmd, "Delete this for good?") {
			return errors.New("nothing was deleted; to delete this for good, add --yes")
		}
		done = busy(cmd, "Deleting")
		err = f.Purge(cmd.Context(), leftovers)
		if done(); err != nil {
			return err
		}
		tell(cmd, "Deleted.")
		return nil
	})
	return cmd
}

// chooseLeftovers takes a volume by an agent's name only if all whose last memory it holds are named.
func chooseLeftovers(all []reconcile.Leftover, names []string) (chosen []reconcile.Leftover, err error) {
	matched := map[string]bool{}
	for _, l := range all {
		named := slices.DeleteFunc(append(l.Agents(), l.Volume), func(name string) bool {
			return !slices.ContainsFunc(names, func(given string) bool { return strings.EqualFold(given, name) })
		})
		if len(named) == 0 {
			continue
		}
		for _, agent := range l.Last {
			if !slices.Contains(named, agent) && !slices.Contains(named, l.Volume) {
				return nil, fmt.Errorf("the volume %s also holds the last memory of %s; name that agent too, or name the volume", l.Volume, agent)
			}
		}
		for _, name := range named {
			matched[name] = true
		}
		chosen = append(chosen, l)
	}
	for _, name := range names {
		if !matched[strings.ToLower(name)] {
			return nil, fmt.Errorf("%q has no memory that is out of use; remove the agent and apply first, or run `clawup purge` to see what there is", name)
		}
	}
	return chosen, nil
}

func writeLeftovers(w io.Writer, leftovers []reconcile.Leftover) error {
	if len(leftovers) == 0 {
		_, err := fmt.Fprintln(w, "There is nothing to purge.")
		return err
	}
	table := newTable(w)
	fmt.Fprintln(table, "VOLUME\tPROVIDER\tWHAT GOES\tLAST MEMORY OF\tOLD COPY OF")
	for _, l := range leftovers {
		what := "the agent's folders"
		if l.Whole && l.SizeGB > 0 {
			what = fmt.Sprintf("all %d GB", l.SizeGB)
		} else if l.Whole {
			what = "all of it"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", l.Volume, l.Provider, what, listOrDash(l.Last), listOrDash(l.Older))
	}
	return table.Flush()
}
