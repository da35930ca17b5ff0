// Package preview answers `/clawup ask` and `/clawup preview`. It keeps its state on GitHub, so it needs no database.
package preview

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/preview"
	"github.com/clawup/clawup/internal/secret"
)

// Check is the name of the check run.
const Check = "clawup/preview"

// Repos reaches a fleet repo as plans do.
type Repos interface {
	OpenRunning(ctx context.Context, gh *github.Client, settings github.Settings, tip string) (*controller.Fleet, error)
	LoginsAtTip(ctx context.Context, gh *github.Client) (flow.Logins, error)
	Merged(ctx context.Context, gh *github.Client, number int, pull github.Pull, base, head string) (_ preview.Fleet, whyNot string, _ error)
}

// Flow does the jobs. Keep one.
type Flow struct {
	Repos Repos
	Log   *slog.Logger

	unposted sync.Map // by request: the outcome that GitHub has not taken, so that a retry does not pay for it again
}

type outcome struct {
	conclusion  github.Conclusion
	title, text string
}

func notRun(conclusion github.Conclusion, text string) outcome {
	return outcome{conclusion, "Nothing was previewed", text}
}

// try is one attempt at a job.
type try struct {
	*Flow
	gh     *github.Client
	job    flow.Preview
	pull   github.Pull
	answer *flow.Answer
	tip    string
	body   string        // of the comment; empty if that was edited or deleted
	check  *github.Check // nil for a question
	done   bool          // a re-run's check run has its result
}

// Do answers the command. After an error it should be run again later.
func (f *Flow) Do(ctx context.Context, gh *github.Client, job flow.Preview) error {
	t := &try{Flow: f, gh: gh, job: job}
	err := t.do(ctx)
	if github.IsRefusal(err) && !github.LacksPermission(err) {
		f.Log.Warn("a preview cannot be answered", "repo", gh.Repo(), "pull", job.Number, "error", err)
		err = nil
	}
	if err == nil {
		f.unposted.Delete(job.Request())
	}
	return err
}

func (t *try) do(ctx context.Context) error {
	if err := t.read(ctx); err != nil || t.answer.Given() || t.done {
		return err
	}
	kept, known := t.unposted.Load(t.job.Request())
	result, _ := kept.(outcome)
	if !known {
		var err error
		if result, err = t.run(ctx); err != nil {
			return err
		}
		t.unposted.Store(t.job.Request(), result)
	}
	if t.check != nil && (t.check.ID != 0 || t.job.RerunOf != 0) {
		t.check.Conclusion, t.check.Title, t.check.Summary = result.conclusion, result.title, result.text
		if err := t.gh.PostCheck(ctx, t.check); err != nil {
			return err
		}
	}
	return t.answer.Give(ctx, result.text)
}

func (t *try) read(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() (err error) {
		t.answer, err = flow.FindAnswer(ctx, t.gh, t.job.Command)
		return err
	})
	group.Go(func() (err error) {
		_, t.tip, err = flow.DefaultTip(ctx, t.gh, t.job.DefaultBranch, func() (_ github.Settings, err error) {
			t.pull, err = t.gh.Pull(ctx, t.job.Number)
			return t.pull.Repo, err
		})
		return err
	})
	group.Go(func() error {
		if t.job.Question != (flow.Question{}) {
			unedited, err := t.gh.Conversation(ctx, t.job.Origin, t.job.Number)
			for _, c := range unedited {
				if c.Comment == t.job.Comment {
					t.body = c.Body
				}
			}
			return err
		}
		t.check = &github.Check{Name: Check, Commit: t.job.Commit, ExternalID: tagOf(t.job)}
		checks, err := t.gh.Checks(ctx, Check, t.job.Commit)
		for _, earlier := range checks {
			if earlier.ExternalID == t.check.ExternalID {
				t.check.ID, t.done = earlier.ID, t.job.RerunOf != 0 && earlier.Conclusion != github.InProgress
			}
		}
		return err
	})
	return group.Wait()
}

// Some keyboards make a dash of two hyphens.
var skillFlag = regexp.MustCompile("(?i)^(?:--|—|–)skill(?:=|\\s+|$)`?([^\\s`]*)`?\\s*")

