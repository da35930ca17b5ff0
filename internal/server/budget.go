package server

import (
	"context"

	"github.com/clawup/clawup/internal/flow"
)

// wake takes up the test and the resolver of a pull request, as far as either has been left under way.
func (s *server) wake(ctx context.Context, _ string, pull flow.Pull) error {
	gh, err := s.app.ClientFor(ctx, pull.Repo)
	if err != nil {
		return err
	}
	pull.Installation = gh.Installation()
	return s.store.Enqueue(ctx, entry(flow.Assign{Pull: pull}), entry(flow.Triage{Pull: pull}))
}
