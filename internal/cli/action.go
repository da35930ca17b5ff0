package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/action"
)

func newAction() *cobra.Command {
	return &cobra.Command{
		Use:   "action",
		Short: "Handle the event that started a GitHub workflow",
		Long: `Handle the event that started a GitHub workflow. The Action runs this command.

  pull_request, merge_group   plan
  push, workflow_dispatch     apply the tip of the default branch
  issue_comment               run a /clawup command
  schedule                    look for drift, repair and alert

With the input work set to tickets, it makes one pass over the agents' tickets instead.
It reads the runner's variables, and each of the Action's inputs as INPUT_<NAME>. It needs no checkout.`,
		Example: "  INPUT_TOKEN=$GITHUB_TOKEN clawup action",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := action.Run(cmd.Context(), action.Config{Environ: os.Environ(), Stdout: cmd.OutOrStdout()})
			if errors.Is(err, action.ErrFailed) {
				return errReported
			}
			return err
		},
	}
}
