package release

import (
	"context"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
)

// Load reads a tree's fleet and renders it, with the problems of both steps. The cache may be nil.
func Load(ctx context.Context, tree fleet.Tree, cache *fleet.Cache) (*fleet.Fleet, *Set, problem.List) {
	f, loading := fleet.Load(ctx, tree, cache)
	set, problems := Render(f, loading)
	return f, set, problems
}

// Render is the second step of Load.
func Render(f *fleet.Fleet, loading problem.List) (*Set, problem.List) {
	set, building := fleet.Rendered(f, Build)
	return set, append(loading, building...).Sorted()
}
