package cli

import (
	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/preview"
)

func newEval() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval [AGENT...]",
		Short: "Run the evals on the deployed agents and on the working tree's, side by side",
		Long: `Run the prompts in evals.yaml on agents as they are deployed, and as the working tree would make them.

With no name, it takes each agent that has evals. Nothing is deployed.
It exits 1 if the working tree's side fails an eval, or if nothing could be asked.`,
		Example: "  clawup eval\n  clawup eval agent-eng --format json",
	}
	format := addFormat(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return runPreview(cmd, format, preview.Request{Agents: args})
	}
	return cmd
}
