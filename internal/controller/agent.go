package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/reconcile"
)

// UnknownAgentError says that the fleet's files have no agent of a name.
type UnknownAgentError struct {
	Name  string
	Known []string
}

func (e *UnknownAgentError) Error() string {
	return fmt.Sprintf("the fleet has no agent %q; %s", e.Name, problem.Suggest(e.Name, e.Known))
}

// Agent finds an agent by its name, in any letter case. The error is an UnknownAgentError.
func (f *Fleet) Agent(name string) (*fleet.Agent, error) { return f.agent(strings.ToLower(name)) }

func (f *Fleet) agent(name string) (*fleet.Agent, error) {
	for _, agent := range f.Files.AllAgents() {
		if agent.Name == name {
			return agent, nil
		}
	}
	return nil, &UnknownAgentError{name, f.agentNames()}
}

func (f *Fleet) agentNames() (names []string) {
	for _, h := range f.Files.Hosts {
		for _, a := range h.Agents {
			names = append(names, a.Name)
		}
	}
	return names
}

// Find returns the agent that has this name, or else this role, or else this display name, in any letter case.
func (f *Fleet) Find(word string) (*fleet.Agent, error) {
	for _, of := range []func(*fleet.Agent) string{
		func(a *fleet.Agent) string { return a.Name },
		func(a *fleet.Agent) string { return a.Role },
		func(a *fleet.Agent) string { return a.DisplayName },
	} {
		var names []string
		for _, a := range f.Files.AllAgents() {
			if word != "" && strings.EqualFold(of(a), word) {
				names = append(names, a.Name)
			}
		}
		if len(names) > 1 {
			return nil, fmt.Errorf("%q could be %s; name one", word, strings.Join(slices.Sorted(slices.Values(names)), " or "))
		} else if len(names) == 1 {
			return f.agent(names[0])
		}
	}
	return nil, &UnknownAgentError{word, f.agentNames()}
}

// Restart restarts the gateway of an agent and its squad, unless since is set and it has started since then.
func (f *Fleet) Restart(ctx context.Context, agent string, since time.Time) (reconcile.HostReport, error) {
	if _, err := f.agent(agent); err != nil {
		return reconcile.HostReport{}, err
	}
	report, err := f.reconciler.Restart(ctx, f.releases, agent, since)
	if report.Failure != nil {
		report.Failure.Detail = f.redactor().Redact(report.Failure.Detail)
	}
	return report, err
}

// Logs returns the last lines of an agent's gateway, fit to show.
func (f *Fleet) Logs(ctx context.Context, agent string, lines int) (reconcile.Log, error) {
	if _, err := f.agent(agent); err != nil {
		return reconcile.Log{}, err
	}
	log, err := f.reconciler.Logs(ctx, f.releases, agent, lines)
	redactor := f.redactor()
	for i, line := range log.Lines {
		log.Lines[i] = cleanOutput(redactor, line)
	}
	return log, err
}
