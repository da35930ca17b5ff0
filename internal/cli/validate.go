package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/words"
)

func newValidate() *cobra.Command {
	return &cobra.Command{
		Use:     "validate",
		Short:   "Report every problem in the fleet's files; this needs no credentials",
		Example: "  clawup validate -C ~/fleet",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := openRepo(cmd)
			if err != nil {
				return err
			}
			_, set, problems := release.Load(cmd.Context(), r.tree, nil)
			if err := report(cmd, problems); err != nil {
				return err
			}
			agents := 0
			for _, r := range set.Releases {
				agents += len(r.Agents)
			}
			summary := fmt.Sprintf("The fleet is valid: %s on %s", words.Count(agents, "agent"), words.Count(len(set.Releases), "host"))
			if len(problems) > 0 {
				summary += ", with " + words.Count(len(problems), "warning")
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), summary+".")
			return err
		},
	}
}
