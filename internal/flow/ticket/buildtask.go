package ticket

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/run"
)

const mostCheckOutput, mostConflicts = 24 << 10, 200

// buildResult is an engineer's result. It has no word for a repo or a branch: those are the item's.
type buildResult struct {
	result
	Pull *pullText `json:"pullRequest"` // nil unless the work is finished
}

type pullText struct {
	Title       string `json:"title"`
	Description string `json:"description"`
}

// setback is why an attempt failed.
type setback struct {
	Checks  []failedCheck `json:"failedChecks,omitempty"`
	Refusal string        `json:"whyTheCommitWasRefused,omitempty"`
}

type failedCheck struct {
	Command string     `json:"command"`
	Status  run.Status `json:"status"`
	Output  string     `json:"endOfOutput,omitempty"`
}

// failuresIn shares room bytes of output among the commands that failed.
func failuresIn(report run.Report, room int) (failures []failedCheck) {
	failed := slices.DeleteFunc(slices.Clone(report.Commands), func(c run.Command) bool { return c.Status == run.Passed || c.Status == run.Skipped })
	for _, c := range failed {
		failures = append(failures, failedCheck{c.Command, c.Status, run.EndOf(c.Output, room/len(failed))})
	}
	return failures
}

type buildBrief struct {
	brief
	setback
	Repo      string   `json:"repo"`
	Commands  []string `json:"checksThatClawupRuns,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
}

const (
	buildGuide = "Where a skill says to clone, pull, branch, commit or push, do nothing: the working copy is up to date, and clawup does the rest. " +
		"Where it says to open a pull request or a draft, with `gh` or otherwise, give `pullRequest` in your result. clawup then runs the checks, " +
		"opens it, links it on the ticket, moves the ticket and assigns the tester. If a check fails, you get its output. " +
		"Changes to CI files such as `.github/`, to CODEOWNERS and to submodules are refused: ask a person for those."

	unfinishedGuide = "If you cannot finish, leave `pullRequest` out, and ask in `comment`, split the ticket, hand it on or wait for another. "

	publicGuide = "The repo is public and the ticket may not be. Put nothing in the code or in `pullRequest` that must stay private. " +
		"The tester sees only your description, so list the acceptance criteria there, in words that are fit to publish."

	pullShape = "For finished work:\n\n```json\n" +
		`{"pullRequest": {"title": "What it changes, in one line", "description": "Markdown: what changed, why, and how you checked it"}}` +
		"\n```\n\nOf the keys below, only `comment` and `split` can go with that. For work that is not finished:\n\n"
)

// ask gets the attempt's result. The setback matters only the first time.
func (b *building) ask(ctx context.Context, s setback) (r buildResult, err error) {
	if b.Pull != 0 && b.Failures == 0 && len(b.rebased.Conflicts) == 0 {
		return buildResult{Pull: &pullText{}}, nil // a clean rebase
	}
	data := buildBrief{brief: b.brief(b.item, b.thread), setback: s, Repo: b.Repo, Commands: slices.Concat(b.work.Setup, b.work.Checks)}
	if b.Failures == 0 {
		data.Conflicts = b.rebased.Conflicts[:min(len(b.rebased.Conflicts), mostConflicts)]
	}
	_, err = b.job.Ask(ctx, run.Task{
		Step: attemptName(b.Failures), Skill: b.rules.Skill, Instructions: b.instructions(s), Data: data, Shape: pullShape + resultShape,
		Limit: b.fleet.Files.Work.BuildTimeout,
		Validate: func(raw json.RawMessage) error {
			r = buildResult{}
			if err := run.Decode(raw, &r); err != nil {
				return err
			}
			return b.checkResult(&r)
		},
	})
	if task, ok := errors.AsType[*run.TaskError](err); ok && task.TimedOut {
		err = fault("The agent did not finish within `work.buildTimeout`.")
	}
	return r, err
}

func (b *building) instructions(s setback) string {
	var what string
	switch again := fmt.Sprintf(" Then give your whole result again. This is attempt %d of %d.", b.Failures+1, max(b.Failures+1, b.rules.Attempts)); {
	case s.Refusal != "":
		what = "clawup refused your commit, for the reason in the data. Take that out of the working copy." + again
	case b.Failures > 0:
		what = "clawup ran the repo's checks on the working copy, and those in the data failed. Mend the cause, and do not weaken a check to pass it." + again
	case b.Pull != 0:
		what = "The ticket in the data has its pull request, which now conflicts with its base. Resolve the conflicts in the data, and keep what both sides meant."
	case len(b.rebased.Conflicts) > 0:
		what = "Go on with the ticket in the data. The working copy has your earlier work: first resolve its conflicts, which the data lists."
	case b.Head != b.Base:
		what = "Go on with the ticket in the data. The working copy has your earlier work."
	default:
		what = "Implement the ticket in the data, in the working copy."
	}
	if tool := registry.CodingAgents[b.agent.CodingAgent]; b.agent.Login != nil { // without a key it could not start
		what += fmt.Sprintf(" Hand the coding to your coding agent. Write its brief to a file outside the working copy, with the ticket's coding prompt if there is one, "+
			"and tell it not to push. Run `%s %s < BRIEF` in the working copy, wait until it has ended, and review what it did.", tool.Command, tool.Unattended)
	}
	parts := []string{what, unfinishedGuide + courtesy, buildGuide, toolsGuide}
	if b.Pull != 0 {
		parts = append(parts, "The pull request keeps its text, so for finished work `{\"pullRequest\": {}}` is enough.")
	} else if !b.showsTicket() {
		parts = append(parts, publicGuide)
	}
	return strings.Join(parts, "\n\n")
}

func (b *building) checkResult(r *buildResult) error {
	waits := len(r.WaitFor) > 0 || r.WaitForSplit
	if r.Pull != nil {
		r.State, r.Assign = "", "" // skills ask for what clawup does anyway, once the checks pass
	}
	switch {
	case r.Pull == nil && !waits && len(r.Split) == 0 && r.Assign == "" && strings.TrimSpace(r.Comment) == "":
		return errors.New("give pullRequest if the work is finished, and else say in comment what it lacks")
	case r.Pull != nil && (waits || r.Description+r.Append != ""):
		return errors.New("only comment and split can go with pullRequest")
	case r.Pull != nil && b.Pull == 0 && (strings.TrimSpace(r.Pull.Title) == "" || strings.TrimSpace(r.Pull.Description) == ""):
		return errors.New("pullRequest needs a title and a description")
	}
	return b.check(&r.result, b.thread)
}
