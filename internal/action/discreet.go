package action

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawup/clawup/internal/dispatch"
	agentrun "github.com/clawup/clawup/internal/run"
)

// discreet keeps a job's error out of a public log, since it may quote a private repo or a host.
func (r *run) discreet(err error) error {
	if err == nil || r.settings.Private {
		return err
	} else if errors.Is(err, context.Canceled) {
		return context.Canceled
	} else if errors.Is(err, errNoApp) {
		return errNoApp
	} else if _, limit := dispatch.Limited(err); limit != nil {
		return limit
	}
	what := "a job could not be finished"
	if host, ok := errors.AsType[*agentrun.HostError](err); ok {
		what += ": " + host.Reason
	}
	return fmt.Errorf("%s; this log is public, so it shows no raw cause: run `clawup doctor` and `clawup status` on your own computer", what)
}
