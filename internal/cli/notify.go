package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/daemon"
	"github.com/clawup/clawup/internal/notify"
)

// mention does not match within an email address or a URL.
var mention = regexp.MustCompile(`(?:^|[^\w@/.+-])@(\w+(?:-+\w+)*)`)

// audience is who gets a message.
type audience struct {
	Agents []string `json:"agents"`
	Owner  bool     `json:"owner"`
}

func newNotify() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "notify MESSAGE",
		Short: "Wake the agents that a message names, or tell the owner",
		Long: `Wake each agent that the message names with @, and give it the message in its main session.

@all is every enabled agent. With @owner, or with no name, the message goes to the fleet's Slack or Telegram.
If a name is unknown, nothing is sent.`,
		Example: "  clawup notify \"@writer draft ready\"\n  clawup notify \"@all the launch moves to Friday\"",
	}
	format := addFormat(cmd, "text", "json")
	cmd.RunE = withSite(func(cmd *cobra.Command, args []string, site daemon.Site, _ daemon.Home) error {
		ctx, message := cmd.Context(), strings.TrimSpace(strings.Join(args, " "))
		wanted, err := audienceOf(site, message)
		if err != nil {
			return err
		}
		reached := audience{Agents: []string{}}
		for _, agent := range wanted.Agents {
			err = errors.Join(err, visiting(ctx, site, agent, func(v *controller.Visit) error {
				if err := v.Tell(ctx, "A message from your owner:\n\n"+message); err != nil {
					return err
				}
				reached.Agents = append(reached.Agents, agent)
				return nil
			}))
		}
		if wanted.Owner {
			unsent := site.TellOwner(ctx, message)
			reached.Owner, err = unsent == nil, errors.Join(err, unsent)
		}
		if format.value == "json" {
			return errors.Join(masked(site, err), writeJSON(cmd.OutOrStdout(), reached))
		}
		if len(reached.Agents) > 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "Woke %s.\n", strings.Join(reached.Agents, ", "))
		}
		if reached.Owner {
			fmt.Fprintln(cmd.OutOrStdout(), "Told the owner.")
		}
		return masked(site, err)
	})
	return cmd
}

func audienceOf(site daemon.Site, message string) (to audience, err error) {
	if message == "" {
		return to, errors.New(`give a message, as in: clawup notify "@writer draft ready"`)
	}
	names := mention.FindAllStringSubmatch(strings.ToLower(message), -1)
	to.Owner = names == nil
	for _, name := range names {
		agent, unknown := enabledAgent(site, name[1])
		switch {
		case unknown == nil:
			to.Agents = append(to.Agents, agent.Name)
		case name[1] == "owner":
			to.Owner = true
		case name[1] == "all":
			for _, agent := range site.Files.AllAgents() {
				if agent.Enabled {
					to.Agents = append(to.Agents, agent.Name)
				}
			}
		default:
			err = errors.Join(err, unknown)
		}
	}
	if to.Owner && notify.Target(site.Files.Notify) == (notify.Target{}) {
		err = errors.Join(err, errors.New("the message is for the owner, and the manifest names no Slack channel or Telegram chat: add notify to it, or name an agent with @"))
	} else if err == nil && !to.Owner && to.Agents == nil {
		err = errors.New("the fleet has no enabled agent")
	}
	slices.Sort(to.Agents)
	to.Agents = slices.Compact(to.Agents)
	return to, err
}
