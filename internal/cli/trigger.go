package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/daemon"
	"github.com/clawup/clawup/internal/words"
)

// triggered is what `clawup trigger` has done.
type triggered struct {
	Agent     string               `json:"agent"`
	Heartbeat *controller.Activity `json:"heartbeat,omitempty"`
	Poller    bool                 `json:"pollerWoken"`
	Worked    int                  `json:"ticketsWorked"` // by this command, for want of a poller
}

func newTrigger() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trigger AGENT",
		Short: "Run an agent's heartbeat now",
		Long: `Run an agent's heartbeat now, and print how it ended. The poller, if it runs, looks at the tickets at once.

An agent with no checklist in HEARTBEAT.md has no heartbeat, and gets one pass over its tickets instead.`,
		Example: "  clawup trigger writer",
		Args:    oneAgent,
	}
	format := addFormat(cmd, "text", "json")
	cmd.RunE = withSite(func(cmd *cobra.Command, args []string, site daemon.Site, poller daemon.Home) error {
		ctx := cmd.Context()
		agent, err := enabledAgent(site, args[0])
		if err != nil {
			return err
		}
		done, text := triggered{Agent: agent.Name}, agent.Name+" has no heartbeat checklist, or its schedule is off. "
		if done.Poller, err = poller.Wake(); err != nil {
			return err
		}
		switch {
		case !site.NextHeartbeat(agent.Name, time.Now()).IsZero():
			err = visiting(ctx, site, agent.Name, func(v *controller.Visit) error {
				defer busy(cmd, "Running the heartbeat")()
				beat, err := v.Trigger(ctx)
				if done.Heartbeat, text = &beat, describeActivity(beat); err == nil && beat.Finding() {
					_, err = poller.Wake() // which passes it on
				}
				return err
			})
		case site.Files.Tasks.System == "":
			err = errors.New(text + "The fleet has no tickets either: add a checklist, or run `clawup config --tasks`")
		case done.Poller:
			text += "The poller is making a pass over its tickets; follow it with `clawup logs " + agent.Name + " -f`."
		default:
			// The visit fails for an agent that is not deployed, whose tickets a pass would leave out.
			if err = visiting(ctx, site, agent.Name, func(*controller.Visit) error { return nil }); err == nil {
				done.Worked, err = poller.Pass(ctx, site, agent.Name, warnings(cmd, site))
			}
			text += "One pass over its tickets found " + words.Count(done.Worked, "item") + " to work on."
		}
		if err != nil {
			return masked(site, err)
		}
		if format.value == "json" {
			err = writeJSON(cmd.OutOrStdout(), done)
		} else {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), text)
		}
		if err == nil && done.Heartbeat != nil && done.Heartbeat.Outcome == "error" {
			return errors.New("the heartbeat failed; see `clawup logs " + agent.Name + " --gateway`")
		}
		return err
	})
	return cmd
}
