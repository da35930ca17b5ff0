package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/daemon"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/ticket"
)

func newResume() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [AGENT]",
		Short: "End an agent's pause and close its circuit breaker, or those of all agents",
		Long: "Close the circuit breaker that errors in a row have opened, so that the agent takes tickets again. Mend the cause first: `clawup status` shows it.\n\n" +
			"An agent that has used up its daily budget gets the same again for the rest of the day.",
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
		// The job fails too, if it needs a host that cannot be read.
		unpaused, _ := site.Runs().Resume(cmd.Context(), strings.Fields(job.Agent)...)
		tickets := site.Tickets(warnings(cmd, site))
		before, _ := tickets.Queues(cmd.Context(), "")
		if _, err := tickets.Do(cmd.Context(), job); err != nil {
			return masked(site, err)
		}
		if err := poller.Resumed(job); err != nil {
			return err
		}
		resumed := []string{}
		for _, agent := range site.Files.AllAgents() {
			if ledger := before[agent.Name]; ledger != nil && ledger.Breaker != nil && (job.Agent == "" || job.Agent == agent.Name) || slices.Contains(unpaused, agent.Name) {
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
			text = ticket.NothingToResume(site.Files)
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
		return err
	})
	return cmd
}
