package preview

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// tagOf is a check run's external id. It tells a retry which check run is its own, and the re-run button what to run.
func tagOf(job flow.Preview) string {
	return url.Values{"pull": {strconv.Itoa(job.Number)}, "agent": {job.Agent}, "request": {fmt.Sprint(job.Request())}}.Encode()
}

// JobsFor is for the check run's own button. That of all checks leads to a Rerun anyway.
func JobsFor(event github.Event) []flow.Job {
	if e, ok := event.(github.RerunAsked); ok && e.Check == Check {
		return []flow.Job{flow.Rerun(e)}
	}
	return nil
}

// Rerun returns the preview behind a check run, at the commit for which it was first asked, if a writer who is no agent asks.
func (f *Flow) Rerun(ctx context.Context, gh *github.Client, job flow.Rerun) ([]flow.Job, error) {
	if job.Check != "" && job.Check != Check {
		return nil, nil
	}
	checks, err := gh.Checks(ctx, Check, job.Commit)
	i := slices.IndexFunc(checks, func(c github.Check) bool { return job.Run == 0 || c.ID == job.Run })
	if err != nil || i < 0 {
		return nil, err
	}
	tag, _ := url.ParseQuery(checks[i].ExternalID) // what is no tag has no number
	number, _ := strconv.Atoi(tag.Get("pull"))
	if person, err := f.isWritingPerson(ctx, gh, job.By); err != nil || !person || number == 0 {
		return nil, err
	}
	return []flow.Job{flow.Preview{
		Command: flow.Command{Origin: job.Origin, Number: number}, Commit: job.Commit, Agent: tag.Get("agent"), RerunOf: checks[i].ID,
	}}, nil
}

func (f *Flow) isWritingPerson(ctx context.Context, gh *github.Client, login string) (bool, error) {
	if writer, err := gh.CanWrite(ctx, login); err != nil || !writer {
		return false, err
	}
	agents, err := f.Repos.LoginsAtTip(ctx, gh)
	if err != nil && !controller.IsInvalid(err) {
		return false, err
	} else if err = cmp.Or(err, agents.Gap()); err != nil {
		f.Log.Warn("ignored the re-run of a preview", "repo", gh.Repo(), "error", err)
	}
	return err == nil && !agents.Has(login), nil
}
