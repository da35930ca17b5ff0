package doctor

import (
	"context"
	"errors"
	"strings"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/words"
)

// Checkout is a fleet repo on this computer, with the command line's credentials.
type Checkout struct {
	Tree      fleet.Tree
	Repo      string // owner/name, or empty if it is not on GitHub
	Config    controller.Config
	ConfigErr error // from reading Config
	Board     controller.BoardAccess
}

// Fleet checks what an apply of a checkout needs.
func Fleet(ctx context.Context, c Checkout) Report {
	if c.ConfigErr != nil {
		return run(ctx, secret.Redactor{}, faults("variables", c.ConfigErr))
	}
	return run(ctx, c.Config.Redactor(), []check{{"fleet", func(ctx context.Context) result { return loadFleet(ctx, c, "") }}})
}

// loadFleet leads to a check of each credential that the fleet uses, named with the prefix.
func loadFleet(ctx context.Context, c Checkout, prefix string) result {
	files, releases, problems := release.Load(ctx, c.Tree, nil)
	if errs := problems.Only(problem.Error); len(errs) > 0 {
		return fault("%s, which `clawup validate` lists, first %s", words.Count(len(errs), "error"), errs[0])
	}
	var next []check
	probes := c.Config.Probes(files, releases, c.Repo)
	if files.Tasks.System != "" {
		probes = append(probes, c.Config.BoardProbe(files, c.Repo, c.Board))
	}
	for _, probe := range probes {
		next = append(next, check{prefix + probe.Name, func(ctx context.Context) result {
			switch found, err := probe.Run(ctx); {
			case errors.Is(err, controller.ErrNeedsKey), errors.Is(err, controller.ErrNoAlerts), errors.Is(err, controller.ErrNoGitHub):
				return say(Skipped, "%v", err)
			case err != nil:
				return fault("%s", strings.TrimPrefix(err.Error(), probe.Name+": "))
			default:
				return ok("%s", found)
			}
		}})
	}
	return ok("%s on %s", words.Count(len(files.AllAgents()), "agent"), words.Count(len(files.Hosts), "host")).then(next...)
}
