package action

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// The values of the input work. The first runs in a work repo, the next two in the fleet repo's workWorkflow, and the last in its ticketsWorkflow.
const (
	forwardPart = "forward"
	lookPart    = "look"
	runPart     = "run"
	ticketsPart = "tickets"

	workWorkflow    = "clawup-work.yml"
	ticketsWorkflow = "clawup-tickets.yml"
)

// forward tells the fleet repo where to look.
func (r *run) forward(ctx context.Context) error {
	if r.controller.Key != nil || r.env[appKeyVariable] != "" {
		r.console.say("warning", "Forwarding needs no key, and a pull request can edit this workflow to print one: take it out of this repo.")
	}
	jobs, err := r.jobsIn(r.payload, dispatch.Standing{WorkedBy: r.fleet})
	if err != nil {
		return err
	}
	switch event, _ := github.Parse(r.event, r.payload); event.(type) {
	case github.IssueChanged, github.Pushed:
		return r.startWorkflow(ctx, ticketsWorkflow, nil)
	}
	inputs, closed := map[string]string{"repo": r.repo}, false
	for _, job := range jobs {
		switch j := job.(type) {
		case flow.Command:
			inputs["number"], inputs["comment"] = strconv.Itoa(j.Number), strconv.FormatInt(j.Comment, 10)
		case flow.Conclude:
			closed = true
		case flow.OnPull:
			inputs["number"] = strconv.Itoa(j.Where().Number)
		}
	}
	if inputs["number"] == "" {
		r.log.Info("this event leads to nothing")
		return nil
	}
	if err := r.startWorkflow(ctx, workWorkflow, inputs); err != nil || !closed {
		return err
	}
	if err := r.startWorkflow(ctx, ticketsWorkflow, inputs); !errors.Is(err, errRefused) { // the token works, so the fleet has no such workflow
		return err
	}
	return nil
}

var errRefused = errors.New("the input token must have Actions: write there")

func (r *run) startWorkflow(ctx context.Context, workflow string, inputs map[string]string) error {
	gh := github.NewClient(r.github, r.fleet, r.token, r.login)
	err := r.retry(ctx, func() error {
		settings, err := gh.Settings(ctx)
		if err != nil {
			return err
		}
		return gh.StartWorkflow(ctx, workflow, settings.DefaultBranch, inputs)
	})
	if github.IsRefusal(err) {
		//nolint:errorlint // this mend takes the place of the one for a workflow's own token
		return fmt.Errorf("%v\nThe fleet repo must have .github/workflows/%s on its default branch, and %w", err, workflow, errRefused)
	} else if err == nil {
		r.log.Info("forwarded to the fleet repo")
	}
	return err
}
