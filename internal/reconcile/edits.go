package reconcile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// FileEdit is one of git's files as clawup wrote it, and as its agent has left it.
type FileEdit struct {
	Path, Deployed, Edited string
	Deleted                bool
	Unread                 error // why Edited is unknown
}

// Edits reads the files of git's that an agent has changed, each up to limit bytes. It changes nothing.
func (r *Reconciler) Edits(ctx context.Context, set *release.Set, agent string, limit int) (edits []FileEdit, err error) {
	_, s, err := r.visitAgent(ctx, set, agent)
	if err != nil {
		return nil, err
	}
	err = r.look(ctx, s, func(session *host.Session, state host.State) (err error) {
		switch {
		case !state.Serves(agent):
			return notLive(agent)
		case state.Pending:
			return errors.New("a release is being switched in or taken back: try again once that is over")
		}
		live, err := session.Release(ctx, state.Record, s.want, r.Keys)
		if err != nil {
			return err
		}
		edited, _, err := session.Edits(ctx, state.Record)
		if err != nil {
			return err
		}
		for _, file := range live.Agents[slices.Index(agentNames(live), agent)].Files {
			if !slices.Contains(edited, host.Edit{Agent: agent, Path: file.Path}) {
				continue
			}
			edit := FileEdit{Path: file.Path, Deployed: file.Data}
			edit.Edited, err = session.ReadFile(ctx, agent, file.Path, limit)
			edit.Deleted = errors.Is(err, fs.ErrNotExist)
			if _, refused := errors.AsType[*host.UnreadableError](err); refused {
				edit.Unread = err
			} else if err != nil && !edit.Deleted {
				return err
			}
			edits = append(edits, edit)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the host %s: %w", s.name, err)
	}
	return edits, nil
}
