package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/clawhub"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/problem"
)

func newLock() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lock",
		Short: "Pin remote identities and ClawHub skills in clawup.lock",
		Long: `Pin each remote identity to a commit and each ClawHub skill to a version, in clawup.lock.

A pin that exists stays where it is, and one that nothing uses is dropped.`,
		Example: "  clawup lock\n  clawup lock --update\n  clawup lock --check   # in CI",
		Args:    cobra.NoArgs,
	}
	update := cmd.Flags().Bool("update", false, "move every pin to what its source holds now")
	check := cmd.Flags().Bool("check", false, "write nothing, and fail if the file would change")
	format := addFormat(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		done := busy(cmd, "Asking the sources")
		lock, problems := fleet.Relock(cmd.Context(), r.tree, clawhub.New(os.Getenv), *update)
		done()
		if err := report(cmd, problems.Only(problem.Error)); err != nil {
			return err
		}
		if format.value == "json" {
			if err := writeJSON(cmd.OutOrStdout(), map[string][]string{"changes": append([]string{}, lock.Changes...)}); err != nil {
				return err
			}
		} else {
			for _, change := range lock.Changes {
				fmt.Fprintln(cmd.OutOrStdout(), markdown.Line(change))
			}
		}
		switch {
		case len(lock.Changes) == 0:
			cmd.PrintErrln("No pin needs to change.")
			return nil
		case *check:
			return fmt.Errorf("%s is out of date; run this command without --check, and commit the file", fleet.LockName)
		}
		if err := maybe.WriteFile(filepath.Join(r.dir, fleet.LockName), lock.Data, 0o644); err != nil {
			return err
		}
		cmd.PrintErrf("Wrote %s. Commit it.\n", fleet.LockName)
		return nil
	}
	return cmd
}
