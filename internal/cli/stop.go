package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/cloud/local"
)

func newStop() *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "Stop the poller, and the agents on this computer",
		Long: `Stop the poller and the gateways on this computer, and with them all of their heartbeats.

A turn under way gets about five minutes to end. Memory, queues and schedules stay, and "clawup start" goes on from there.
Hosts on other providers keep running: pause an agent there with "clawup disable" and an apply.`,
		Example: "  clawup stop",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := openRepo(cmd)
			if err != nil {
				return err
			}
			fleets := r.polledFleets()
			if file, err := r.secretFile(); err == nil && !slices.Contains(fleets, file.FleetID) {
				fleets = append(fleets, file.FleetID)
			} else if err != nil && fleets == nil {
				return err
			}
			for _, id := range fleets {
				if err := stopFleet(cmd.Context(), cmd, id); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// polledFleets has the id of each fleet that runs from this folder, whose secrets.yaml may be broken or another's by now.
func (r *repo) polledFleets() (ids []string) {
	dir, err := pollersDir()
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(dir) // there is none before the first start
	for _, entry := range entries {
		poller, _ := pollerOf(entry.Name()) // it fails only where pollersDir does
		if state, err := poller.State(); err == nil && state.Folder == r.dir {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// stopFleet ends the poller first, since that would start the gateways again.
func stopFleet(ctx context.Context, cmd *cobra.Command, id string) error {
	poller, err := pollerOf(id)
	if err != nil {
		return err
	}
	stopped, err := poller.Stop(ctx)
	if err != nil {
		return err
	} else if stopped {
		cmd.PrintErrln("The poller has stopped.")
	}
	hosts, err := local.DefaultDir()
	if err != nil {
		return err
	}
	err = local.Stop(ctx, hosts, id, func(host string) {
		stopped = true
		cmd.PrintErrf("%s: stopping the gateway, once its turns have ended\n", host)
	})
	if err != nil {
		return err
	}
	outcome := "Nothing of this fleet was running on this computer."
	if stopped {
		outcome = "Nothing of this fleet runs on this computer now. `clawup start` goes on from here."
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), outcome)
	return err
}
