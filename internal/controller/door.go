package controller

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
)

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
