package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/identities"
	"github.com/clawup/clawup/internal/edit"
	"github.com/clawup/clawup/internal/words"
)

func newAdd() *cobra.Command {
	var agent edit.Agent
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Add an agent with an identity of its own, or update one",
		Long: `Add an agent to the manifest, with its identity in identities/NAME.

The first words of --role, or else the name, choose the preset that the identity starts from.
For an agent that is there already, this changes what the flags name and nothing else.`,
		Example: `  clawup add fury --role "Researcher. Every claim needs a source." --personality skeptical
  clawup add fury --schedule "5,20,35,50 * * * *" --model kimi-code`,
		Args: oneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			agent.Name = args[0]
			result, err := editFleet(cmd, func(d *edit.Draft) error { return d.Add(agent) })
			if err == nil && result.Changed {
				describeAdded(cmd, result, strings.ToLower(strings.TrimSpace(agent.Name)))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&agent.Role, "role", "", "a `SENTENCE` on what the agent does, for its SOUL.md")
	flags.StringVar(&agent.Personality, "personality", "", "a `PERSONALITY`: "+strings.Join(identities.Personalities, ", "))
	flags.StringVar(&agent.Schedule, "schedule", "", "when to run its heartbeat checklist, as five `CRON` fields, or off")
	flags.StringVar(&agent.Model, "model", "", "its `MODEL`, such as claude-opus-4-5 or openai/gpt-5")
	flags.StringVar(&agent.Preset, "preset", "", "start from this `PRESET`: "+strings.Join(identities.Presets, ", "))
	flags.StringVar(&agent.Host, "host", "", "share the gateway of this `HOST`")
	return cmd
}

// describeAdded says what the agent will cost.
func describeAdded(cmd *cobra.Command, result edit.Result, name string) {
	for _, r := range result.Releases.Releases {
		for _, a := range r.Agents {
			if a.Name != name {
				continue
			}
			if r.Machine.Type != "" && len(r.Agents) == 1 {
				tell(cmd, "It has a machine of its own (%s in %s); to share one, give --host.", r.Machine.Type, r.Machine.Region)
			}
			if a.Heartbeat != "" {
				tell(cmd, "It works through its HEARTBEAT.md %s: %s a day, and each calls the model.", a.Heartbeat, words.Count(a.HeartbeatsPerDay, "wake-up"))
			}
			if a.NoChecklist {
				tell(cmd, "Its schedule wakes nothing until its identity has a HEARTBEAT.md with something to do.")
			}
			if result.Fleet.Tasks.Inbox == name {
				tell(cmd, "It gets the new tickets that nobody has.")
			}
		}
	}
}
