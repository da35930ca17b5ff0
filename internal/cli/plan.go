package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/plan"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/source"
)

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what the working tree would change",
		Long: `Show what the working tree would change.

With --base it compares with that commit, and needs no credentials.
Without, it compares with what the hosts hold now.`,
		Example: "  clawup plan --base origin/main\n  clawup plan --format json",
		Args:    cobra.NoArgs,
	}
	base := cmd.Flags().String("base", "", "compare with `REF`, a branch, tag or commit")
	format := addFormat(cmd, "text", "markdown", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		var p *plan.Plan
		if cmd.Flags().Changed("base") {
			p, err = r.planFrom(cmd, *base)
		} else {
			p, err = r.planLive(cmd)
		}
		if err != nil {
			return err
		}
		failed := report(cmd, p.Problems)
		if p.Rejected() {
			failed = errReported
		}
		switch out := cmd.OutOrStdout(); format.value {
		case "json":
			err = writeJSON(out, p)
		case "markdown":
			_, err = io.WriteString(out, p.Markdown(plan.MarkdownOptions{}))
		default:
			_, err = io.WriteString(painted(out, planColours), p.Text())
		}
		if err != nil {
			return err
		}
		return failed
	}
	return cmd
}

func (r *repo) planFrom(cmd *cobra.Command, ref string) (*plan.Plan, error) {
	if r.git == nil {
		return nil, errors.New("--base needs a Git repo, and this folder is in none")
	}
	files, err := r.git.Tree(ref)
	if ref == "HEAD" {
		files, err = r.git.HeadTree() // so that a new fleet has a plan before its first commit
	}
	if err != nil {
		return nil, fmt.Errorf("--base: %w", err)
	}
	collectLate()
	base := r.tree
	base.FS = files
	return interruptible(cmd.Context(), func() (*plan.Plan, error) {
		planner := plan.Planner{Cache: fleet.Cache{DigestOf: digestOf}}
		return planner.Trees(cmd.Context(), base, r.tree), nil
	})
}

func digestOf(files []identity.File) (string, bool) {
	var draft source.Draft
	for _, f := range files {
		draft.Add(f.Path, f.Data, f.Executable)
	}
	digest, err := draft.Digest()
	return digest, err == nil
}

// collectLate puts off the first garbage collection, without which a plan of a hundred agents is done. A larger one
// goes on as usual from there, so its peak is no higher.
func collectLate() {
	const firstAt = 96 << 20
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(limit, firstAt))
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}, struct{}{})
}

func (r *repo) planLive(cmd *cobra.Command) (*plan.Plan, error) {
	f, err := r.openFleet(cmd)
	if invalid, ok := errors.AsType[*controller.InvalidError](err); ok {
		return plan.Build(&release.Set{}, &release.Set{}, invalid.Problems), nil
	} else if err != nil {
		return nil, fmt.Errorf("%w\nTo plan without credentials, compare with a commit: clawup plan --base HEAD", err)
	}
	defer busy(cmd, "Reading the hosts")()
	return f.Plan(cmd.Context())
}
