package review

import (
	"context"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow"
)

func TestNoCallWaitsForOneThatItDoesNotNeed(t *testing.T) {
	t.Parallel()
	test := func(r resolving) flow.Job { return flow.Assign{Pull: r.pull, Asked: r.command(r.pr, "test")} }
	stop := func(r resolving) flow.Job { return flow.Stop{Pull: r.pull, Asked: r.command(r.pr, "stop")} }
	resolve := func(r resolving) flow.Job { return flow.Resolve{Pull: r.pull} }
	const pull, comments = `/pulls/\d+$`, `/issues/\d+/comments$`
	for name, c := range map[string]struct {
		job          func(resolving) flow.Job
		held         string // GitHub does not answer this
		method, path string // and gets this all the same
	}{
		"a test's first answer": {test, pull, http.MethodPost, comments},
		"a stop's pull request": {stop, comments, http.MethodGet, pull},
		"a stop's check runs":   {stop, pull, http.MethodGet, "/check-runs$"},
		"the reviews":           {resolve, pull, http.MethodGet, "/reviews$"},
		"a reviewer's access":   {resolve, engLogin + "/permission$", http.MethodGet, writer + "/permission$"},
		"the branch's rules":    {resolve, `\d/branches/fix$`, http.MethodGet, "/rules/branches/fix$"},
	} {
		t.Run(name, func(t *testing.T) {
			r := resolvingIn(newWorld(t), engLogin)
			r.say(writer, "Too low.")
			job := c.job(r)
			defer r.github.Inject(fakegithub.Fault{Path: c.held, Stall: true}).Clear()
			made := r.github.Inject(fakegithub.Fault{Method: c.method, Path: c.path})
			ctx, cancel := context.WithCancel(t.Context())
			var working sync.WaitGroup
			defer working.Wait()
			defer cancel()
			working.Go(func() {
				defer cancel()
				_, _ = r.flow.Do(ctx, r.client, job)
			})
			select {
			case <-made.Hit():
			case <-ctx.Done():
				assert.Fail(t, "the job gave up on the held call first")
			}
		})
	}
}
