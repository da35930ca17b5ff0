package controller

import (
	"cmp"
	"context"
	"fmt"

	"github.com/clawup/clawup/internal/fan"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/secret"
)

// InStock returns those of the types that a provider which sells machines can supply in a region now, and fails for none.
// Without the provider's credentials it calls nobody, and returns them all with asked false.
func (c Config) InStock(ctx context.Context, provider, region string, types []string) (stocked []string, asked bool, err error) {
	seller, err := openings[provider](ctx, c, &fleet.Fleet{}, secret.Keyring{})
	if err != nil || seller == nil {
		return types, false, err
	}
	faults := fan.Out(types, 8, func(machineType string) error { return seller.CheckStock(ctx, region, machineType) })
	for i, fault := range faults {
		if fault == nil {
			stocked = append(stocked, types[i])
		}
	}
	if stocked == nil {
		return nil, true, fmt.Errorf("finding a server type in %s: %w", region, cmp.Or(faults...))
	}
	return stocked, true, ctx.Err()
}
