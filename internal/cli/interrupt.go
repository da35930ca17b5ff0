package cli

import (
	"context"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/release"
)

// interruptible gives way to a signal, which reading a terminal or a large fleet does not. The work must be safe to abandon.
func interruptible[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var result T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = work()
	}()
	select {
	case <-ctx.Done():
	case <-done:
	}
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	return result, err
}

// loaded is a fleet's files, read and checked.
type loaded struct {
	files    *fleet.Fleet
	set      *release.Set
	problems problem.List
}

func (r *repo) load(ctx context.Context) (loaded, error) {
	return interruptible(ctx, func() (l loaded, _ error) {
		l.files, l.set, l.problems = release.Load(ctx, r.tree, nil)
		return l, nil
	})
}
