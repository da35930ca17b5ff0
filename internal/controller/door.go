package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
)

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

// Door is a person's way into an agent's host. Close it.
type Door struct {
	*host.Session
	tokens []string
}

// Door enters the host that has an agent's newest memory.
func (f *Fleet) Door(ctx context.Context, agent string) (*Door, error) {
	directory, err := f.reconciler.Directory(ctx, f.releases)
	if err != nil {
		return nil, err
	}
	session, name, err := directory.Enter(ctx, agent)
	if errors.Is(err, reconcile.ErrNotDeployed) {
		return nil, fmt.Errorf("%s is not deployed: run `clawup apply`", agent)
	} else if err != nil {
		return nil, fmt.Errorf("reaching the host of %s: %w", agent, err)
	}
	return &Door{session, f.reconciler.Keys.GatewayTokens(name)}, nil
}

// Token returns the one that the gateway takes now.
func (d *Door) Token(ctx context.Context) (token string, err error) {
	for _, token = range d.tokens {
		var client *gateway.Client
		if client, err = gateway.Connect(ctx, d.DialGateway, token); err == nil {
			client.Close()
			return token, nil
		}
	}
	return "", fmt.Errorf("its gateway does not answer (%w); `clawup drift --repair` starts it", err)
}

// Destroy retires every host, and keeps all memory.
func (f *Fleet) Destroy(ctx context.Context, run reconcile.Run) (report reconcile.Report, err error) {
	if run.Leaving, err = f.recallMachines(ctx); err != nil {
		return report, fmt.Errorf("reading the manifest's history: %w", err)
	}
	return f.reconciler.Destroy(ctx, f.releases, run)
}

// Stack is the name that the fleet's machines and volumes start with.
func (f *Fleet) Stack() string { return f.releases.Stack }
