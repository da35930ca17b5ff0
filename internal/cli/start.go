package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/daemon"
	"github.com/clawup/clawup/internal/reconcile"
)

func newStart() *cobra.Command {
	var foreground, pollOnly bool
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Deploy the agents, and keep them working in the background",
		Long: `Ask for each missing credential, deploy the working tree, and leave a poller running in the background.

The poller gives agents their tickets and the review comments on their pull requests, and starts a gateway on this computer again if it dies.
If every host is on this computer, it also applies edits to the fleet's files.
Run start again after a reboot, a change of environment variables or an upgrade of clawup.`,
		Example: "  clawup start\n  clawup start --foreground",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&foreground, "foreground", false, "poll in this terminal, and stop the local agents at Ctrl-C")
	cmd.Flags().Bool("yes", false, "answer yes to every question")
	cmd.Flags().BoolVar(&pollOnly, "poller", false, "be the poller that start leaves running")
	cmd.Flag("poller").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		if !pollOnly {
			if err := r.gatherCredentials(cmd); err != nil {
				return err
			} else if err := deploy(cmd, r.dir); err != nil {
				return err
			}
		}
		file, err := r.secretFile()
		if err != nil {
			return err
		}
		home, err := pollerOf(file.FleetID)
		if err != nil {
			return err
		}
		poller := &daemon.Poller{
			Home: home, Ready: localReady,
			Open: func(ctx context.Context) (daemon.Site, reconcile.Run, error) { return reopen(ctx, r.dir) },
		}
		if pollOnly {
			return poller.Run(cmd.Context())
		}
		// The poller that runs may have older credentials, or be an older clawup.
		if _, err := home.Stop(cmd.Context()); err != nil {
			return err
		}
		if foreground {
			poller.Echo = cmd.ErrOrStderr()
			if err := poller.Run(cmd.Context()); err != nil || cmd.Context().Err() == nil {
				return err
			}
			return stopFleets(context.WithoutCancel(cmd.Context()), cmd, "this fleet", file.FleetID)
		}
		return r.detachPoller(cmd, home)
	}
	return cmd
}

// detachPoller leaves a poller running, and fails if its first look at the board does.
func (r *repo) detachPoller(cmd *cobra.Command, home daemon.Home) error {
	env, err := r.pollerEnvironment(cmd.Context())
	if err != nil {
		return err
	} else if err := home.Detach(cmd.Context(), env, "-C", r.dir, "start", "--poller"); err != nil {
		return err
	}
	if problem := home.FirstLook(cmd.Context()); problem != "" {
		return fmt.Errorf("the agents run, but get no ticket yet: %s\nThe poller keeps trying, and takes in your edits. See it with `clawup status`, and end it with `clawup stop`", problem)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "The agents run in the background. See them with `clawup status`, and end them with `clawup stop`.\nThe poller's log is %s\n", home.Log())
	return err
}

// deploy opens the folder anew, for the secrets that were just typed in.
func deploy(cmd *cobra.Command, dir string) error {
	r, err := openFolder(dir)
	if err != nil {
		return err
	}
	f, err := r.apply(cmd, "text")
	if err != nil {
		return err
	}
	if len(f.Files.Testers()) > 0 && len(f.Files.Work.Repos) > 0 {
		tell(cmd, "Testers get tickets here. To have them review pull requests too, set up the App or the Action: GitHub takes check runs only from those.")
	}
	if t := f.Files.Tasks; t.InFolder() {
		folder := filepath.Join(r.top(), t.Folder)
		if tickets, _ := os.ReadDir(folder); len(tickets) == 0 { // it need not exist
			tell(cmd, "To give them work, write a file such as %s:\n  ---\n  title: What you want\n  assignee: %s\n  ---",
				filepath.Join(folder, "first.md"), cmp.Or(t.Inbox, f.Files.AllAgents()[0].Name))
		}
	}
	return nil
}

// reopen reads everything anew, for the poller. The caller closes the fleet.
func reopen(ctx context.Context, dir string) (site daemon.Site, run reconcile.Run, err error) {
	r, err := openFolder(dir)
	if err != nil {
		return site, run, err
	}
	f, err := r.openOwnFleet(ctx)
	if err != nil {
		return site, run, err
	}
	if run, err = r.describeRun(f.Files); err != nil {
		f.Close()
	}
	return r.site(f), run, err
}
