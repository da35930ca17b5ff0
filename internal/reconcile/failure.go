package reconcile

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	"github.com/clawup/clawup/internal/host"
)

// What can run on a host that has failed.
const (
	runsAsBefore  = "Whatever ran before: this apply did not change it."
	runsNoMachine = "Nothing: the host has no machine. Any memory that it has is on its volume."
	runsNoRelease = "Nothing: the machine is there, and has no release yet. Any memory that it has is on its volume."
	runsRestarted = "What ran before. Its gateway was stopped, and is starting again."
	runsUnknown   = "Unknown. The machine may be off; its volume is untouched."
	runsUnsettled = "Unknown. Once this apply has let go of the host, the host takes back a release that was not committed."
)

const (
	nextRetry = "Apply again: the apply goes on from where it stopped."
	nextFix   = "Fix the cause or revert the change, and apply again."
)

// failure is an error in the words of a Failure.
type failure struct {
	what, next string
	cause      error
}

func (f *failure) Error() string { return f.what }
func (f *failure) Unwrap() error { return f.cause }

// A provider's refusal can name the account, its user and an address, and a public repo is shown what failed.
var accountOrAddress = regexp.MustCompile(`\barn:aws[\w-]*:\S+|\b\d{1,3}(\.\d{1,3}){3}\b`)

// cloudFailure quotes the provider, unless the error is the network's and so holds addresses.
func cloudFailure(activity string, err error) error {
	reason := accountOrAddress.ReplaceAllString(err.Error(), "…")
	if _, ok := errors.AsType[net.Error](err); ok {
		reason = "the provider's API did not answer"
	}
	return &failure{activity + " failed: " + reason, "Clear the cause, or wait for it to pass, and apply again.", err}
}

// hostFailure gives only the reasons that are clawup's own words, because a host's output may hold an agent's.
func hostFailure(activity string, err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	f := &failure{activity + " failed", "See the detail in the controller's log or the output of `clawup apply`, fix the cause and apply again.", err}
	step, _ := errors.AsType[*host.StepError](err)
	switch {
	case step != nil && step.Reason != "":
		f.what += ": " + step.Reason
	case errors.Is(err, context.Canceled):
		f.what, f.next = activity+" was interrupted", nextRetry
	case errors.Is(err, host.ErrLost):
		f.what, f.next = f.what+": "+host.ErrLost.Error(), nextRetry
	case errors.Is(err, host.ErrDamagedCopy):
		f.what, f.next = f.what+": "+host.ErrDamagedCopy.Error(), nextRetry
	case errors.Is(err, host.ErrNewerRecord):
		f.what, f.next = host.ErrNewerRecord.Error(), "Upgrade clawup, and apply again."
	case errors.Is(err, host.ErrBrokenRecord):
		f.what = host.ErrBrokenRecord.Error()
		f.next = "Move /var/lib/clawup/record/record.json aside on the host, and apply again. Files that differ from git's are then saved as edits."
	case errors.Is(err, host.ErrWrongKey):
		f.what += ": " + host.ErrWrongKey.Error()
		f.next = "Check that CLAWUP_KEY is this fleet's key. If the machine was rebuilt, delete it at the provider and apply again: its volume stays."
	}
	return f
}

func (h *hostApply) describe(err error) *Failure {
	f := hostFailure("the apply", err)
	described := &Failure{What: h.redactor.Redact(f.what), Running: h.running, Next: f.next}
	if f.cause != nil {
		described.Detail = h.redactor.Redact(strings.TrimSpace(f.cause.Error()))
	}
	return described
}

// warn logs a failure that the work goes on after.
func (h *hostApply) warn(what string, err error) {
	h.log.Warn(what, "host", h.report.Host, "detail", h.redactor.Redact(err.Error()))
}

func releaseName(commit string, workingTree bool) string {
	if workingTree || commit == "" {
		return "a working tree"
	}
	return fmt.Sprintf("commit %.7s", commit)
}

// previous names the release that the host held when the apply came.
func (h *hostApply) previous() string {
	return "The previous release (" + releaseName(h.state.Record.Commit, h.state.Record.WorkingTree) + ")"
}
