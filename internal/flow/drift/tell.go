package drift

import (
	"context"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
)

// Tell sends another flow's alert to where those of drift go. It may quote an agent, so it skips the outbox: after an error, call again.
func (f *Flow) Tell(ctx context.Context, repo string, target fleet.Notify, text string) error {
	return f.send(ctx, repo, target, "clawup, "+repo+"\n"+markdown.Cut(markdown.Printable(f.Redactor.Redact(text)), maxMessage))
}
