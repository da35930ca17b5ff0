package gitops

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/plan"
	"github.com/clawup/clawup/internal/source"
)

// comparison plans from one base.
type comparison struct {
	planner    *plan.Planner
	outlook    func(repo string, p *plan.Plan) string
	remotes    *remotes
	base, head *source.Tree
	commit     string // the head's
	whole      string // the address for a plan that is cut
	// untrusted, if set, is the author, who needs write access to add a remote source.
	untrusted string
}

// with plans the step to result, which may be wrong at the contested files. If one of those is a fleet file, it returns them instead.
func (c comparison) with(ctx context.Context, result *source.Tree, contested []string) (_ verdict, unsettled []string, _ error) {
	base := fleet.Tree{FS: c.base, Remotes: c.remotes, TipOf: repoKey(c.remotes.gh)}
	gate := newGate(c.remotes, c.base, func() (bool, error) {
		if c.untrusted == "" {
			return true, nil
		}
		return c.remotes.gh.CanWrite(ctx, c.untrusted)
	})
	p := c.planner.Trees(ctx, base, fleet.Tree{FS: result, Remotes: gate})
	if err := cmp.Or(ctx.Err(), c.remotes.cutOff(result)); err != nil {
		return verdict{}, nil, err
	}
	if unsettled = slices.DeleteFunc(slices.Clone(contested), func(path string) bool { return !p.Reads(path) }); len(unsettled) > 0 {
		return verdict{}, unsettled, nil
	}
	changed, err := source.Diff(c.base, result)
	if err != nil {
		return verdict{}, nil, err
	}
	// Even where the base is broken: that is not this change's fault, and must not block it.
	if !slices.ContainsFunc(changed, p.Reads) {
		return leftAlone(c.commit), nil, nil
	}
	v := planned(p, c.commit, c.outlook(c.remotes.gh.Repo(), p), c.whole, gate.withheld.Load())
	v.problems = placed(p.Problems, result, c.head)
	return v, nil, nil
}

// gate keeps strangers from making the controller fetch from a place of their choice.
type gate struct {
	remotes  *remotes
	known    func() []fleet.Remote
	trusted  func() (bool, error)
	withheld atomic.Bool
}

// newGate lets through the sources that the base has. It asks trusted, once, about any other.
func newGate(remotes *remotes, base fs.FS, trusted func() (bool, error)) *gate {
	known := sync.OnceValue(func() []fleet.Remote { return fleet.Remotes(fleet.Tree{FS: base, Remotes: remotes}) })
	return &gate{remotes: remotes, known: known, trusted: sync.OnceValues(trusted)}
}

func (g *gate) Resolve(ctx context.Context, url, version string) (fs.FS, string, error) {
	if !slices.ContainsFunc(g.known(), func(r fleet.Remote) bool { return r.URL == url && r.Version == version }) {
		if trusted, err := g.trusted(); err != nil {
			g.remotes.noteOutage(url, err)
			return nil, "", err
		} else if !trusted {
			g.withheld.Store(true)
			return nil, "", fleet.ErrNotFetched
		}
	}
	return g.remotes.Resolve(ctx, url, version)
}