func (t *try) run(ctx context.Context) (outcome, error) {
	request := preview.Request{Subject: flow.PullSubject(t.gh.Repo(), t.job.Number), Head: t.job.Commit, Public: !t.pull.Repo.Private}
	if t.job.Agent != "" {
		request.Agents = []string{strings.Trim(t.job.Agent, "@,:")}
	}
	if t.check == nil {
		question, unchanged := t.job.Question.In(t.body)
		if flag := skillFlag.FindStringSubmatch(question); flag != nil {
			request.Skill, question = flag[1], question[len(flag[0]):]
		}
		if request.Question = question; !unchanged {
			return notRun(github.Neutral, "Nothing was run: the comment was edited or deleted before clawup read the question. Write it in a new one."), nil
		} else if question == "" {
			return notRun(github.Neutral, "Nothing was run. Write `/clawup ask <agent> --skill <skill> <question>`."), nil
		}
	}
	if !t.pull.Open {
		return notRun(github.Neutral, "This pull request is closed, so there is nothing to preview."), nil
	} else if t.pull.BaseBranch != t.pull.Repo.DefaultBranch {
		return notRun(github.Neutral, "This pull request is not for the branch that is deployed, so there is nothing to preview."), nil
	}
	if err := t.promise(ctx); err != nil {
		return outcome{}, err
	}

	opened, err := t.Repos.OpenRunning(ctx, t.gh, t.pull.Repo, t.tip)
	if err != nil {
		return t.failed(ctx, "the deployed fleet could not be opened", err)
	}
	defer opened.Close()
	var whyNot string
	if request.Proposed, whyNot, err = t.Repos.Merged(ctx, t.gh, t.job.Number, t.pull, t.tip, t.job.Commit); err != nil {
		return t.failed(ctx, "this pull request's fleet could not be loaded", err)
	} else if whyNot != "" {
		return notRun(github.Failure, "❌ Nothing was run, because "+whyNot+"."), nil
	}
	request.Before = opened.Rendered()
	report, err := opened.Preview(ctx, request)
	if err != nil {
		return outcome{}, err
	}
	for _, cause := range report.Causes() {
		t.logFailure(cause)
	}
	return t.outcomeOf(report), nil
}

func (t *try) promise(ctx context.Context) error {
	const doing = "Asking both sides, as throw-away agents."
	if err := t.answer.Promise(ctx, doing); err != nil || t.check == nil {
		return err
	}
	t.check.Title, t.check.Summary = "Running the evals", doing
	return t.gh.PostCheck(ctx, t.check)
}

func (t *try) outcomeOf(report *preview.Report) outcome {
	if len(report.Agents) == 0 {
		return notRun(github.Neutral, "This pull request changes no agent's files, model or evals. To run an agent's evals anyway, name it: `/clawup preview <agent>`.")
	}
	result := outcome{github.Success, report.Title(), report.Markdown(flow.AnswerRoom-200, t.pull.Repo.Private)}
	if report.Failed() {
		result.conclusion = github.Failure
	} else if !report.Ran() {
		result.conclusion = github.Neutral
	}
	if t.check != nil && report.Ran() {
		result.text = "### " + result.title + "\n\n" + result.text
	}
	return result
}

// failed answers with an error, whose text may hold an address.
func (t *try) failed(ctx context.Context, what string, err error) (outcome, error) {
	_, invalid := errors.AsType[*controller.InvalidError](err)
	if _, limited := errors.AsType[*github.RateLimitError](err); ctx.Err() != nil || limited {
		return outcome{}, errors.Join(err, ctx.Err())
	}
	cause := secret.Redactor{}.Redact(err.Error())
	t.logFailure(cause)
	text := "❌ Nothing was run, because " + what + "."
	if t.pull.Repo.Private || invalid { // the problems of a public repo's files are in its plans too
		text += "\n\n" + markdown.Fence("text", markdown.Cut(cause, 3000))
	}
	return notRun(github.Failure, text), nil
}

func (t *try) logFailure(cause string) {
	t.Log.Warn("a preview failed", "repo", t.gh.Repo(), "pull", t.job.Number, "error", cause)
}
