package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
)

const (
	// A turn that follows a task up gets this long, even if the task's time is used up.
	leastTurn = 5 * time.Minute
	// How often a task is taken up again after a restart, or after commands in the background.
	mostFollowUps = 3
	// How often an agent may besides end its turn to wait for a command, as for one call of a coding agent after another.
	mostWaits = 20
)

// outcome is the record of how a turn ended.
type outcome struct {
	Result      json.RawMessage `json:"result,omitempty"`
	Problem     string          `json:"problem,omitempty"` // why the answer holds no result
	Failure     string          `json:"failure,omitempty"` // why there is no answer
	TimedOut    bool            `json:"timedOut,omitempty"`
	Interrupted bool            `json:"interrupted,omitempty"`
	Background  bool            `json:"background,omitempty"` // commands outlasted the turn
	Awaited     bool            `json:"awaited,omitempty"`    // they ended in time, and the agent had given no result
	Boot        string          `json:"boot,omitempty"`       // of the gateway
}

// Ask hands the agent a task, in its session for the run's subject, and returns the result. A malformed one gets one request
// to correct it. The error is a TaskError if the agent gave no usable result; the Answer then still has the tokens.
func (r *Run) Ask(ctx context.Context, t Task) (answer Answer, err error) {
	limit := cmp.Or(t.Limit, r.runner.Fleet.Work.TurnTimeout)
	task, err := r.message(t, limit)
	if err = cmp.Or(checkStep(t.Step), err); err != nil {
		return answer, err
	}
	next := turn{message: task, least: min(limit, leastTurn), intent: intent{Deadline: time.Now().Add(limit)}}
	defer func(before Tokens) {
		if _, paused := errors.AsType[*PausedError](err); !paused && r.Tokens() != before {
			_ = r.admit(ctx, "", true) // so that no next run begins in vain; each turn counts again
		}
	}(r.Tokens())
	corrected, revived, followUps, waits := false, false, 0, 0
	for number := 1; ; number++ {
		next.name = fmt.Sprint("turn.", t.Step, ".", number)
		o, err := r.take(ctx, &next)
		answer.Tokens = answer.Tokens.Add(costIn(r.records[next.name+".tokens"]).Tokens)
		if err != nil {
			return answer, err
		}
		_, followed := r.records[fmt.Sprint("turn.", t.Step, ".", number+1, ".sent")]
		switch {
		case o.TimedOut:
			return answer, &TaskError{TimedOut: true}
		case strings.Contains(o.Failure, gateway.Wedged) && !revived:
			revived, next.message = true, fmt.Sprintf(afterInterrupt, task)
			if !followed && r.barred == nil {
				r.hangUp()
				if err := r.do(ctx, func(s *host.Session) error { return s.Revive(ctx, o.Boot) }); err != nil {
					return answer, err
				}
			}
		case o.Failure != "":
			return answer, &TaskError{Detail: o.Failure}
		case o.Awaited && waits < mostWaits:
			waits, next.message = waits+1, afterCommands
		case (o.Interrupted || o.Background) && followUps == mostFollowUps:
			return answer, &TaskError{Detail: "it was cut short, or left commands running, again and again"}
		case o.Interrupted:
			followUps, next.message = followUps+1, fmt.Sprintf(afterInterrupt, task)
		case o.Background:
			followUps, next.message = followUps+1, afterCommands
		default:
			if err = o.validate(t); err == nil && followed { // later steps rest on the result that took its place
				err = errors.New("it did not fit the task at the time")
			} else if err == nil {
				answer.Result = o.Result
				return answer, nil
			}
			if corrected {
				return answer, &TaskError{Malformed: true, Detail: r.Clean(err.Error())}
			}
			corrected, next.message = true, fmt.Sprintf(correction, err)
		}
	}
}

func (o outcome) validate(t Task) error {
	if o.Result == nil {
		return errors.New(o.Problem)
	} else if t.Validate == nil {
		return nil
	}
	return t.Validate(o.Result)
}
