package run

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
)

// Progress returns a mark that changes when the run gets on: with its steps, its session, the files of its working copy,
// and the log of a coding agent that works there. It needs no hold on the run, and of the spec only the agent, subject and id.
func (r *Runner) Progress(ctx context.Context, spec Spec) (mark string, err error) {
	l := &line{runner: r, agent: spec.Agent}
	defer l.close()
	var files, session string
	err = l.do(ctx, func(s *host.Session) (err error) {
		files, err = s.Progress(ctx, host.RunOf(spec.Agent, spec.Subject, spec.ID, ""), spec.Agent)
		return err
	})
	if err == nil {
		err = l.briefly(ctx, func(ctx context.Context, c *gateway.Client) (err error) {
			session, err = c.Mark(ctx, sessionOf(spec.Agent, spec.Subject))
			return err
		})
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(files+session))), nil
}
