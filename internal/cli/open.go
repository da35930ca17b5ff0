package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/onboard/shell"
	"github.com/clawup/clawup/internal/tunnel"
)

func newOpen() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "open AGENT",
		Short: "Open an agent's own OpenClaw pages in your browser, through a tunnel",
		Long: `Open an agent's own OpenClaw pages in your browser, through a tunnel that lasts until Ctrl-C.

Name the agent, its role or its display name. The link that it prints signs one browser in, with full
rights over that gateway. Settings are read-only there, since the repo holds them.`,
		Example: "  clawup open eng\n  clawup open eng --port 18800 --no-browser",
		Args:    oneName,
	}
	port := cmd.Flags().Int("port", 0, "the loopback `PORT` (default: a free one)")
	noBrowser := cmd.Flags().Bool("no-browser", false, "only print the link")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return throughDoor(cmd, args[0], func(agent *fleet.Agent, door *controller.Door) error {
			ctx, end := context.WithCancelCause(cmd.Context())
			defer end(nil)
			login, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			token, err := door.Token(login)
			if err != nil {
				return fmt.Errorf("opening %s: %w", agent.Name, err)
			}
			t, err := tunnel.Listen(*port, door.DialGateway, token, "/chat?session="+url.QueryEscape("agent:"+agent.Name+":main"))
			if err != nil {
				return fmt.Errorf("%w; choose another --port", err)
			}
			link := t.Link()
			fmt.Fprintln(cmd.OutOrStdout(), link)
			cmd.PrintErrf("This link to %s works once. Enter prints another, and Ctrl-C closes the tunnel.\n", agent.Name)
			if !*noBrowser {
				if remove, err := shell.Browse(link); err == nil { // or else the link will do
					defer remove()
				}
			}
			if onTerminal() {
				go func() {
					for lines := bufio.NewScanner(cmd.InOrStdin()); lines.Scan(); {
						fmt.Fprintln(cmd.OutOrStdout(), t.Link())
					}
				}()
			}
			// A session that is asked nothing ends after an hour, and a lost one would not be noticed.
			defer every(30*time.Second, func() {
				if _, err := door.Unit(ctx); err != nil {
					end(err)
				}
			})()
			if err := t.Serve(ctx); err != nil || cmd.Context().Err() != nil {
				return err
			}
			return errors.Join(errors.New("the tunnel has closed; run the command again"), context.Cause(ctx))
		})
	}
	return cmd
}
