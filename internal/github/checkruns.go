package github

import (
	"cmp"
	"context"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// ActionRequired waits for a person. Unlike Neutral, it does not satisfy a required check.
const ActionRequired Conclusion = "action_required"

// Checks returns all check runs of this name that clawup put on a commit, newest first.
func (c *Client) Checks(ctx context.Context, name, commit string) (checks []Check, _ error) {
	login, err := c.login(ctx)
	if err != nil {
		return nil, err
	}
	for run, err := range paged(func(page gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		options := &gh.ListCheckRunsOptions{CheckName: &name, Filter: new("all"), ListOptions: page}
		list, resp, err := c.sdk.Checks.ListCheckRunsForRef(ctx, c.owner, c.name, commit, options)
		if err != nil {
			return nil, nil, err
		}
		return list.CheckRuns, resp, nil
	}) {
		if err != nil {
			return nil, doing("reading the check runs "+name, err)
		}
		if strings.EqualFold(botLogin(run.GetApp().GetSlug()), login) {
			checks = append(checks, checkOf(run))
		}
	}
	slices.SortFunc(checks, func(a, b Check) int { return cmp.Compare(b.ID, a.ID) })
	return checks, nil
}

// Check reads a check run.
func (c *Client) Check(ctx context.Context, id int64) (Check, error) {
	run, _, err := c.sdk.Checks.GetCheckRun(ctx, c.owner, c.name, id)
	return checkOf(run), doing("reading a check run", err)
}

func checkOf(run *gh.CheckRun) Check {
	return Check{
		ID: run.GetID(), Name: run.GetName(), Commit: run.GetHeadSHA(), ExternalID: run.GetExternalID(),
		Conclusion: Conclusion(run.GetConclusion()), Title: run.GetOutput().GetTitle(), Summary: run.GetOutput().GetSummary(),
		ended: run.GetCompletedAt().Time,
	}
}
