package dispatch

import (
	"context"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/command"
	"github.com/clawup/clawup/internal/github"
)

// workFor says what an event leads to on a work repo. The jobs name no fleet yet.
func workFor(event github.Event) []flow.Job {
	switch e := event.(type) {
	case github.PullChanged:
		return []flow.Job{flow.Assign{Pull: flow.Pull{Origin: e.Origin, Number: e.Number}}}
	case github.PullDescribed:
		return workFor(github.PullChanged(e))
	case github.PullReady: // the reviews of a draft have waited too
		return append(workFor(github.PullChanged(e)), workFor(github.Reviewed(e))...)
	case github.PullWithdrawn:
		return []flow.Job{flow.Stop{Pull: flow.Pull{Origin: e.Origin, Number: e.Number}}}
	case github.PullClosed:
		return append(workFor(github.PullWithdrawn(e)), flow.Conclude{Pull: flow.Pull{Origin: e.Origin, Number: e.Number}})
	case github.Reviewed:
		return []flow.Job{flow.Triage{Pull: flow.Pull{Origin: e.Origin, Number: e.Number}}}
	case github.Labelled:
		if strings.EqualFold(e.Label, flow.ResolveLabel) {
			return workFor(github.Reviewed{Origin: e.Origin, Number: e.Number})
		}
	case github.RerunAsked:
		if e.Check == "" || e.Check == flow.TestCheck {
			return []flow.Job{flow.Retest{Rerun: flow.Rerun(e)}}
		}
	}
	return nil
}

// IsForAgents reports whether a job is a command that only a work repo has.
func IsForAgents(job flow.Job) bool {
	c, ok := job.(flow.Command)
	return ok && command.IsForAgents(c)
}

// retest lets a button count only for its check run's commit and pull request. Anyone can open another one at that commit.
func (f *Flows) retest(ctx context.Context, gh *github.Client, job flow.Retest) ([]flow.Job, error) {
	if writer, err := gh.CanWrite(ctx, job.By); err != nil || !writer {
		return nil, err
	}
	if agents, err := f.logins(ctx, job.Fleet); err != nil || agents.Has(job.By) {
		return nil, err
	} else if err := agents.Gap(); err != nil {
		return nil, err
	}
	var check github.Check
	var err error
	if job.Run == 0 { // the button of all checks
		check, err = gh.LatestCheck(ctx, flow.TestCheck, job.Commit)
	} else {
		check, err = gh.Check(ctx, job.Run)
	}
	number := flow.ParseTestTag(check.ExternalID).Pull
	if err != nil || number == 0 {
		return nil, err
	}
	return []flow.Job{flow.Assign{
		Pull:  flow.Pull{Origin: job.Origin, Number: number, Fleet: job.Fleet},
		Asked: flow.Request{Commit: job.Commit, At: time.Now().UTC().Truncate(time.Second), RerunOf: check.ID},
	}}, nil
}
