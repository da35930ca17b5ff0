package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/backup"
	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/reconcile"
)

func newBackup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE [AGENT...]",
		Short: "Write the agents' memory to an encrypted archive",
		Long: `Write the memory of every deployed agent, or of these agents' hosts, to a new file that only the fleet key opens.

Each gateway is stopped while its host is copied, one host at a time.`,
		Example: "  clawup backup ~/fleet-monday.age",
		Args:    cobra.MinimumNArgs(1),
	}
	format := addFormat(cmd, "text", "json")
	cmd.RunE = withFleet(func(cmd *cobra.Command, f *controller.Fleet, run reconcile.Run) error {
		path := fromStart(cmd, cmd.Flags().Arg(0))
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists already, and may be the only copy of some memory: choose another name", path)
		}
		file, err := backup.NewDraft(filepath.Dir(path), ".clawup-backup-")
		if err != nil {
			return err
		}
		defer file.Discard()
		result, err := f.Backup(cmd.Context(), file, agentArguments(cmd), run.Progress)
		if err == nil && slices.ContainsFunc(result.Hosts, func(h reconcile.HostReport) bool { return h.Failure == nil }) {
			if err = file.Keep(path); err == nil {
				fmt.Fprintln(cmd.ErrOrStderr(), "Wrote", path)
			}
		}
		return writeReport(cmd, format.value, result, err)
	})
	return cmd
}

func newRestore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE [AGENT...]",
		Short: "Give agents the memory in a backup",
		Long: `Give the fleet's agents, or only these, the memory in a backup, and apply the working tree to their hosts.

A host that is gone is made anew. The memory that the backup displaces is kept on the volume, under saved/.`,
		Example: "  clawup restore ~/fleet-monday.age agent-eng",
		Args:    cobra.MinimumNArgs(1),
	}
	format := addFormat(cmd, "text", "json")
	cmd.Flags().Bool("yes", false, "do not ask")
	cmd.RunE = withFleet(func(cmd *cobra.Command, f *controller.Fleet, run reconcile.Run) error {
		file, err := os.Open(fromStart(cmd, cmd.Flags().Arg(0)))
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		restoration, err := f.PrepareRestore(file, info.Size(), agentArguments(cmd))
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
		deed := fmt.Sprintf("take the memory of %s back to %s", strings.Join(restoration.Agents, ", "), restoration.Taken.Format(time.RFC3339))
		if !confirm(cmd, "This will "+deed+". Go ahead?") {
			return fmt.Errorf("nothing was restored; to %s, add --yes", deed)
		}
		result, err := applyAsking(cmd, run, func(ctx context.Context, run reconcile.Run) (reconcile.Report, error) {
			return f.Restore(ctx, restoration, run)
		})
		return writeReport(cmd, format.value, result, err)
	})
	return cmd
}

func agentArguments(cmd *cobra.Command) (agents []string) {
	for _, name := range cmd.Flags().Args()[1:] {
		agents = append(agents, strings.ToLower(name))
	}
	return agents
}
