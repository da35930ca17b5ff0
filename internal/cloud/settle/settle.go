// Package settle repeats a step against a cloud's API until the step finds nothing left to do.
// A step reads the state before it acts, which is what makes a lost reply harmless.
package settle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"time"

	"github.com/clawup/clawup/internal/nap"
)

const (
	// LongestPause is the most that a wait between two tries grows to.
	LongestPause = 15 * time.Second

	callDeadline = 30 * time.Minute
	maxFaults    = 5
	maxChanges   = 10
	maxStale     = 20
)

// Pace is the shortest wait between two tries.
type Pace time.Duration

// PaceFor is 2 s, which the clouds' request budgets allow, or 5 ms for an API on loopback.
func PaceFor(host string) Pace {
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		return Pace(5 * time.Millisecond)
	}
	return Pace(2 * time.Second)
}

// Pause waits for longer the longer ago the work began, so that slow work costs few requests.
func (p Pace) Pause(ctx context.Context, began time.Time, longest time.Duration) error {
	wait := max(time.Duration(p), min(time.Since(began)/3, longest))
	if !nap.For(ctx, wait+rand.N(wait/8+1)) {
		return ctx.Err()
	}
	return nil
}

// Pending says that a step must be tried again once the cloud has finished something.
type Pending string

func (p Pending) Error() string { return string(p) }

var errChanged = errors.New("a change did not hold")

// Changed is the result of a step that made a change and should look at the result, or that failed to.
func Changed(err error) error {
	if err != nil {
		return err
	}
	return errChanged
}

// Kind says what a failure calls for.
type Kind int

// The kinds of failure.
const (
	Fatal Kind = iota
	Busy       // wait for as long as it takes
	Fault      // try a few times more
	Stale      // the step read an old state: look again, for some minutes
)

// API is how one cloud fails.
type API struct {
	Pace Pace
	// Lags says that a read can miss a change that came before it.
	Lags    bool
	Kind    func(error) Kind
	Explain func(error) string // in an operator's words, and with no secret
}

// Dropped reports whether a request or its reply was lost on the way.
func Dropped(err error) bool {
	_, network := errors.AsType[*url.Error](err)
	_, cut := errors.AsType[*net.OpError](err) // within the reply's body
	return network || cut || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}

func (a API) kind(err error) Kind {
	if _, waiting := errors.AsType[Pending](err); waiting {
		return Busy
	}
	if a.Lags && errors.Is(err, errChanged) {
		return Stale
	}
	return a.Kind(err)
}

// Do repeats step until it succeeds or fails for good.
func Do[T any](ctx context.Context, api API, step func(context.Context) (T, error)) (T, error) {
	var zero T
	began, faults, changes, stale := time.Now(), 0, 0, 0
	for {
		result, err := step(ctx)
		if err == nil {
			return result, nil
		}
		if errors.Is(err, errChanged) && changes < maxChanges {
			if began, changes = time.Now(), changes+1; !api.Lags {
				continue
			}
			stale = 0
		}
		switch kind := api.kind(err); {
		case kind == Busy:
		case kind == Fault && faults < maxFaults:
			faults++
		case kind == Stale && stale < maxStale:
			stale++
		default:
			return zero, err
		}
		if ended := api.Pace.Pause(ctx, began, LongestPause); ended != nil {
			return zero, err
		}
	}
}

// Call is Do for one call of a provider: it has a deadline, and its failure is worded for an operator.
func Call[T any](ctx context.Context, api API, activity string, step func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callDeadline)
	defer cancel()
	result, err := Do(ctx, api, step)
	if err == nil {
		return result, nil
	}
	// An SDK's errors hold the request, and so the credentials: only their text goes on.
	if ctx.Err() != nil {
		return result, fmt.Errorf("%s: %w (%s)", activity, ctx.Err(), api.Explain(err))
	}
	failure := fmt.Errorf("%s: %s", activity, api.Explain(err))
	if api.kind(err) == Fault {
		return result, outage{failure}
	}
	return result, failure
}

type outage struct{ error }

// IsOutage reports whether a call failed for a fault that may pass, and has outlasted the call's own tries.
func IsOutage(err error) bool { return errors.As(err, new(outage)) }
