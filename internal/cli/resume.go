package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/daemon"
	"github.com/clawup/clawup/internal/flow"
)

func newResume() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resume [AGENT]",
		Short:   "Close an agent's circuit breaker, or all that are open",
		Long:    "Close the circuit breaker that errors in a row have opened, so that the agent takes tickets again. Mend the cause first: `clawup status` shows it.",
		Example: "  clawup resume\n  clawup resume eng",
		Args:    cobra.MaximumNArgs(1),
	}
	format := addFormat(cmd, "text", "json")
	cmd.RunE = withSite(func(cmd *cobra.Command, args []string, site daemon.Site, poller daemon.Home) error {
		var job flow.Resume
		if len(args) > 0 {
			agent, err := site.Agent(args[0])
			if err != nil {
				return err
			}
			job.Agent = agent.Name
		}
		if site.Files.Tasks.System == "" {
			return controller.ErrNoBoard
		}
		tickets := site.Tickets(warnings(cmd, site))
		before, _ := tickets.Queues(cmd.Context(), "") // the job fails too, if it needs a host that cannot be read
		if _, err := tickets.Do(cmd.Context(), job); err != nil {
			return masked(site, err)
		}
		if err := poller.Resumed(job); err != nil {
			return err
		}
		resumed := []string{}
		for _, agent := range site.Files.AllAgents() {
			if ledger := before[agent.Name]; ledger != nil && ledger.Breaker != nil && (job.Agent == "" || job.Agent == agent.Name) {
				resumed = append(resumed, agent.Name)
			}
		}
		if format.value == "json" {
			return writeJSON(cmd.OutOrStdout(), struct {
				Resumed []string `json:"resumed"`
			}{resumed})
		}
		text := "Resumed " + listOrDash(resumed) + "."
		if len(resumed) == 0 {
			text = "No circuit breaker was open."
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
		return err
	})
	return cmd
}
