package action

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
)

// knowAgents returns their logins. It fails if this job lacks a GitHub token that the deploy job gave an agent.
// The agent's login would pass for a person's: it could command, and have its own work approved.
func (r *run) knowAgents(ctx context.Context) (flow.Logins, error) {
	var logins flow.Logins
	err := r.retry(ctx, func() error {
		tip, err := r.tip(ctx, r.repo)
		if err != nil {
			return err
		}
		logins, err = r.flows.Gitops.Logins(ctx, r.gh, r.settings, tip.Commit)
		if controller.IsInvalid(err) {
			return nil // then no flow reaches an agent, and a command's answer says why
		}
		return err
	})
	if gap := logins.Gap(); gap != nil {
		return logins, fmt.Errorf("nothing was run, because %w", gap)
	}
	return logins, r.discreet(err)
}

// requirePerson fails if an agent may have started this run, or this attempt of it.
func (r *run) requirePerson(ctx context.Context) error {
	agents, err := r.knowAgents(ctx)
	for _, login := range []string{r.env["GITHUB_ACTOR"], r.env["GITHUB_TRIGGERING_ACTOR"]} {
		if login != "" && agents.Has(login) {
			return fmt.Errorf("nothing was run for %s, because an agent holds a token of this login: give the agent an account of its own", login)
		}
	}
	if err == nil && !agents.OfTip && r.flows.Gitops.Controller.Key != nil { // without the key, the apply says what it lacks
		return errors.New("nothing was applied, because the tip's fleet does not load, so an agent could pass for a person: " +
			"mend its files, or confirm again when its remote identities can be fetched")
	}
	return err
}
