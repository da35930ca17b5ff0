package gitops

import (
	"errors"

	"github.com/clawup/clawup/internal/cloud/settle"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/source"
)

// mayPass reports whether an error is the fault of a service and not of the commit, so that the job should run again.
func mayPass(err error) bool {
	return github.IsOutage(err) || settle.IsOutage(err) || errors.Is(err, source.ErrUnavailable) ||
		errors.As(err, new(*github.RateLimitError)) || errors.As(err, new(unclaimed))
}
