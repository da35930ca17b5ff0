package flow

import (
	"context"

	"github.com/clawup/clawup/internal/github"
)

// DefaultTip returns the default branch's commit. It reads the one that an event named while it waits for the settings,
// which seldom name another.
func DefaultTip(ctx context.Context, gh *github.Client, named string, read func() (github.Settings, error)) (_ github.Settings, tip string, _ error) {
	var tipErr error
	guessed := make(chan struct{})
	go func() {
		defer close(guessed)
		if named != "" {
			tip, tipErr = gh.Tip(ctx, named)
		}
	}()
	settings, err := read()
	if <-guessed; err != nil {
		return settings, "", err
	} else if settings.DefaultBranch != named {
		tip, tipErr = gh.Tip(ctx, settings.DefaultBranch)
	}
	return settings, tip, tipErr
}
