package controller

import (
	"context"

	"github.com/clawup/clawup/internal/spend"
)

// Spend returns the tokens of the agents, or of all if none is named, for the last days up to spend.MostDays.
// Unless an agent is unknown, there is a report also with an error: each agent that could not be read in full has a Gap.
// The error may hold addresses.
func (f *Fleet) Spend(ctx context.Context, days int, agents ...string) (spend.Report, error) {
	for _, name := range agents {
		if _, err := f.agent(name); err != nil {
			return spend.Report{}, err
		}
	}
	return f.runs.Spend(ctx, days, agents...)
}
