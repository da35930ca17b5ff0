package cli

import (
	"context"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/local"
	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/secret"
)

// openLocal is the controller's Local. It is made here so that the App cannot have it.
func openLocal(context.Context, controller.Config, *fleet.Fleet, secret.Keyring) (cloud.Provider, error) {
	dir, err := local.DefaultDir()
	if err != nil {
		return nil, err
	}
	return local.New(dir), nil
}

func localReady(ctx context.Context, stack, host string) error {
	dir, err := local.DefaultDir()
	if err != nil {
		return err
	}
	return local.Ready(ctx, dir, stack, host)
}
