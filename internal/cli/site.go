package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/cloud/local"
	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/daemon"
	"github.com/clawup/clawup/internal/fleet"
)

// pollersDir has a folder for each fleet, by its id. It lies beside the local hosts.
func pollersDir() (string, error) {
	hosts, err := local.DefaultDir()
	return filepath.Join(filepath.Dir(hosts), "pollers"), err
}

func pollerOf(fleetID string) (daemon.Home, error) {
	dir, err := pollersDir()
	return daemon.Home(filepath.Join(dir, fleetID)), err
}

// site gives an open fleet its place on this computer.
func (r *repo) site(f *controller.Fleet) daemon.Site {
	site := daemon.Site{Fleet: f, Dir: r.dir, Top: r.top(), Git: r.git}
	if r.git != nil {
		site.CheckedOut = r.git.CheckedOut()
	}
	site.Cache, _ = gitCache() // only tickets in another repo need it
	return site
}

// withSite opens the working tree's fleet for a command that talks to its agents or its poller.
func withSite(act func(*cobra.Command, []string, daemon.Site, daemon.Home) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		r, f, err := openRepoAndFleet(cmd)
		if err != nil {
			return err
		}
		poller, err := pollerOf(f.ID)
		if err != nil {
			return err
		}
		return act(cmd, args, r.site(f), poller)
	}
}

// oneAgent checks the arguments of a command that takes an agent's name.
func oneAgent(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one agent, as in `%s writer`; `clawup status` lists them", cmd.CommandPath())
	}
	return nil
}

func enabledAgent(site daemon.Site, name string) (*fleet.Agent, error) {
	agent, err := site.Agent(name)
	if err == nil && !agent.Enabled {
		err = fmt.Errorf("%s is disabled: run `clawup enable %[1]s` first", agent.Name)
	}
	return agent, err
}

func visiting(ctx context.Context, site daemon.Site, agent string, act func(*controller.Visit) error) error {
	visit, err := site.Visit(ctx, agent)
	if err != nil {
		return err
	}
	defer visit.Close()
	return act(visit)
}

// warnings is the log of a flow that runs inside a command.
func warnings(cmd *cobra.Command, site daemon.Site) *slog.Logger {
	redact := site.Redactor()
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{
		Level:       slog.LevelWarn,
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr { return slog.String(a.Key, redact(a.Value.String())) },
	}))
}

// masked keeps the fleet's secrets out of an error.
func masked(site daemon.Site, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return errors.New(site.Redactor()(err.Error()))
}
