package gitops

import (
	"context"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/source"
)

// Cache holds the copies of repos.
func (f *Flow) Cache() *source.Cache { return f.cache }

// Tasks returns the settings of the newest fleet that loads, at or before a tip, and that fleet's commit, or "" if there is none.
// The manifest alone does not tell, since an identity's plugin can name the task system.
func (f *Flow) Tasks(ctx context.Context, gh *github.Client, settings github.Settings, tip string) (tasks fleet.Tasks, from string, err error) {
	_, err = f.newest(ctx, gh, settings, tip, func(commit string, tree fleet.Tree) bool {
		if files, problems := fleet.Load(ctx, tree, f.Controller.Identities); !problems.Failed() {
			tasks, from = files.Tasks, commit
		}
		return from != ""
	})
	return tasks, from, err
}
