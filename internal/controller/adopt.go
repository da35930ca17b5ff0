package controller

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawup/clawup/internal/adopt"
	"github.com/clawup/clawup/internal/identity"
)

// Adoption is the change to the repo that takes over an agent's edits.
type Adoption struct {
	adopt.Result
	Edits   int     // that the agent has made
	Refused []error // one for each that the change leaves out
}

// Adopt reads an agent's edits of git's files from its host. It writes nothing, there or in the repo.
func (f *Fleet) Adopt(ctx context.Context, name string) (Adoption, error) {
	agent, err := f.agent(name)
	if err != nil {
		return Adoption{}, err
	}
	edits, err := f.reconciler.Edits(ctx, f.releases, name, identity.MaxFileSize)
	if err != nil {
		return Adoption{}, err
	}
	all := Adoption{Edits: len(edits)}
	adopter := adopt.Adopter{Repo: f.tree.FS, Fleet: f.Files, Redactor: f.redactor()}
	taken := func(c adopt.Change) bool {
		return slices.ContainsFunc(all.Changes, func(earlier adopt.Change) bool { return earlier.Path == c.Path })
	}
	for _, e := range edits {
		if e.Unread != nil {
			all.Refused = append(all.Refused, fmt.Errorf("cannot adopt %s of %s: %w", e.Path, name, e.Unread))
			continue
		}
		result, err := adopter.Adopt(agent, adopt.Edit{Path: e.Path, Deployed: e.Deployed, Edited: e.Edited, Deleted: e.Deleted})
		if err == nil && slices.ContainsFunc(result.Changes, taken) {
			err = fmt.Errorf("%s of %s comes from a file that another of its edits changes: adopt again once the repo has that change", e.Path, name)
		}
		if err != nil {
			all.Refused = append(all.Refused, err)
			continue
		}
		all.Changes, all.Notes = append(all.Changes, result.Changes...), append(all.Notes, result.Notes...)
	}
	return all, nil
}
