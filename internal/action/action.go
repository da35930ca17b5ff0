// Package action is the GitHub Action: it does one event's jobs in one process, and tells the runner how they went.
package action

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow/drift"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/github"
)

// ErrFailed is what Run returns once it has told the runner why the step fails.
var ErrFailed = errors.New("the step failed")

// run is one step.
type run struct {
	step
	env     environment
	pause   time.Duration
	console *console
	log     *slog.Logger
	report  *report

	gh       *github.Client
	flows    *dispatch.Flows
	settings github.Settings // read only for jobs that may reach the fleet
	drift    *drift.Flow
	memory   *memory
	applied  *controller.Applied
	planned  *gitops.Result
	request  int64 // with which a person may have asked for an apply, or zero
	readOnly bool  // GitHub gives this event's job a token that cannot write
}

// Run handles the event that started the workflow.
func Run(ctx context.Context, config Config) error {
	env := newEnvironment(config.Environ)
	// Anywhere else, the masks would print each secret.
	if env["GITHUB_ACTIONS"] != "true" {
		return errors.New("this command is a step of a GitHub workflow: elsewhere, use `clawup plan` and `clawup apply`")
	}
	c := &console{out: config.Stdout, masked: map[string]bool{}}
	c.mask(env.secrets())
	r := &run{env: env, pause: cmp.Or(config.Pause, 2*time.Second), console: c, log: c.logger(), report: newReport(c)}
	var err error
	if r.step, err = readStep(env); err == nil {
		if config.Controller != nil {
			config.Controller(&r.controller)
		}
		err = r.handle(ctx)
	}
	r.report.fail(err)
	r.report.fail(r.tellPlan())
	return r.report.publish(env)
}

func (r *run) handle(ctx context.Context) error {
	if r.part == forwardPart {
		return r.forward(ctx)
	}
	jobs, err := r.jobs()
	if err != nil {
		return err
	} else if len(jobs) == 0 && r.event != scheduled && r.event != dispatched && r.part != ticketsPart {
		r.log.Info("this event leads to nothing")
		return nil
	}
	cache, err := os.MkdirTemp(r.env["RUNNER_TEMP"], "clawup-cache-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)
	defer controller.StayOnTailnets()()
	r.connect(cache)
	if r.event == pullRequest || r.event == mergeGroup {
		return r.onlyPlan(ctx, jobs)
	}
	tip, err := r.prepare(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(jobs, isCommand) {
		defer r.learnLogins(ctx, tip)()
	}
	if r.part == ticketsPart {
		return r.workTickets(ctx)
	} else if r.part != "" {
		return r.takeForward(ctx)
	}
	if jobs, err = r.guard(ctx, jobs); err != nil {
		return err
	}
	defer r.alert(ctx)
	switch r.event {
	case scheduled:
		return r.watch(ctx)
	case dispatched:
		return r.applyByHand(ctx)
	}
	r.work(ctx, jobs)
	return nil
}

func (r *run) connect(cache string) {
	r.gh, r.controller.Log = github.NewClient(r.github, r.repo, r.token, r.login), r.log
	r.memory = &memory{run: r}
	watching := drift.Config{
		Client: func(context.Context, string) (*github.Client, error) { return r.gh, nil },
		Update: r.memory.update, Getenv: r.env.get, Wake: r.wake,
	}
	r.flows = dispatch.New(dispatch.Config{Tip: r.tip, Reach: r.reach, Drift: watching, Stay: r.stay, Config: gitops.Config{
		CacheDir: cache, Controller: r.controller, Log: r.log, InWorkflow: true,
		Planned: r.hearPlan, Applied: r.hearApply,
		// A workflow serves one repo. But the fleet that was just opened may be a later commit's, with other secrets.
		Claim: func(ctx context.Context, _, _ string) (bool, error) {
			return true, r.retry(ctx, func() error { return r.maskSecrets(ctx) })
		},
	}})
	r.drift = r.flows.Drift
}

// prepare asks GitHub and not the event, which a re-run brings back from when the repo may have been private.
// Without a key it reads no tip.
func (r *run) prepare(ctx context.Context) (tip string, _ error) {
	err := r.retry(ctx, func() (err error) {
		if r.controller.Key == nil {
			r.settings, err = r.gh.Settings(ctx)
			return err
		}
		if r.settings, tip, err = r.flows.Gitops.FirstTip(ctx, r.gh, r.likelyBranch()); err != nil {
			return err
		}
		return r.maskSecretsAt(ctx, tip)
	})
	r.console.private, r.drift.Redactor = r.settings.Private, r.console.redactor
	return tip, err
}

// learnLogins asks who the agents are beside a command's first calls, and not after them.
func (r *run) learnLogins(ctx context.Context, tip string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var asking sync.WaitGroup
	asking.Go(func() { _, _ = r.flows.Gitops.Logins(ctx, r.gh, r.settings, tip) }) // the command asks again, and tells why that fails
	return func() {
		cancel()
		asking.Wait()
	}
}

func (r *run) maskSecrets(ctx context.Context) error {
	if r.controller.Key == nil {
		return nil
	}
	tip, err := r.gh.Tip(ctx, r.settings.DefaultBranch)
	if err != nil {
		return err
	}
	return r.maskSecretsAt(ctx, tip)
}

func (r *run) maskSecretsAt(ctx context.Context, commit string) error {
	values, err := r.flows.Gitops.SecretsAt(ctx, r.gh, commit)
	r.console.mask(values)
	return err
}
