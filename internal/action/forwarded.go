package action

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// A command that has had no answer for this long is not what a forward can be about.
const commandLife = 24 * time.Hour

// message is what a work repo forwards. Anyone with the token can send any, so it only says where to look.
type message struct {
	repo            string
	number, comment int64
}

func readMessage(payload []byte) (m message, _ error) {
	var event struct {
		Inputs struct{ Repo, Number, Comment string }
	}
	err := json.Unmarshal(payload, &event)
	in := event.Inputs
	m.repo = in.Repo
	m.number, _ = strconv.ParseInt(in.Number, 10, 32)
	m.comment, _ = strconv.ParseInt(in.Comment, 10, 64)
	// Another spelling of a number would get a concurrency group of its own.
	plain := func(n int64, written string) bool { return n > 0 && fmt.Sprint(n) == written }
	if err != nil || !github.IsRepoName(m.repo) || !plain(m.number, in.Number) || in.Comment != "" && !plain(m.comment, in.Comment) {
		return m, errors.New("the workflow's inputs must be a repo as owner/name, a pull request's number, and at most a comment's id")
	}
	return m, nil
}

// forwarded is the work on one pull request of a work repo.
type forwarded struct {
	*run
	client *github.Client // the App's, for the work repo
	pull   flow.Pull

	group                     sync.WaitGroup
	quick, testing, resolving sync.Mutex
}

// takeForward does a part of what a pull request needs now. The look is quick, so it can cancel the run of an earlier message.
// The run does all that is left, since GitHub keeps only the newest of those that wait.
func (r *run) takeForward(ctx context.Context) error {
	m, err := readMessage(r.payload)
	if err != nil {
		return err
	}
	if err := r.admitRepo(ctx, m.repo); err != nil {
		return err
	}
	if _, err := r.knowAgents(ctx); err != nil {
		return err
	}
	f := &forwarded{run: r, pull: flow.Pull{Origin: github.Origin{Repo: m.repo}, Number: int(m.number), Fleet: r.repo}}
	var jobs []flow.Job
	err = r.retry(ctx, func() (err error) {
		if f.client, err = r.app.ClientFor(ctx, m.repo); err == nil {
			jobs, err = f.commands(ctx, m.comment)
		}
		return err
	})
	if err != nil {
		return f.fitForLog(err)
	}
	if r.part == runPart || m.comment == 0 {
		jobs = append(jobs, flow.Stop{Pull: f.pull}, flow.Assign{Pull: f.pull}, flow.Triage{Pull: f.pull})
	}
	r.report.output("needs-run", "false")
	for _, job := range jobs {
		f.start(ctx, job)
	}
	f.group.Wait()
	return nil
}

// admitRepo refuses a forward from a repo that is no work repo.
func (r *run) admitRepo(ctx context.Context, repo string) error {
	var names []string
	if err := r.retry(ctx, func() error {
		tip, err := r.tip(ctx, r.repo)
		if err == nil {
			names, _, err = r.flows.Gitops.WorkRepos(ctx, r.gh, tip.Commit)
		}
		return err
	}); err != nil {
		return err
	}
	if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, repo) }) {
		return errors.New("the repo in the workflow's inputs is not under work.repos in the manifest: add it there, or take its workflow away")
	}
	return nil
}

// commands returns, for a look, the one that was forwarded, and for a run those whose answer has been promised.
func (f *forwarded) commands(ctx context.Context, forwarded int64) (jobs []flow.Job, _ error) {
	if f.part == lookPart && forwarded == 0 {
		return nil, nil
	}
	comments, err := f.client.Conversation(ctx, f.pull.Origin, f.pull.Number)
	if err != nil {
		return nil, err
	}
	thread, err := f.client.Thread(ctx, f.pull.Number)
	if err != nil {
		return nil, err
	}
	for _, comment := range comments {
		for _, job := range admitted(dispatch.Standing{WorkedBy: f.repo}, comment) {
			command := job.(flow.Command)
			answer := flow.AnswerIn(thread, f.client, command)
			switch {
			case command.OnFleetRepo() && !dispatch.IsForAgents(job): // the command workflow's
			case f.part == runPart && answer.Begun() && !answer.Given(),
				f.part == lookPart && command.Comment == forwarded && time.Since(command.At) < commandLife:
				jobs = append(jobs, job)
			}
		}
	}
	if f.part == lookPart && len(jobs) == 0 {
		f.console.say("notice", "Nothing was run: the comment is gone, edited, over a day old, or no command for an agent.")
	}
	return jobs, nil
}

// start keeps the App's order: one quick job, one test and one resolver at a time.
func (f *forwarded) start(ctx context.Context, job flow.Job) {
	turn := &f.quick
	switch job.(type) {
	case flow.Test:
		turn = &f.testing
	case flow.Resolve:
		turn = &f.resolving
	}
	do := func() {
		turn.Lock()
		next, err := f.do(ctx, f.client, job)
		turn.Unlock()
		f.report.fail(f.fitForLog(err))
		for _, job := range next {
			f.start(ctx, job)
		}
	}
	switch {
	case turn == &f.quick:
		do()
	case f.part == runPart:
		f.group.Go(do)
	default:
		f.report.output("needs-run", "true")
	}
}

// fitForLog is discreet for a call with the App's token, whose mend is not in the workflow.
func (r *run) fitForLog(err error) error {
	if errors.Is(err, github.ErrNotInstalled) || github.LacksPermission(err) {
		return errors.New("the App is not installed on the work repo, or lacks a permission there: compare its settings with docs/work-repos.md")
	}
	return r.discreet(err)
}
