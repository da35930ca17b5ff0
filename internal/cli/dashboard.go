package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/dashboard"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/store"
)

func newDashboard() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Show the fleet in a browser",
		Long: `Serve the dashboard of the working tree's fleet on loopback, until you press Ctrl-C.

It prints a link that lets one browser in. The dashboard changes nothing, and reads the hosts
only while a page is open. For the App's dashboard, see "clawup dashboard link".`,
		Example: "  clawup dashboard\n  clawup dashboard --port 8088",
		Args:    cobra.NoArgs,
	}
	port := cmd.Flags().Int("port", 0, "the loopback `PORT` (default: a free one)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return serveDashboard(cmd, *port) }
	cmd.AddCommand(newDashboardLink())
	return cmd
}

// localDashboard is what `clawup dashboard` and `clawup apply` share: the records of a fleet, in the user's cache.
func (r *repo) localDashboard(f *controller.Fleet) (dashboard.Config, error) {
	cache, err := os.UserCacheDir()
	config := dashboard.Config{
		Fleets:  []string{cmp.Or(r.githubName(), "local/"+f.Files.StackName)},
		Records: store.Folder(filepath.Join(cache, "clawup", "dashboard", f.ID)),
		Log:     slog.New(slog.DiscardHandler),
	}
	if r.githubName() != "" {
		config.GitHub = githubServer()
	}
	return config, err
}

func serveDashboard(cmd *cobra.Command, port int) error {
	r, err := openRepo(cmd)
	if err != nil {
		return err
	}
	first, err := r.openOwnFleet(cmd.Context())
	if err != nil {
		return err
	}
	config, err := r.localDashboard(first)
	config.Log = warnings(cmd, r.site(first))
	if first.Close(); err != nil {
		return err
	}
	// Each look opens the folder anew, since its files may have been edited.
	config.Open = func(ctx context.Context, _ string) (*controller.Fleet, error) {
		now, err := openFolder(r.dir)
		if err != nil {
			return nil, err
		}
		return now.openOwnFleet(ctx)
	}
	config.Queues = func(ctx context.Context, fleet string) (map[string]*queue.Ledger, error) {
		f, err := config.Open(ctx, fleet)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		return r.site(f).Tickets(config.Log).Queues(ctx, "")
	}
	return dashboard.ServeLocal(cmd.Context(), config, port, func(link string) {
		cmd.PrintErrf("Open this link within %.0f minutes. It works once. Press Ctrl-C to stop the dashboard.\n", dashboard.LinkLife.Minutes())
		fmt.Fprintln(cmd.OutOrStdout(), link)
	})
}

// recordedApply is Apply, with its progress where `clawup dashboard` finds it. A record that cannot be kept fails no apply.
func (r *repo) recordedApply(f *controller.Fleet) func(context.Context, reconcile.Run) (reconcile.Report, error) {
	return func(ctx context.Context, run reconcile.Run) (reconcile.Report, error) {
		config, err := r.localDashboard(f)
		if err != nil {
			return f.Apply(ctx, run)
		}
		commit, progress := run.Commit, run.Progress
		if run.WorkingTree {
			commit = ""
		}
		hear, end := dashboard.New(config).Deploying(config.Fleets[0], commit)
		run.Progress = func(h reconcile.HostReport) {
			progress(h)
			hear(h)
		}
		report, err := f.Apply(ctx, run)
		end(controller.Applied{Report: report, Err: err})
		return report, err
	}
}

func newDashboardLink() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "link URL",
		Short: "Print a one-time link to the App's dashboard",
		Long: `Print a link that lets one browser see this fleet on the dashboard of the App at URL, for 12 hours.

The link is signed with the fleet key, and works once, within 10 minutes. Nothing is called.`,
		Example: "  clawup dashboard link https://clawup.example.com",
	}
	name := cmd.Flags().String("repo", "", "the fleet repo, as `OWNER/NAME` (default: this repo's origin)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("give the App's address, as in `clawup dashboard link https://clawup.example.com`")
		}
		root, ok := dashboard.Root(args[0])
		if !ok {
			return errors.New("that is not an address: write it as https://clawup.example.com")
		}
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		config, err := r.credentials()
		fleet := cmp.Or(*name, r.githubName())
		switch {
		case err != nil:
			return err
		case config.Key == nil:
			return fmt.Errorf("a link is signed with the fleet key: run this in the fleet repo, or set %s", secret.KeyVariable)
		case !github.IsRepoName(fleet):
			return errors.New("name the fleet repo with --repo OWNER/NAME")
		}
		if file, err := r.secretFile(); err == nil { // the App takes no other of several keys
			config.Key = cmp.Or(config.Key.Only(file.Recipient), config.Key)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), dashboard.Link(root, config.Key, fleet, time.Now()))
		return err
	}
	return cmd
}
