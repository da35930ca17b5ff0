package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/cloud/local"
)

func newStop() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop",
		Short: "Stop the poller, and the agents on this computer",
		Long: `Stop the poller and the gateways on this computer, and with them all of their heartbeats.

A turn under way gets about five minutes to end. Memory, queues and schedules stay, and "clawup start" goes on from there.
Hosts on other providers keep running: pause an agent there with "clawup disable" and an apply.`,
		Example: "  clawup stop\n  clawup stop --all",
		Args:    cobra.NoArgs,
	}
	all := cmd.Flags().Bool("all", false, "stop every fleet that start has run here, also one whose folder is gone")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *all {
			return stopFleets(cmd.Context(), cmd, "any started fleet", startedFleets()...)
		}
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		fleets := r.polledFleets()
		if file, err := r.secretFile(); err == nil && !slices.Contains(fleets, file.FleetID) {
			fleets = append(fleets, file.FleetID)
		} else if err != nil && fleets == nil {
			return fmt.Errorf("%w\nIf the fleet's folder is gone, run `clawup stop --all`", err)
		}
		return stopFleets(cmd.Context(), cmd, "this fleet", fleets...)
	}
	return cmd
}

// startedFleets has the id of each fleet that has had a poller on this computer.
func startedFleets() (ids []string) {
	dir, err := pollersDir()
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(dir) // there is none before the first start
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// polledFleets has the id of each fleet that runs from this folder, whose secrets.yaml may be broken or another's by now.
func (r *repo) polledFleets() (ids []string) {
	for _, id := range startedFleets() {
		poller, _ := pollerOf(id) // it fails only where pollersDir does
		if state, err := poller.State(); err == nil && state.Folder == r.dir {
			ids = append(ids, id)
		}
	}
	return ids
}

// stopFleets ends each poller first, since that would start the gateways again.
func stopFleets(ctx context.Context, cmd *cobra.Command, which string, ids ...string) error {
	hosts, err := local.DefaultDir()
	if err != nil {
		return err
	}
	stopped := false
	for _, id := range ids {
		was, stopErr := stopPoller(ctx, cmd, id)
		if stopped = stopped || was; stopErr == nil {
			stopErr = local.Stop(ctx, hosts, id, func(host string) {
				stopped = true
				cmd.PrintErrf("%s: stopping the gateway, once its turns have ended\n", host)
			})
		}
		err = errors.Join(err, stopErr)
	}
	if err != nil {
		return err
	}
	outcome := "Nothing of %s was running on this computer.\n"
	if stopped {
		outcome = "Nothing of %s runs on this computer now. `clawup start` goes on from here.\n"
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), outcome, which)
	return err
}

func stopPoller(ctx context.Context, cmd *cobra.Command, id string) (was bool, err error) {
	poller, err := pollerOf(id)
	if err != nil {
		return false, err
	}
	if was, err = poller.Stop(ctx); was && err == nil {
		cmd.PrintErrln("The poller has stopped.")
	}
	return was, err
}
