package github

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/clawup/clawup/internal/problem"
)

const (
	annotationsPerCall = 50
	// MaxAnnotations is how many problems a check run marks on their lines. Each 50 cost a call.
	MaxAnnotations = 200
)

// Conclusion is how a check run ended.
type Conclusion string

// The conclusions that clawup gives.
const (
	InProgress Conclusion = ""
	Success    Conclusion = "success"
	Failure    Conclusion = "failure"
	Neutral    Conclusion = "neutral"
	Cancelled  Conclusion = "cancelled"
	// ActionRequired waits for a person. Unlike Neutral, it does not satisfy a required check.
	ActionRequired Conclusion = "action_required"
)

// Check is a check run.
type Check struct {
	ID         int64 // zero until it is posted
	Name       string
	Commit     string
	ExternalID string // comes back with the re-run button's event
	Conclusion Conclusion
	Title      string // plain text
	Summary    string // Markdown, at most MaxText bytes
	// Annotations are on files of the repo. GitHub adds them to those that the check run has.
	Annotations problem.List

	ended time.Time // as it was read
}

// EndedBefore reports whether a check run that was read had its conclusion before a time on GitHub's clock.
func (c Check) EndedBefore(at time.Time) bool { return !c.ended.IsZero() && c.ended.Before(at) }

// LatestCheck returns the newest check run of this name that clawup put on a commit. Its ID is zero if there is none.
func (c *Client) LatestCheck(ctx context.Context, name, commit string) (Check, error) {
	checks, err := c.Checks(ctx, name, commit)
	if len(checks) == 0 {
		return Check{Name: name, Commit: commit}, err
	}
	return checks[0], nil
}

// PostCheck creates the check run and sets its ID, or updates it if it has one.
// GitHub may refuse a workflow's token the update. A new check run then takes the old one's place, as the newest of its name.
func (c *Client) PostCheck(ctx context.Context, check *Check) error {
	batches := slices.Collect(slices.Chunk(annotations(check.Annotations), annotationsPerCall))
	if len(batches) == 0 {
		batches = append(batches, nil)
	}
	state, conclusion := "in_progress", (*string)(nil)
	if check.Conclusion != InProgress {
		state, conclusion = "completed", new(string(check.Conclusion))
	}
	for i, batch := range batches {
		output := &gh.CheckRunOutput{Title: new(clip(check.Title, 200)), Summary: &check.Summary, Annotations: batch}
		var run *gh.CheckRun
		var err error
		if check.ID != 0 {
			run, _, err = c.sdk.Checks.UpdateCheckRun(ctx, c.owner, c.name, check.ID, gh.UpdateCheckRunOptions{
				Name: check.Name, ExternalID: &check.ExternalID, Status: &state, Conclusion: conclusion, Output: output,
			})
		}
		refused := slices.Contains([]int{http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity}, status(err))
		if refused && i > 0 {
			return nil // the result is posted, and only further annotations are lost
		}
		if check.ID == 0 || refused {
			run, _, err = c.sdk.Checks.CreateCheckRun(ctx, c.owner, c.name, gh.CreateCheckRunOptions{
				Name: check.Name, HeadSHA: check.Commit, ExternalID: &check.ExternalID, Status: &state, Conclusion: conclusion, Output: output,
			})
		}
		if err != nil {
			return doing("posting the check run "+check.Name, err)
		}
		check.ID = run.GetID()
	}
	return nil
}

// annotations puts errors first, so that warnings are what is left out.
func annotations(problems problem.List) []*gh.CheckRunAnnotation {
	ordered := append(problems.Only(problem.Error), problems.Only(problem.Warning)...)
	var list []*gh.CheckRunAnnotation
	for _, p := range ordered[:min(len(ordered), MaxAnnotations)] {
		level, line := "failure", max(p.Line, 1)
		if p.Severity == problem.Warning {
			level = "warning"
		}
		list = append(list, &gh.CheckRunAnnotation{
			Path: &p.File, StartLine: &line, EndLine: &line, AnnotationLevel: &level, Message: new(clip(p.Message, 2000)),
		})
	}
	return list
}

// clip shortens plain text to a number of characters.
func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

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
